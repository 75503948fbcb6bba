"""A coarse survey of an image: how dark and ridged each 8-pixel cell is, and which way its ridges run."""

import cv2
import numpy as np

from ridgeline.prints.geometry import DPI, affine, as_complex, as_planes
from ridgeline.runtime.kernels import kernel

CELL = 8  # pixels at 500 dpi
PLANES = 5
DARKNESS, CONTRAST, FLOW, INSIDE = 0, 1, slice(2, 4), 4
BLOCK = 16  # The network takes maps whose sides are multiples of this many cells.

_STEP = 2  # Ridges still show at half the resolution.
_SIDE = CELL // _STEP


def survey(pixels: np.ndarray, dpi: float) -> np.ndarray:
    """Float32 (PLANES, rows, columns). Each plane is relative to the image's own range, so all sensors look alike."""
    factor = DPI / _STEP / dpi
    small = cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    grey, energy, flow_x, flow_y = _cell_sums(cv2.copyMakeBorder(small, 1, 1, 1, 1, cv2.BORDER_REPLICATE))
    some_grey, some_energy = grey[::3, ::3].ravel(), energy[::3, ::3].ravel()
    strong = float(np.sqrt((some_energy.astype(float) ** 2).sum() / (some_energy.sum() + 1))) + 2
    paper = np.median(some_grey[some_energy <= np.median(some_energy)])
    ink = float(np.average(np.abs(some_grey - paper), weights=some_energy + 1e-3)) + 2
    floor = energy + np.float32(0.02 * strong**2)
    darkness, contrast = np.sqrt(np.abs(grey - paper) / ink), np.sqrt(np.sqrt(energy) / strong)
    return np.stack((darkness.clip(0, 2), contrast.clip(0, 2), flow_x / floor, flow_y / floor, np.ones_like(grey)))


def moved(planes: np.ndarray, motion: complex, shift: complex, shape: tuple[int, int]) -> np.ndarray:
    """A survey of (rows, columns, PLANES) in which each cell z has gone to motion * z + shift."""
    planes = cv2.warpAffine(planes, affine(motion, shift), shape[::-1], flags=cv2.INTER_NEAREST)
    flow = as_complex(planes[..., FLOW]) * complex(motion / abs(motion)) ** 2
    planes[..., FLOW] = as_planes(flow)
    return planes


@kernel
def _cell_sums(padded: np.ndarray) -> np.ndarray:
    """For each cell: the mean grey, and the gradients' mean square and its two parts that show their direction."""
    rows, columns = (padded.shape[0] - 2) // _SIDE, (padded.shape[1] - 2) // _SIDE
    sums, line = np.zeros((4, rows, columns), np.float32), np.empty((4, columns * _SIDE), np.float32)
    grey, energy, flow_x, flow_y = line[0], line[1], line[2], line[3]
    for row in range(rows):
        line[:] = 0
        for y in range(row * _SIDE, (row + 1) * _SIDE):
            above, left, here, right, below = (
                padded[y][1:],
                padded[y + 1],
                padded[y + 1][1:],
                padded[y + 1][2:],
                padded[y + 2][1:],
            )
            for x in range(len(grey)):
                across, down = np.float32(right[x]) - np.float32(left[x]), np.float32(below[x]) - np.float32(above[x])
                grey[x] += here[x]
                energy[x] += across * across + down * down
                flow_x[x] += down * down - across * across
                flow_y[x] -= (across + across) * down
        for plane in range(4):
            for column in range(columns):
                for x in range(_SIDE):
                    sums[plane, row, column] += line[plane, np.uint64(column * _SIDE + x)]
    return sums / np.float32(_SIDE * _SIDE)
