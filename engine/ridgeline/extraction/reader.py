"""Reading the ridges of an image, and refusing one that has none."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.extraction import field
from ridgeline.extraction.contrast import BLOCK, normalise, pad_to_blocks
from ridgeline.extraction.frequency import ridge_frequency
from ridgeline.geometry import DPI
from ridgeline.networks import Network

MOST_MINUTIAE = 120
LEAST_AREA_MM2 = 12
LEAST_CONTRAST = 0.12
SURELY_INVERTED = 0.8
CLEAR_RIDGES = 0.45


@dataclass(frozen=True)
class Reading:
    """All maps cover `image`, which is the part of the whole image that has any contrast."""

    image: np.ndarray
    origin: tuple[int, int]  # x and y of that part in the whole
    field: field.RidgeField
    frequencies: np.ndarray


class RidgeReader:
    def __init__(self, network: Path) -> None:
        self._network = Network(network)

    def __call__(self, image: np.ndarray) -> Reading:
        """`image` is uint8 at 500 dpi."""
        image = pad_to_blocks(image)
        pixels, contrast = normalise(image)
        left, top, width, height = cv2.boundingRect((contrast > LEAST_CONTRAST).view(np.uint8))
        if not width:
            raise UnusableError("the image is blank")
        rows, columns = _blocks(top, height), _blocks(left, width)
        image, pixels = image[rows, columns], np.ascontiguousarray(pixels[None, None, rows, columns])
        maps = self._network(pixels)[0]
        if np.vdot(maps[field.INVERTED], maps[field.MASK]) > SURELY_INVERTED * maps[field.MASK].sum():
            image, maps = 255 - image, self._network(-pixels)[0]
        read = field.read_maps(maps)
        area = np.count_nonzero(np.abs(read.ridges) > CLEAR_RIDGES) * 1.4 * (field.RIDGE_STEP * 25.4 / DPI) ** 2
        if area < LEAST_AREA_MM2:
            raise UnusableError(f"only {area:.0f} mm² of ridges can be made out; a print needs {LEAST_AREA_MM2}")
        read = replace(read, minutiae=read.minutiae[:MOST_MINUTIAE])
        return Reading(image, (columns.start, rows.start), read, ridge_frequency(read.ridges))


def _blocks(start: int, length: int) -> slice:
    """The whole blocks that cover a run of 8-pixel cells."""
    return slice(start * 8 // BLOCK * BLOCK, -(-(start + length) * 8 // BLOCK) * BLOCK)
