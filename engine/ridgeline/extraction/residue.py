"""Telling a finger from its residue: the faint trace that the last one left on a sensor.

Contrast is evened out before ridges are read, so a trace reads as well as a finger. Only its *depth* gives it away:
how much darker its ridges are than its valleys, as a share of the range from black to white.
"""

import cv2
import numpy as np

from ridgeline.extraction.field import RIDGE_STEP
from ridgeline.prints.geometry import DPI, shrink

LEAST_DEPTH = 0.045  # The faintest real prints have 0.065, and a 4% trace of a dark print has up to 0.037.
TILE = 16  # pixels
RIDGED = 0.1  # the least variance of the ridge map in a tile that has ridges; a full wave has 0.5
DARK, DARKEST = 0.8, 0.95  # quantiles of the tiles' depths
# A trace beside a finger is at most this share as deep as the finger's darkest part, over at least this many mm².
TRACE_SHARE, TRACE_AREA = 0.35, 22


def ridge_depths(image: np.ndarray, ridges: np.ndarray) -> np.ndarray:
    """The depth in each tile, or NaN where there are no ridges.

    Only what follows the ridge map counts, so noise, dirt and a sensor's frame do not.
    """
    grey = shrink(image, RIDGE_STEP).astype(np.float32)
    means = (shrink(each, TILE // RIDGE_STEP) for each in (grey, ridges, grey * ridges, ridges * ridges))
    grey, ridge, product, energy = means
    spread = energy - ridge * ridge
    return np.abs(product - grey * ridge) * (2 / 255) / np.where(spread > RIDGED, spread, np.nan)


def print_depth(depths: np.ndarray, quantile: float = DARK) -> float:
    """The depth where a print is dark."""
    known = np.sort(depths[depths >= 0])
    return float(known[int(quantile * len(known))]) if len(known) else 0


def find_trace(depths: np.ndarray) -> np.ndarray | None:
    """Which tiles show a trace beside a finger, or None if there is none. A print's own fading rim is too narrow."""
    faint = (depths < min(LEAST_DEPTH, TRACE_SHARE * print_depth(depths, DARKEST))).view(np.uint8)
    broad = cv2.medianBlur(faint, 5) & faint
    return faint.view(bool) if np.count_nonzero(broad) * (TILE * 25.4 / DPI) ** 2 >= TRACE_AREA else None
