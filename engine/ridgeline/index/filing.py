"""Which class and digit a print is filed under, and which classes get most of a probe's search."""

import numpy as np

from ridgeline_schemas.patterns import PATTERNS, Pattern

SURE = 0.6  # A print whose class is less sure than this is filed under `other`, which is always likely.
PLAUSIBLE = 0.02
UNLIKELY_SHARE = 0.5  # The other classes get this share of the scans that the likely ones get.

# A large segment's lists are in parts, by digit, so that a finger of known position can scan a fifth of each. The same
# digits of both hands share a part, so swapped hands lose nothing. Part 0 has the unknown fingers.
DIGITS = 6
BY_DIGIT_FROM = 20_000  # prints of known position; in a smaller segment, so many parts cost more than they save


def digit_of(fingers: np.ndarray | int) -> np.ndarray:
    return np.where(np.greater(fingers, 5), np.subtract(fingers, 5), fingers)


def filed_under(probabilities: np.ndarray) -> int:
    """The class whose index takes a print, as an index into PATTERNS."""
    return int(probabilities.argmax()) if probabilities.max() >= SURE else PATTERNS.index(Pattern.OTHER)


def likely_classes(probabilities: np.ndarray) -> frozenset[Pattern]:
    plausible = (pattern for pattern, p in zip(PATTERNS, probabilities, strict=True) if p >= PLAUSIBLE)
    return frozenset((Pattern.OTHER, *plausible))
