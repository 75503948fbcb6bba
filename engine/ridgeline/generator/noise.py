"""Random textures and shapes."""

import cv2
import numpy as np

Shape = tuple[int, int]


def noise(rng: np.random.Generator, shape: Shape, grain: float) -> np.ndarray:
    """Smooth float32 noise of about unit spread, with blobs about `grain` pixels across."""
    coarse = rng.standard_normal((int(shape[0] / grain) + 2, int(shape[1] / grain) + 2), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def scatter(rng: np.random.Generator, spread: float) -> complex:
    return complex(*rng.normal(0, spread, 2))


def ramp(values: np.ndarray) -> np.ndarray:
    """0 below -0.5, 1 above 0.5, linear between."""
    return np.clip(values + 0.5, 0, 1)


def stroke(
    rng: np.random.Generator, canvas: np.ndarray, angle: float, length: float, width: int, bend: float, value: int = 255
) -> None:
    """Draw a wandering line somewhere on a uint8 canvas."""
    steps = np.exp(1j * (angle + np.cumsum(rng.normal(0, bend, 12)))) * length / 12
    path = np.cumsum(steps) - steps.sum() / 2 + complex(*rng.uniform(0, canvas.shape[::-1]))
    cv2.polylines(canvas, [np.c_[path.real, path.imag].astype(np.int32)], False, value, width, cv2.LINE_AA)
