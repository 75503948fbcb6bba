"""Conventions for positions and angles, and the few operations on maps that every stage uses.

Positions are pixels at 500 dpi, x to the right and y down; as one number, x + iy. Angles are radians from +x towards
+y. A *flow* is a complex number whose angle is twice the ridges' direction and whose length is confidence. Minutiae
are float32 rows of (x, y, direction, confidence), the direction pointing to the side that has the extra ridge.
"""

import cv2
import numpy as np

cv2.setNumThreads(1)  # Ridgeline scales by processes.

DPI = 500


def positions(minutiae: np.ndarray) -> np.ndarray:
    return minutiae[:, 0] + 1j * minutiae[:, 1]


def warped(minutiae: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Minutiae as they lie in an image that has been stretched or sheared by a 2 x 2 matrix."""
    across, down = matrix @ (np.cos(minutiae[:, 2]), np.sin(minutiae[:, 2]))
    return np.c_[minutiae[:, :2] @ matrix.T, np.arctan2(down, across) % (2 * np.pi), minutiae[:, 3]].astype(np.float32)


def cell_centres(shape: tuple[int, ...], step: float) -> np.ndarray:
    """Complex positions of the centres of a (rows, columns) grid of square cells."""
    y, x = ((np.arange(count, dtype=np.float32) + 0.5) * step - 0.5 for count in shape[:2])
    return x[None, :] + 1j * y[:, None]


def cells_under(minutiae: np.ndarray, values: np.ndarray, step: int) -> np.ndarray:
    """The value at each minutia of a map of `step`-pixel cells."""
    columns, rows = (minutiae[:, :2] // step).astype(int).T
    return values[rows.clip(0, len(values) - 1), columns.clip(0, values.shape[1] - 1)]


def as_planes(values: np.ndarray) -> np.ndarray:
    """A complex (h, w) map as the (h, w, 2) float32 that OpenCV takes."""
    return np.ascontiguousarray(values, np.complex64).view(np.float32).reshape(*values.shape, 2)


def as_complex(planes: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(planes, np.float32).view(np.complex64)[..., 0]


def affine(motion: complex, shift: complex) -> np.ndarray:
    """The matrix with which OpenCV takes each position z to motion * z + shift."""
    return np.array(((motion.real, -motion.imag, shift.real), (motion.imag, motion.real, shift.imag)))


def blur(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)


def shrink(values: np.ndarray, factor: int) -> np.ndarray:
    size = (values.shape[1] // factor, values.shape[0] // factor)
    return cv2.resize(values, size, interpolation=cv2.INTER_AREA)


def stretch(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(values, (shape[1], shape[0]), interpolation=cv2.INTER_LINEAR)


def sample(values: np.ndarray, at: np.ndarray, step: float = 1, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """Read a map of `step`-pixel cells at a 2-D array of complex positions. Outside the map is zero."""
    where = as_planes(at if step == 1 else (at + (0.5 + 0.5j)) * (1 / step) - (0.5 + 0.5j))
    if np.iscomplexobj(values):
        return as_complex(cv2.remap(as_planes(values), where, None, interpolation))
    return cv2.remap(values, where, None, interpolation)
