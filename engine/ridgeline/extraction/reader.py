"""Reading the ridges of an image."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.extraction import field, frequency
from ridgeline.extraction.contrast import BLOCK, normalise, pad_to_blocks
from ridgeline.geometry import DPI, shrink
from ridgeline.networks import Network

MOST_MINUTIAE = 120
LEAST_AREA = 12  # mm²
LEAST_CONTRAST = 0.12
CLEAR_RIDGES = 0.45  # A full wave is further from zero than this for 70% of its length.

_WIDER_THAN_A_LINE = np.ones((7, 7), np.uint8)  # in 8-pixel cells, so that a sensor's frame costs no time


@dataclass(frozen=True)
class Reading:
    """All maps cover `image`, which is the part of the whole image that has any contrast."""

    image: np.ndarray
    origin: tuple[int, int]  # x and y of that part in the whole
    field: field.RidgeField
    frequencies: np.ndarray

    @cached_property
    def clear_area(self) -> float:
        """Square millimetres in which ridges can be made out."""
        return np.count_nonzero(self._clear) / 0.7 * (field.RIDGE_STEP * 25.4 / DPI) ** 2

    @property
    def usable(self) -> bool:
        return self.clear_area >= LEAST_AREA

    @property
    def period(self) -> float:
        """The mean distance from ridge to ridge, in pixels."""
        weights = shrink(self._clear.astype(np.float32), frequency.STEP // field.RIDGE_STEP) + 1e-9
        return float(1 / np.average(self.frequencies, weights=weights))

    @cached_property
    def _clear(self) -> np.ndarray:
        return np.abs(self.field.ridges) > CLEAR_RIDGES


class RidgeReader:
    def __init__(self, network: Path) -> None:
        self._network = Network(network)

    def __call__(self, image: np.ndarray) -> Reading:
        """`image` is uint8 at 500 dpi."""
        image = pad_to_blocks(image)
        pixels, contrast = normalise(image)
        textured = cv2.morphologyEx(
            (contrast > LEAST_CONTRAST).view(np.uint8), cv2.MORPH_OPEN, _WIDER_THAN_A_LINE, borderValue=0
        )
        left, top, width, height = cv2.boundingRect(textured)
        if not width:
            raise UnusableError("the image is blank")
        rows, columns = _blocks(top, height), _blocks(left, width)
        read = field.read_maps(self._network(np.ascontiguousarray(pixels[None, None, rows, columns]))[0])
        read = replace(read, minutiae=read.minutiae[:MOST_MINUTIAE])
        return Reading(image[rows, columns], (columns.start, rows.start), read, frequency.ridge_frequency(read.ridges))


def _blocks(start: int, length: int) -> slice:
    """The whole blocks that cover a run of 8-pixel cells."""
    return slice(start * 8 // BLOCK * BLOCK, -(-(start + length) * 8 // BLOCK) * BLOCK)
