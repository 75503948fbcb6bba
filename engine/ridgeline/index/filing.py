"""Which class a print is filed under, and which classes get most of a probe's search."""

import numpy as np

from ridgeline_schemas.patterns import PATTERNS, Pattern

SURE = 0.6  # A print whose class is less sure than this is filed under `other`, which is always likely.
PLAUSIBLE = 0.02
UNLIKELY_SHARE = 0.5  # The other classes get this share of the scans that the likely ones get.


def filed_under(probabilities: np.ndarray) -> int:
    """The class whose index takes a print, as an index into PATTERNS."""
    return int(probabilities.argmax()) if probabilities.max() >= SURE else PATTERNS.index(Pattern.OTHER)


def likely_classes(probabilities: np.ndarray) -> frozenset[Pattern]:
    plausible = (pattern for pattern, p in zip(PATTERNS, probabilities, strict=True) if p >= PLAUSIBLE)
    return frozenset((Pattern.OTHER, *plausible))
