"""Telling skin from a patterned background, such as security lines, wood grain or cloth.

The ridge network reads any regular lines as ridges, and two images of one background would then match. A small network
finds such lines in the wave map. It needs nothing else, so it also works on templates that are stored already, and it
comes with the release, not with a gallery's model.
"""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from ridgeline.extraction import waves
from ridgeline.extraction.frequency import TYPICAL_PERIOD
from ridgeline.prints.geometry import DPI, cells_under, stretch
from ridgeline.runtime.kernels import kernel
from ridgeline.runtime.networks import Network

NETWORK = "texture.onnx"
PLANES = 5
BLOCK = 8  # The network takes maps whose sides are multiples of this many cells.
STEP = 2  # cells of the wave map to one of the network's answers

# A print is left as it is unless this share of its ridges is background. Less is outweighed by the skin, and is often
# skin too: a finger's lower joint has plain, straight ridges.
LEAST_SHARE = 0.3
# Then a patch is kept only where it is hardly SUSPECT, and only if LEAST_SKIN mm² of it are SURELY skin. A scrap of
# background that the network missed could still match.
SUSPECT, SURELY, LEAST_SKIN = 0.25, 0.05, 40
MAPS_KEPT = 32  # A probe's are judged as they are extracted, and again for each print that they look like.

_CELL_AREA = (waves.STEP * 25.4 / DPI) ** 2  # mm²


class TextureFinder:
    def __init__(self, network: Path) -> None:
        self._network = Network(network)
        self._judged = lru_cache(MAPS_KEPT)(self._judge)

    def __call__(self, wave_map: np.ndarray, paired: np.ndarray | None = None) -> np.ndarray | None:
        """Which cells of a wave map are background, or None if it has too little to matter.

        Even a scrap matters if it holds many of the minutiae that are `paired` with another print's.
        """
        if not wave_map.any():
            return None
        likelihood, strength = self._judged(wave_map.tobytes(), wave_map.shape)
        under_pairs = cells_under(paired, likelihood, waves.STEP).mean() if paired is not None and len(paired) else 0
        if (strength * likelihood).sum() < LEAST_SHARE * strength.sum() and under_pairs < LEAST_SHARE:
            return None
        suspect = cv2.dilate(((likelihood > SUSPECT) & (wave_map > 0)).view(np.uint8), None)
        patches = cv2.connectedComponents((wave_map > 0) & ~suspect.view(bool) & np.uint8(1))[1]
        sure_areas = np.bincount(patches.ravel(), (strength * (likelihood < SURELY)).ravel()) * _CELL_AREA
        return (patches == 0) | (sure_areas[patches] < LEAST_SKIN)

    def _judge(self, cells: bytes, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """For each cell of a wave map: how likely it is to be background, and its strength."""
        given = planes(np.frombuffer(cells, np.uint16).reshape(shape).copy())
        inside = np.s_[: shape[0], : shape[1]]
        return stretch(self._network(given[None])[0], given.shape[1:])[inside], given[0][inside]


def planes(wave_map: np.ndarray) -> np.ndarray:
    """The network's input, float32 (PLANES, rows, columns), padded to whole blocks."""
    return _planes(wave_map, waves.decoded())


@kernel
def _planes(cells: np.ndarray, decoded: np.ndarray) -> np.ndarray:
    """For each cell: strength, flow as two values, frequency, and how far out of step it is with its neighbours."""
    rows, columns = cells.shape
    out = np.zeros((PLANES, -(-rows // BLOCK) * BLOCK, -(-columns // BLOCK) * BLOCK), np.float32)
    low_bits = (1 << waves.STRENGTH_SHIFT) - 1
    for y in range(rows):
        for x in range(columns):
            if not cells[y, x]:
                continue
            strength = (cells[y, x] >> waves.STRENGTH_SHIFT) / (waves.STRENGTHS - 1)
            cos, sin, phase, frequency = decoded[cells[y, x] & low_bits]
            out[0, y, x] = strength
            out[1, y, x], out[2, y, x] = strength * (cos * cos - sin * sin), strength * 2 * cos * sin
            out[3, y, x] = strength * (frequency * TYPICAL_PERIOD - 1) * 4
            for down, right in ((0, 1), (1, 0)):
                if y + down < rows and x + right < columns and cells[y + down, x + right]:
                    other_cos, other_sin, other_phase, other_frequency = decoded[cells[y + down, x + right] & low_bits]
                    own = phase + frequency * (cos * right + sin * down) * (waves.STEP / 2)
                    other = other_phase - other_frequency * (other_cos * right + other_sin * down) * (waves.STEP / 2)
                    turns = own - other if cos * other_cos + sin * other_sin > 0 else own + other
                    slip = 2 * abs(turns - np.rint(turns))
                    out[4, y, x] += slip
                    out[4, y + down, x + right] += slip
    return out
