"""Bare prints: minutiae that come without an image. A flow is fitted to them, and stands in for the ridges."""

import cv2
import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.extraction import vectors, waves
from ridgeline.extraction.field import CELL, RIDGE_STEP, RidgeField
from ridgeline.extraction.reader import Reading
from ridgeline.prints.geometry import as_complex, as_planes, cell_centres, positions, stretch
from ridgeline.runtime.kernels import kernel

LEAST_MINUTIAE = 6
MARGIN, LARGEST_SIDE = 32, 1600  # pixels at 500 dpi
SAME_PLACE = 2  # pixels, within which two minutiae are one
FLOW_SPREAD = 30.0  # pixels, over which a minutia's direction counts
REACH = 20  # pixels beyond the minutiae's hull in which the skin is taken to have been seen
WIDE = 0.5  # A second grid of neighbours is this much coarser, since other makers often find few minutiae.
CONTEXT_VALUES = 3 * vectors.FLOW_ACROSS**2 + 4 * vectors.NEIGHBOURS_ACROSS**2


def bare_reading(minutiae: np.ndarray) -> Reading:
    """A reading of minutiae at 500 dpi, with a blank image. Raises UnusableError if they cannot be a finger's."""
    near = np.abs(positions(minutiae)[:, None] - positions(minutiae)) < SAME_PLACE
    if len(minutiae := minutiae[~np.tril(near, -1).any(1)]) < LEAST_MINUTIAE:
        raise UnusableError(f"the template has only {len(minutiae)} minutiae; it needs {LEAST_MINUTIAE}")
    if np.ptp(minutiae[:, :2], axis=0).max() > LARGEST_SIDE:
        raise UnusableError("its minutiae lie further apart than a finger's can, so its resolution must be wrong")
    return fit_reading(minutiae)


def fit_reading(minutiae: np.ndarray) -> Reading:
    """The same with no checks. The minutiae keep their order."""
    left, top = (minutiae[:, :2].min(0) - MARGIN).astype(int).tolist()
    own = (minutiae * (1, 1, 1, 0) - (left, top, 0, -1)).astype(np.float32)
    columns, rows = ((own[:, :2].max(0) + MARGIN) // waves.STEP + 1).astype(int).tolist()
    shape = rows * waves.STEP, columns * waves.STEP
    (flow, mask), cells = _fitted_flow(own, (rows, columns)), (shape[0] // CELL, shape[1] // CELL)
    flow, mask = as_complex(stretch(as_planes(flow), cells)), stretch(mask, cells)
    ridges = np.zeros((shape[0] // RIDGE_STEP, shape[1] // RIDGE_STEP), np.float32)
    return Reading(np.full(shape, 255, np.uint8), (left, top), RidgeField(ridges, flow, mask, own))


def context_vectors(field: RidgeField) -> np.ndarray:
    """For each minutia: the flow and the neighbours, float32 (n, CONTEXT_VALUES)."""
    flow, minutiae = vectors.local_flow(field), field.minutiae
    wide = minutiae * np.array((WIDE, WIDE, 1, 1), np.float32)
    parts = flow.real, flow.imag, np.abs(flow), vectors.neighbours(minutiae), vectors.neighbours(wide)
    return np.concatenate([part.reshape(len(minutiae), -1) for part in parts], 1, dtype=np.float32)


def _fitted_flow(minutiae: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The flow, which is shorter where near minutiae disagree or there are none, and the skin, in wave cells."""
    flow = _weighted_flow(cell_centres(shape, waves.STEP), positions(minutiae), np.exp(2j * minutiae[:, 2]))
    hull, mask = cv2.convexHull((minutiae[:, :2] / waves.STEP).astype(np.int32)), np.zeros(shape, np.uint8)
    cv2.polylines(cv2.fillConvexPoly(mask, hull, 1), [hull], True, 1, 2 * REACH // waves.STEP)
    return (flow * mask).astype(np.complex64), mask.astype(np.float32)


@kernel
def _weighted_flow(cells: np.ndarray, places: np.ndarray, doubled_angles: np.ndarray) -> np.ndarray:
    x, y = (cells.real.ravel() / FLOW_SPREAD).astype(np.float32), (cells.imag.ravel() / FLOW_SPREAD).astype(np.float32)
    one = np.float32(1)
    real, imaginary, total = np.zeros_like(x), np.zeros_like(x), np.full_like(x, 0.01)
    for k in range(len(places)):
        own_x, own_y = np.float32(places[k].real / FLOW_SPREAD), np.float32(places[k].imag / FLOW_SPREAD)
        cosine, sine = np.float32(doubled_angles[k].real), np.float32(doubled_angles[k].imag)
        for i in range(len(x)):
            far = one + (x[i] - own_x) * (x[i] - own_x) + (y[i] - own_y) * (y[i] - own_y)
            weight = one / (far * far * far)
            real[i], imaginary[i], total[i] = real[i] + weight * cosine, imaginary[i] + weight * sine, total[i] + weight
    return ((real + 1j * imaginary) / total).reshape(cells.shape)
