"""Ridge frequency, from the spectra of 32-pixel tiles."""

import cv2
import numpy as np

from ridgeline.extraction.field import RIDGE_STEP
from ridgeline.prints.geometry import blur
from ridgeline.runtime import fourier
from ridgeline.runtime.kernels import kernel

STEP = 16
TYPICAL_PERIOD = 9.3  # pixels from ridge to ridge
TYPICAL = 1 / TYPICAL_PERIOD
PERIODS = (4.5, 20)  # pixels; what is finer or wider is not ridges
PRIOR_WEIGHT = 500  # of TYPICAL, in a tile's squared power: far less than clear ridges have, and more than blank paper
SMOOTHING = 0.7  # tiles, so that a minutia or a crease does not upset its own
TILE = 32  # pixels

_SIDE, _HOP = TILE // RIDGE_STEP, STEP // RIDGE_STEP
_WINDOW = np.outer(*[np.hanning(_SIDE + 2)[1:-1]] * 2).astype(np.float32)
_RADIUS = np.hypot(np.fft.fftfreq(_SIDE, RIDGE_STEP)[:, None], np.fft.rfftfreq(_SIDE, RIDGE_STEP))
_BAND = ((1 / PERIODS[1] < _RADIUS) & (1 / PERIODS[0] > _RADIUS)) * np.where(np.arange(_RADIUS.shape[1]) == 0, 0.5, 1)
_MOMENTS = np.stack([_BAND.ravel(), (_BAND * _RADIUS).ravel()]).astype(np.float32)


def ridge_frequency(ridges: np.ndarray) -> np.ndarray:
    """Cycles a pixel in STEP-pixel cells, float32. Where there are no ridges it is TYPICAL."""
    padded = cv2.copyMakeBorder(ridges, *[_HOP // 2] * 4, cv2.BORDER_CONSTANT)
    weight, moment = _moments(fourier.power_spectra(_tiles(padded, _WINDOW)), _MOMENTS).reshape(
        2, len(ridges) // _HOP, -1
    )
    return (blur(moment, SMOOTHING) + PRIOR_WEIGHT * TYPICAL) / (blur(weight, SMOOTHING) + PRIOR_WEIGHT)


@kernel
def _tiles(padded: np.ndarray, window: np.ndarray) -> np.ndarray:
    rows, columns = padded.shape[0] // _HOP - 1, padded.shape[1] // _HOP - 1
    tiles = np.empty((rows * columns, _SIDE, _SIDE), np.float32)
    for n in range(len(tiles)):
        top, left = n // columns * _HOP, n % columns * _HOP
        for j in range(_SIDE):
            for i in range(_SIDE):
                tiles[n, j, i] = padded[np.uint64(top + j), np.uint64(left + i)] * window[j, i]
    return tiles


@kernel
def _moments(power: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each tile's total and first moment over frequency. They are of the squared power, which stresses the peak."""
    flat, moments = power.reshape(len(power), -1), np.empty((2, len(power)), np.float32)
    for n in range(len(flat)):
        zeroth = first = np.float32(0)
        for k in range(flat.shape[1]):
            zeroth += flat[n, k] * flat[n, k] * weights[0, k]
            first += flat[n, k] * flat[n, k] * weights[1, k]
        moments[0, n], moments[1, n] = zeroth, first
    return moments
