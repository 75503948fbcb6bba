"""Bringing an image to 500 dpi.

At the wrong resolution a print silently matches nothing, so the resolution is checked against the ridges. They can only
show that it is out by about double: their spacing varies too much between people to tell more.
"""

from collections.abc import Iterator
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
USUAL_PERIODS = (6.3, 11.3)  # pixels at 500 dpi; outside these, the image is read at the other resolution too
FINEST_PERIOD = 6  # the lower limit if the other resolution is a rare one, so that fine ridges are not refused
# The other resolution wins if the ridges are as clear there, over enough area, and this far apart. The widest real
# ridges reach 6.6 at half size, so less than that counts only in an image too large for one finger at 500 dpi.
CONVINCING_PERIODS, CONVINCING_AREA = (6.7, 12.3), 50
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
    if image.dpi and image.dpi > EDITORS_DPI:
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
    doubted_header = image.dpi if claimed.origin == "ridges" else None
    least = USUAL_PERIODS[0] if doubted_header or claimed.dpi > 1.5 * DPI else FINEST_PERIOD
    for factor in _factors_to_try(pixels, reading, least):
        by_header = doubted_header if factor < 1 else None
        dpi = round(by_header or claimed.dpi * factor)
        other = _read_if_better(reader, image, dpi, reading, dpi / claimed.dpi, lenient=not stated)
        if other and by_header:
            return other, Resolution(dpi, "header")
        if other and not stated and round(dpi / DPI, 1) in (1, 2):
            return other, Resolution(dpi, "ridges")
        if other:
            raise UnusableError(
                f"if these are ridges, they cannot be at {claimed.dpi:g} dpi: their spacing fits about {dpi:g}; "
                "state the right resolution"
            )
    return reading, claimed


def _factors_to_try(pixels: np.ndarray, reading: Reading, least: float) -> Iterator[float]:
    rough = _rough_period(pixels) or least
    if rough > USUAL_PERIODS[1]:  # The reading's period hides wide ridges: the network finds others between them.
        yield 2
    if not reading.usable or min(rough, reading.period) < least:
        yield 0.5


def _read_if_better(
    reader: RidgeReader, image: Decoded, dpi: float, first: Reading, factor: float, lenient: bool
) -> Reading | None:
    try:
        other = reader(to_500_dpi(image.pixels, dpi))
    except UnusableError:
        return None
    least = LARGE_PERIOD if lenient and max(first.image.shape) > LARGE_SIDE else CONVINCING_PERIODS[0]
    clear = other.clear_area > max(0.93 * first.clear_area / factor**2, CONVINCING_AREA)
    return other if clear and least <= other.period <= CONVINCING_PERIODS[1] else None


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
