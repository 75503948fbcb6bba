"""Which class a print is filed under, and how likely a probe's mate is to be filed under each."""

import numpy as np

from ridgeline_schemas.patterns import PATTERNS, Pattern

SURE = 0.6  # A print whose class is less sure than this is filed under `other`.
OTHER = PATTERNS.index(Pattern.OTHER)
UNDER_OTHER, MISFILED = 0.3, 0.01  # So a mate may always be there, and now and then is under any class.
# A bare print shows no class, and is known by these chances. It is filed under `other`, and sought in every class.
NO_CLASS = (1 + 0.1 * (np.arange(len(PATTERNS)) == OTHER)) / (len(PATTERNS) + 0.1)


def filed_under(probabilities: np.ndarray) -> int:
    """The class whose index takes a print, as an index into PATTERNS."""
    return int(probabilities.argmax()) if probabilities.max() >= SURE else OTHER


def class_odds(probabilities: np.ndarray) -> np.ndarray:
    """For each class, how likely it is to hold a probe's mate, as a share of the likeliest's chance."""
    chances = np.asarray(probabilities, np.float64).round(4) + MISFILED
    chances[OTHER] = max(chances[OTHER], UNDER_OTHER)
    return chances / chances.max()
