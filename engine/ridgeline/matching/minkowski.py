"""The exact Minkowski distance between codes."""

from functools import cache

import numpy as np

from ridgeline.runtime.kernels import kernel


def minkowski(first: np.ndarray, second: np.ndarray, order: float) -> np.ndarray:
    """(mean |a - b|^order)^(1 / order) between all rows of uint8 (n, d) and (m, d), as float32 (n, m)."""
    if order == 1:
        return _mean_difference(first, second)
    return (_mean_cost(first, second, _powers(order)) ** (1 / order)).astype(np.float32)


@cache
def _powers(order: float) -> np.ndarray:
    return np.arange(256.0) ** order


@kernel
def _mean_difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    distances = np.empty((len(first), len(second)), np.float32)
    for i in range(len(first)):
        for j in range(len(second)):
            total = np.int32(0)  # Held to 32 bits, the loop compiles to the processor's sum-of-differences instruction.
            for k in range(first.shape[1]):
                total = np.int32(total + np.int32(abs(np.int32(np.int32(first[i, k]) - np.int32(second[j, k])))))
            distances[i, j] = total / first.shape[1]
    return distances


@kernel
def _mean_cost(first: np.ndarray, second: np.ndarray, costs: np.ndarray) -> np.ndarray:
    means = np.empty((len(first), len(second)))
    for i in range(len(first)):
        for j in range(len(second)):
            total = 0.0
            for k in range(first.shape[1]):
                total += costs[np.uint64(abs(np.int32(first[i, k]) - np.int32(second[j, k])))]
            means[i, j] = total / first.shape[1]
    return means
