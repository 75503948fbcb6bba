"""Which class a print is filed under, and which classes a probe searches first."""

import numpy as np

from ridgeline_schemas.patterns import PATTERNS, Pattern

SURE = 0.6  # A print whose class is less sure than this is filed under `other`, which every search covers.
PLAUSIBLE = 0.02


def filed_under(probabilities: np.ndarray) -> int:
    """An index into PATTERNS."""
    return int(probabilities.argmax()) if probabilities.max() >= SURE else PATTERNS.index(Pattern.OTHER)


def likely_classes(probabilities: np.ndarray) -> set[Pattern]:
    return {Pattern.OTHER} | {pattern for pattern, p in zip(PATTERNS, probabilities, strict=True) if p >= PLAUSIBLE}
