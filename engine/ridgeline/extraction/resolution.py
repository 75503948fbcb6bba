"""Bringing an image to 500 dpi.

At the wrong resolution a print silently matches nothing, so the resolution is checked against the ridges. They can only
show that it is out by about double: their spacing varies too much between people to tell more.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ridgeline import fourier
from ridgeline.errors import UnusableError
from ridgeline.extraction.reader import Reading, RidgeReader
from ridgeline.geometry import DPI
from ridgeline.inputs.images import Decoded
from ridgeline.inputs.prints import PrintInput

LEAST_SIDE, MOST_SIDE = 48, 4000  # pixels at 500 dpi
EDITORS_DPI = 360  # Image editors write up to this whatever the image is, so such a header needs the ridges' support.
TOO_FINE_PERIOD = 6.6  # pixels: no adult's ridges are so close at 500 dpi
PLAIN_SHARE, PLAIN_PERIODS = 0.5, (6.8, 10.3)  # An image that reads this well is at the right resolution.
USUAL_PERIODS = (6, 11.3)  # pixels at 500 dpi; outside these, the image is read at the other resolution too
# The other resolution wins if the ridges are as clear there, over enough area, and this far apart. The widest real
# ridges reach 7 at half size, so less than that counts only in an image too large for one finger at 500 dpi.
CONVINCING_PERIODS, CONVINCING_AREA = (7.2, 11.5), 50
LARGE_SIDE, LARGE_PERIOD = 700, 6.3

_TILE, _TILES = 64, 10
_WINDOW = np.outer(*[np.hanning(_TILE + 2)[1:-1]] * 2).astype(np.float32)
_RADIUS = np.hypot(np.fft.fftfreq(_TILE)[:, None], np.fft.rfftfreq(_TILE)).ravel().astype(np.float32)
_BAND = np.flatnonzero((_RADIUS > 1 / 30) & (_RADIUS < 1 / 3))


@dataclass(frozen=True)
class Resolution:
    dpi: float
    origin: str  # "stated", "container", "header" or "ridges"


def claimed_resolution(image: Decoded, given: PrintInput) -> Resolution:
    if given.dpi:
        return Resolution(given.dpi, "stated")
    if given.container_dpi:
        return Resolution(given.container_dpi, "container")
    if image.dpi and (image.dpi > EDITORS_DPI or 0 < (_rough_period(image.pixels) or 0) < TOO_FINE_PERIOD):
        return Resolution(round(image.dpi), "header")
    return Resolution(DPI, "ridges")


def to_500_dpi(pixels: np.ndarray, dpi: float) -> np.ndarray:
    height, width = (round(side * DPI / dpi) for side in pixels.shape)
    if not LEAST_SIDE <= min(height, width) <= max(height, width) <= MOST_SIDE:
        raise UnusableError(
            f"at 500 dpi the image is {width} x {height}; each side must be {LEAST_SIDE} to {MOST_SIDE}"
        )
    if abs(dpi / DPI - 1) < 0.004:
        return pixels
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if dpi > 1.4 * DPI else cv2.INTER_CUBIC)


def read_to_scale(reader: RidgeReader, image: Decoded, given: PrintInput) -> tuple[Reading, Resolution]:
    claimed, stated = claimed_resolution(image, given), given.dpi or given.container_dpi
    pixels = to_500_dpi(image.pixels, claimed.dpi)
    reading = reader(pixels)
    if reading.clear_share > PLAIN_SHARE and PLAIN_PERIODS[0] < reading.period < PLAIN_PERIODS[1]:
        return reading, claimed
    period = _rough_period(pixels)
    if not period or USUAL_PERIODS[0] <= period <= USUAL_PERIODS[1]:
        return reading, claimed
    factor = 2 if period > USUAL_PERIODS[1] else 0.5
    try:
        other = reader(to_500_dpi(image.pixels, claimed.dpi * factor))
    except UnusableError:
        return reading, claimed
    least = LARGE_PERIOD if not stated and max(reading.image.shape) > LARGE_SIDE else CONVINCING_PERIODS[0]
    clear = other.clear_area > max(0.93 * reading.clear_area / factor**2, CONVINCING_AREA)
    if not (clear and least <= other.period <= CONVINCING_PERIODS[1]):
        return reading, claimed
    if not stated and round(claimed.dpi * factor / DPI, 1) in (1, 2):
        return other, Resolution(claimed.dpi * factor, "ridges")
    raise UnusableError(
        f"these ridges cannot be at {claimed.dpi:g} dpi: their spacing fits about {claimed.dpi * factor:g}; "
        "state the right resolution"
    )


def _rough_period(pixels: np.ndarray) -> float | None:
    """Pixels from ridge to ridge in the busiest tiles. Card print can mislead it, so it only raises the question."""
    if min(pixels.shape) < _TILE:
        return None
    hop = max(_TILE * 3 // 4, max(pixels.shape) // 40)
    tiles = np.lib.stride_tricks.sliding_window_view(pixels, (_TILE, _TILE))[::hop, ::hop]
    busy = np.abs(np.diff(tiles[..., 8:56:4, 8:56:4].astype(np.int16), axis=2))
    busiest = np.argsort(-np.minimum(busy, int(busy.mean()) + 1).sum((2, 3)), None, kind="stable")[:_TILES]
    chosen = tiles[np.unravel_index(busiest, tiles.shape[:2])].astype(np.float32)
    chosen -= chosen.mean((1, 2), keepdims=True)
    power = fourier.power_spectra(chosen * _WINDOW).reshape(len(chosen), -1)[:, _BAND] * _RADIUS[_BAND]
    return float(1 / np.median(_RADIUS[_BAND][power.argmax(1)]))
