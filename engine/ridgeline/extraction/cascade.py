"""The ridge networks in turn: a small one reads every print, and a large one reads the hard ones again."""

from pathlib import Path

import cv2
import numpy as np

from ridgeline.extraction import field
from ridgeline.extraction.contrast import blocks_over
from ridgeline.prints.geometry import DPI
from ridgeline.runtime.networks import Network

# A print is read again if the small network is unsure of this share of its skin, or sure of under so many mm².
MOST_DOUBT, LEAST_SURE_AREA = 0.35, 110
SCRAP = np.ones((5, 5), np.uint8)  # in cells; skin that is no larger is not worth reading again

_CELL_AREA = (field.CELL * 25.4 / DPI) ** 2  # mm²


class Cascade:
    def __init__(self, small: Path, large: Path | None = None) -> None:
        self._small, self._large = Network(small), large and Network(large)

    def __call__(self, pixels: np.ndarray, two_tone: bool) -> field.RidgeField:
        """Read an image that has been normalised and padded. The large network reads only the part that has skin.

        Thresholding turns smudges into crisp false ridges, which fool the small one, so a `two_tone` image is hard too.
        """
        maps = _maps(self._small, pixels)
        if self._large and (two_tone or is_hard(maps)):
            skin = cv2.morphologyEx((maps[field.MASK] > 0.5).view(np.uint8), cv2.MORPH_OPEN, SCRAP)
            left, top, width, height = cv2.boundingRect(skin)
            if width:
                box = blocks_over(top, height, field.CELL), blocks_over(left, width, field.CELL)
                rows, columns = (slice(each.start // field.CELL, each.stop // field.CELL) for each in box)
                maps[:, rows, columns] = _maps(self._large, pixels[box])
        return field.read_maps(maps)


def is_hard(maps: np.ndarray) -> bool:
    skin, sure = _areas(maps)
    return sure < max((1 - MOST_DOUBT) * skin, LEAST_SURE_AREA)


def _areas(maps: np.ndarray) -> tuple[float, float]:
    """The mm² of skin, and of sure ridges in it. Where a network is unsure, it gives a weaker wave."""
    power = np.einsum("qrc,qrc->rc", maps[field.RIDGES], maps[field.RIDGES]) / 2  # 1 for a full wave
    return float(maps[field.MASK].sum()) * _CELL_AREA, float(np.vdot(maps[field.MASK], power)) * _CELL_AREA


def _maps(network: Network, pixels: np.ndarray) -> np.ndarray:
    return network(np.ascontiguousarray(pixels[None, None]))[0]
