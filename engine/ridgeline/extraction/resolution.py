"""Bringing an image to 500 dpi.

At the wrong scale a print matches nothing, so its resolution is checked against its ridges. Their spacing varies too
much between people to settle the matter: where it is unusual, the print is read at two scales, and both are matched.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.extraction.frequency import TYPICAL_PERIOD
from ridgeline.extraction.reader import Reading, RidgeReader
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.images import Decoded
from ridgeline.prints.geometry import DPI
from ridgeline.runtime import fourier

LEAST_SIDE, MOST_SIDE = 48, 4000  # pixels at 500 dpi
EDITORS_DPI = 360  # Image editors write up to this whatever the image is, so such a header needs the ridges' support.
STANDARD_DPIS = (500, 1000)

# Periods are pixels from ridge to ridge, at 500 dpi.
USUAL_PERIODS = (7.5, 11.4)  # of 19 in 20 real prints; outside them, the resolution is in doubt
HUMAN_PERIODS = (6, 13)  # Outside these, it is wrong.
# The ridge network reads wide ridges as narrower than they are, and finds false ones between very wide ones. So it is
# doubted from a lower period, and the image's spectrum is asked too.
WIDE_PERIOD, WIDE_ROUGH_PERIOD, DOUBLE_ROUGH_PERIOD = 11, 12.5, 16
COARSER, FINER = (2, 3), (0.55,)  # times the resolution: one of these steps brings any ridges within its reach
CLOSE_ENOUGH = 0.08  # Two scales that differ by no more than this share give the same matches.
# Another scale counts only if it shows this many mm² of ridges, and this share of those at the claimed one.
CONVINCING_AREA, AS_LEGIBLE = 50, 0.85

_TILE, _TILES = 64, 10
_WINDOW = np.outer(*[np.hanning(_TILE + 2)[1:-1]] * 2).astype(np.float32)
_RADIUS = np.hypot(np.fft.fftfreq(_TILE)[:, None], np.fft.rfftfreq(_TILE)).ravel().astype(np.float32)
_BAND = np.flatnonzero((_RADIUS > 1 / 30) & (_RADIUS < 1 / 3))


class Resolution(NamedTuple):
    dpi: float
    origin: str  # "stated", "container", "header" or "ridges"


def claimed_resolution(image: Decoded, given: Capture) -> Resolution:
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


@dataclass(frozen=True)
class ScaledReading:
    reading: Reading
    resolution: Resolution

    @property
    def ridge_pixels(self) -> float:
        """The legible area, in the image's own pixels, so that readings at different scales can be compared."""
        return self.reading.clear_area * self.resolution.dpi**2

    @property
    def fitting_dpi(self) -> float:
        """The resolution at which its ridges would be of typical width."""
        return self.resolution.dpi * self.reading.period / TYPICAL_PERIOD

    @property
    def is_plainly_right(self) -> bool:
        """Whether it shows enough ridges, of about the typical width."""
        near_typical = abs(np.log(self.reading.period / TYPICAL_PERIOD)) < 2 * CLOSE_ENOUGH
        return near_typical and self.reading.clear_area >= CONVINCING_AREA

    def has_period_within(self, limits: tuple[float, float], dpi: float) -> bool:
        """Whether its ridges would, if the image had this resolution."""
        return limits[0] <= TYPICAL_PERIOD * self.fitting_dpi / dpi <= limits[1]


ReadAt = Callable[[float], ScaledReading | None]


def read_to_scale(reader: RidgeReader, image: Decoded, given: Capture) -> list[ScaledReading]:
    """The image read at each resolution that it may have, the likeliest first. Nearly always there is one."""
    resolution, read_at = claimed_resolution(image, given), cache(partial(_read_at, reader, image))
    pixels = to_500_dpi(image.pixels, resolution.dpi)
    rough = rough_period(pixels)
    double = read_at(2 * resolution.dpi) if rough > DOUBLE_ROUGH_PERIOD else None
    if double and double.is_plainly_right and rough_period(double.reading.image) <= WIDE_PERIOD:
        return [double]  # Scans at 1,000 dpi are common, and this spares reading four times as many pixels.

    claimed = ScaledReading(reader(pixels, image.outline), resolution)
    wide = rough > WIDE_ROUGH_PERIOD or claimed.reading.period > WIDE_PERIOD
    if claimed.reading.usable and not wide and claimed.reading.period >= USUAL_PERIODS[0]:
        return [claimed]
    steps = COARSER if wide else () if claimed.reading.usable else COARSER + FINER
    starts = filter(None, (read_at(resolution.dpi * step) for step in steps))
    fitted = _fit_to_ridges(read_at, max((claimed, *starts), key=lambda each: each.ridge_pixels))
    if not fitted.is_plainly_right or fitted.ridge_pixels < AS_LEGIBLE * claimed.ridge_pixels:
        return [claimed]
    if claimed.reading.usable and fitted.has_period_within(USUAL_PERIODS, resolution.dpi):
        return [claimed]
    return _readings_in_doubt(read_at, claimed, fitted, image.dpi if resolution.origin == "ridges" else None)


def _readings_in_doubt(
    read_at: ReadAt, claimed: ScaledReading, fitted: ScaledReading, editors_header: float | None
) -> list[ScaledReading]:
    """Those at the named resolutions that the ridges allow, and then the one that is fitted to the ridges."""
    possible = partial(fitted.has_period_within, HUMAN_PERIODS)
    stands = possible(claimed.resolution.dpi) or claimed.ridge_pixels >= fitted.ridge_pixels
    readings = [claimed] if claimed.reading.usable and stands else []
    if editors_header and possible(editors_header) and (header := read_at(editors_header)):
        readings.insert(0, ScaledReading(header.reading, Resolution(header.resolution.dpi, "header")))
    readings = readings or list(filter(None, map(read_at, filter(possible, STANDARD_DPIS))))
    if all(abs(np.log(each.resolution.dpi / fitted.resolution.dpi)) > CLOSE_ENOUGH for each in readings):
        readings.append(fitted)
    return readings


def _read_at(reader: RidgeReader, image: Decoded, dpi: float) -> ScaledReading | None:
    """A guess counts only without a patterned background, since each would be another chance for a scrap to pass."""
    with suppress(UnusableError):
        if (reading := reader(to_500_dpi(image.pixels, round(dpi)), image.outline)).usable and not reading.on_pattern:
            return ScaledReading(reading, Resolution(round(dpi), "ridges"))
    return None


def _fit_to_ridges(read_at: ReadAt, start: ScaledReading) -> ScaledReading:
    """Read again until the ridges are of typical width. Far from it, the network misjudges how far."""
    for _ in range(2):
        if not start.reading.usable or abs(np.log(start.reading.period / TYPICAL_PERIOD)) <= CLOSE_ENOUGH:
            break
        start = read_at(start.fitting_dpi) or start
    return start


def rough_period(pixels: np.ndarray) -> float:
    """Pixels from ridge to ridge in the busiest tiles. Card print can mislead it, so it only raises the question."""
    if min(pixels.shape) < _TILE:
        return TYPICAL_PERIOD
    hop = max(_TILE * 3 // 4, max(pixels.shape) // 40)
    tiles = np.lib.stride_tricks.sliding_window_view(pixels, (_TILE, _TILE))[::hop, ::hop]
    busy = np.abs(np.diff(tiles[..., 8:56:4, 8:56:4].astype(np.int16), axis=2))
    busiest = np.argsort(-np.minimum(busy, int(busy.mean()) + 1).sum((2, 3)), None, kind="stable")[:_TILES]
    chosen = tiles[np.unravel_index(busiest, tiles.shape[:2])].astype(np.float32)
    chosen -= chosen.mean((1, 2), keepdims=True)
    power = fourier.power_spectra(chosen * _WINDOW).reshape(len(chosen), -1)[:, _BAND] * _RADIUS[_BAND]
    return float(1 / np.median(_RADIUS[_BAND][power.argmax(1)]))
