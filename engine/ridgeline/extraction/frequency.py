"""Ridge frequency, from the spectra of 32-pixel tiles."""

import numpy as np

from ridgeline import fourier
from ridgeline.extraction.field import RIDGE_STEP
from ridgeline.geometry import blur

STEP = 16
TYPICAL = 1 / 9.3

_SIDE, _HOP = 32 // RIDGE_STEP, STEP // RIDGE_STEP
_WINDOW = np.outer(*[np.hanning(_SIDE + 2)[1:-1]] * 2).astype(np.float32)
_RADIUS = np.hypot(np.fft.fftfreq(_SIDE, RIDGE_STEP)[:, None], np.fft.rfftfreq(_SIDE, RIDGE_STEP))
_BAND = ((_RADIUS > 1 / 20) & (_RADIUS < 1 / 4.5)) * np.where(np.arange(_RADIUS.shape[1]) == 0, 0.5, 1)
_MOMENTS = np.stack([_BAND.ravel(), (_BAND * _RADIUS).ravel()]).astype(np.float32)


def ridge_frequency(ridges: np.ndarray) -> np.ndarray:
    """Cycles a pixel in STEP-pixel cells, float32. Where there are no ridges it is TYPICAL."""
    tiles = np.lib.stride_tricks.sliding_window_view(np.pad(ridges, _HOP // 2), (_SIDE, _SIDE))[::_HOP, ::_HOP]
    power = fourier.power_spectra((tiles * _WINDOW).reshape(-1, _SIDE, _SIDE)).reshape(*tiles.shape[:2], -1)
    weight, moment = (blur(each, 0.7) for each in np.einsum("yxk,mk->myx", power * power, _MOMENTS))
    return (moment + 500 * TYPICAL) / (weight + 500)
