"""Local vectors: what surrounds each minutia, seen in the minutia's own frame, so that shift and rotation drop out."""

import numpy as np

from ridgeline.extraction import frequency
from ridgeline.extraction.field import CELL, RIDGE_STEP, RidgeField
from ridgeline.extraction.ordinal import BLOCK, ordinal_dct
from ridgeline.prints.geometry import as_planes, stretch
from ridgeline.runtime.kernels import kernel

BLOCKS_ACROSS = 6
PATCH_STEP = 2.4
FLOW_ACROSS, FLOW_STEP = 10, 16.0
NEIGHBOURS_ACROSS, NEIGHBOURS_STEP, NEIGHBOURS_SPREAD = 12, 13.0, 9.0
FLOW_VALUES = 4 * FLOW_ACROSS**2
CONTEXT_VALUES = FLOW_VALUES + 2 * NEIGHBOURS_ACROSS**2

CODE_VALUES = 256
CODE_BITS = 2
LEVEL_EDGES = (-0.67, 0, 0.67)
"""A projected value has unit spread, so these are its quartiles."""


def local_vectors(field: RidgeField, frequencies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each minutia: ordinal-DCT ranks, int8 (n, 36, 63), and flow and neighbours, float32 (n, CONTEXT_VALUES)."""
    minutiae = field.minutiae
    patches = _patches(field.ridges, RIDGE_STEP, minutiae, BLOCKS_ACROSS * BLOCK, PATCH_STEP)
    crowding = stretch((frequencies - frequency.TYPICAL) * 50, field.flow.shape)
    flow, crowding = local_flow(field), _patches(np.ascontiguousarray(crowding), CELL, minutiae, FLOW_ACROSS, FLOW_STEP)
    parts = (flow.real, flow.imag, np.abs(flow), crowding * np.abs(flow), neighbours(minutiae))
    context = np.concatenate([part.reshape(len(minutiae), -1) for part in parts], 1, dtype=np.float32)
    return ordinal_dct(patches, flat=0.25), context


def local_flow(field: RidgeField) -> np.ndarray:
    """The flow about each minutia, turned to its direction: complex (n, FLOW_ACROSS, FLOW_ACROSS)."""
    planes = (np.ascontiguousarray(as_planes(field.flow)[..., each]) for each in (0, 1))
    cos, sin = (_patches(each, CELL, field.minutiae, FLOW_ACROSS, FLOW_STEP) for each in planes)
    return (cos + 1j * sin) * np.exp(-2j * field.minutiae[:, 2, None, None])


def levels(projected: np.ndarray) -> np.ndarray:
    """Projected values as uint8 ranks from 0 to 3."""
    low, middle, high = ((projected > edge).view(np.uint8) for edge in LEVEL_EDGES)
    return low + middle + high


@kernel
def _patches(values: np.ndarray, cell: float, minutiae: np.ndarray, across: int, step: float) -> np.ndarray:
    """Bilinear samples of a map of `cell`-pixel cells, on a grid turned to each minutia. Outside the map is zero."""
    height, width = values.shape
    padded = np.zeros((height + 3, width + 3), np.float32)
    padded[1:-2, 1:-2] = values
    flat, stride = padded.ravel(), np.uint32(width + 3)
    patches = np.empty((len(minutiae), across, across), np.float32)
    index, right, down = np.empty(across, np.uint32), np.empty(across, np.float32), np.empty(across, np.float32)
    half = (across - 1) / 2
    for n in range(len(minutiae)):
        cos, sin = np.float32(np.cos(minutiae[n, 2]) * step / cell), np.float32(np.sin(minutiae[n, 2]) * step / cell)
        for j in range(across):
            x0 = np.float32((minutiae[n, 0] + 0.5) / cell + 0.5 - cos * half - sin * (j - half))
            y0 = np.float32((minutiae[n, 1] + 0.5) / cell + 0.5 - sin * half + cos * (j - half))
            for i in range(across):
                x = min(max(x0 + cos * np.float32(i), np.float32(0)), np.float32(width + 1))
                y = min(max(y0 + sin * np.float32(i), np.float32(0)), np.float32(height + 1))
                index[i] = np.uint32(np.int32(y)) * stride + np.uint32(np.int32(x))
                right[i], down[i] = x - np.floor(x), y - np.floor(y)
            for i in range(across):
                at, below = np.uint64(index[i]), np.uint64(index[i]) + stride
                top = flat[at] + right[i] * (flat[at + np.uint64(1)] - flat[at])
                bottom = flat[below] + right[i] * (flat[below + np.uint64(1)] - flat[below])
                patches[n, j, i] = top + down[i] * (bottom - top)
    return patches


@kernel
def neighbours(minutiae: np.ndarray) -> np.ndarray:
    """The other minutiae as blobs on a grid, in two planes: cosine and sine of their relative direction."""
    count, across = len(minutiae), NEIGHBOURS_ACROSS
    grids = np.zeros((count, 2, across, across), np.float32)
    facing = np.exp(1j * minutiae[:, 2])
    reach = 2.45 * NEIGHBOURS_SPREAD / NEIGHBOURS_STEP  # of the bump (1 - d^2)^3, which has that spread
    for n in range(count):
        for m in range(count):
            local = complex(minutiae[m, 0] - minutiae[n, 0], minutiae[m, 1] - minutiae[n, 1]) * np.conj(facing[n])
            x, y = local.real / NEIGHBOURS_STEP + (across - 1) / 2, local.imag / NEIGHBOURS_STEP + (across - 1) / 2
            turn = facing[m] * np.conj(facing[n]) * minutiae[m, 3] * 2 * (m != n)
            for j in range(max(int(y) - 1, 0), min(int(y) + 3, across)):
                for i in range(max(int(x) - 1, 0), min(int(x) + 3, across)):
                    weight = max(1 - ((i - x) ** 2 + (j - y) ** 2) / reach**2, 0) ** 3
                    grids[n, 0, j, i] += weight * turn.real
                    grids[n, 1, j, i] += weight * turn.imag
    return grids
