"""The ridge field: what the ridge network reads in an image."""

from dataclasses import dataclass

import numpy as np

from ridgeline.prints.geometry import cell_centres, cells_under, stretch
from ridgeline.runtime.kernels import kernel

CELL = 4
RIDGE_STEP = 2
MINUTIA_THRESHOLD = 0.2

# The network's output channels, each a map of CELL-pixel cells.
RIDGES = slice(0, 4)  # the cell's four quarters, row by row
FLOW = slice(4, 6)
DIRECTION = slice(6, 8)  # of a minutia, if one is near
MASK = 8  # this and the next are probabilities
MINUTIA = 9
CHANNELS = 10


@dataclass(frozen=True)
class RidgeField:
    ridges: np.ndarray  # float32, RIDGE_STEP-pixel cells: 1 on a crest, -1 in a valley, nearer 0 where unsure
    flow: np.ndarray  # complex64, CELL-pixel cells
    mask: np.ndarray  # float32, CELL-pixel cells: the probability of skin
    minutiae: np.ndarray  # most confident first

    @property
    def middle(self) -> complex:
        """The position of the middle of the skin."""
        return complex(np.average(cell_centres(self.mask.shape, CELL), weights=self.mask + 1e-6))


def read_maps(maps: np.ndarray) -> RidgeField:
    """Turn the ridge network's output, (CHANNELS, rows, columns), into ridges, flow, mask and minutiae."""
    rows, columns = maps.shape[1:]
    mask = maps[MASK]
    skin = np.clip(mask * 2.5 - 0.75, 0, 1)
    ridges = np.empty((2 * rows, 2 * columns), np.float32)
    for quarter, values in enumerate(maps[RIDGES]):
        np.multiply(values, skin, out=ridges[quarter // 2 :: 2, quarter % 2 :: 2])
    flow = np.empty((rows, columns), np.complex64)
    flow.real, flow.imag = maps[FLOW] * skin
    minutiae = _peaks(maps[MINUTIA] * skin, maps[DIRECTION])
    return RidgeField(ridges, flow, mask, minutiae[np.argsort(-minutiae[:, 3], kind="stable")])


def without(field: RidgeField, unwanted: np.ndarray) -> RidgeField:
    """The field with some of it blanked. `unwanted` is a boolean map of the whole, with cells of any size."""
    kept = (~unwanted).astype(np.float32)
    ridges, flow, mask = (each * stretch(kept, each.shape) for each in (field.ridges, field.flow, field.mask))
    step = CELL * len(field.mask) // len(unwanted)
    return RidgeField(ridges, flow, mask, field.minutiae[~cells_under(field.minutiae, unwanted, step)])


@kernel
def _peaks(heat: np.ndarray, direction: np.ndarray) -> np.ndarray:
    found = np.empty((heat.size // 2, 4), np.float32)
    count = 0
    for y in range(1, heat.shape[0] - 1):
        for x in range(1, heat.shape[1] - 1):
            peak = heat[y, x]
            if peak < MINUTIA_THRESHOLD or heat[y - 1 : y + 2, x - 1 : x + 2].argmax() != 4:
                continue
            total = across = down = cos = sin = 0.0
            for dy in range(-1, 2):
                for dx in range(-1, 2):
                    weight = heat[y + dy, x + dx] ** 2
                    total += weight
                    across += weight * dx
                    down += weight * dy
                    cos += weight * direction[0, y + dy, x + dx]
                    sin += weight * direction[1, y + dy, x + dx]
            found[count, 0] = (x + 0.5 + 1.15 * across / total) * CELL - 0.5  # A 3x3 centroid falls 15% short.
            found[count, 1] = (y + 0.5 + 1.15 * down / total) * CELL - 0.5
            found[count, 2] = np.arctan2(sin, cos) % (2 * np.pi)
            found[count, 3] = peak
            count += 1
    return found[:count].copy()
