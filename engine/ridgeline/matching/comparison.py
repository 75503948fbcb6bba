"""What a matcher says of two templates."""

from typing import NamedTuple

import numpy as np


class Comparison(NamedTuple):
    """But for `pairs` and `scale`, the same whichever template comes first."""

    raw: float  # higher for more alike
    conditions: np.ndarray  # what kind of pair it is, for the calibration
    pairs: np.ndarray  # (k, 2) indexes of paired anchors
    scale: float = 1  # how many times larger the second print looks than the first
