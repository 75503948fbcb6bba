"""Laying one print on another: a rigid motion and a smooth elastic correction, fitted to paired minutiae."""

from typing import NamedTuple

import numpy as np

from ridgeline.runtime.kernels import kernel

REACH = 190.0  # pixels over which skin moves together
STIFFNESS = 0.06  # error in a minutia's position, over the elastic displacement, both as variances
GROWTH_SLACK, GROWTH_STRETCH = 7.0, 0.09


class Registration(NamedTuple):
    """Takes a position z in the first print to turn * z + shift + sum(pull * bump(z - pin)) in the second."""

    turn: complex
    shift: complex
    pins: np.ndarray  # float32 (2, k): x and y
    pulls: np.ndarray  # float32 (2, k)


@kernel
def register(first: np.ndarray, second: np.ndarray, pairs: np.ndarray, weights: np.ndarray) -> Registration:
    count = len(pairs)
    source, target = first[pairs[:, 0]], second[pairs[:, 1]]
    start, end = source[:, 0] + 1j * source[:, 1], target[:, 0] + 1j * target[:, 1]
    from_centre, to_centre = (weights * start).sum() / weights.sum(), (weights * end).sum() / weights.sum()
    by_directions = 500 * np.exp(1j * (target[:, 2] - source[:, 2]))  # decides when the pairs lie close together
    turn = (weights * ((end - to_centre) * np.conj(start - from_centre) + by_directions)).sum() + 1e-9
    turn /= abs(turn)
    shift = to_centre - turn * from_centre

    # Gaussian-process regression of what is left, solved by Cholesky in place.
    pulls = end - (turn * start + shift)
    lower = np.empty((count, count))
    for i in range(count):
        for j in range(i + 1):
            value = _bump(source[i, 0] - source[j, 0], source[i, 1] - source[j, 1]) + (i == j) * STIFFNESS / weights[i]
            for k in range(j):
                value -= lower[i, k] * lower[j, k]
            lower[i, j] = np.sqrt(value) if i == j else value / lower[j, j]
        for k in range(i):
            pulls[i] -= lower[i, k] * pulls[k]
        pulls[i] /= lower[i, i]
    for i in range(count - 1, -1, -1):
        for k in range(i + 1, count):
            pulls[i] -= lower[k, i] * pulls[k]
        pulls[i] /= lower[i, i]
    pins = np.ascontiguousarray(source[:, :2].T)
    return Registration(turn, shift, pins, np.stack((pulls.real, pulls.imag)).astype(np.float32))


@kernel
def move(registration: Registration, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where float32 positions in the first print lie in the second, and their distance from the nearest pin."""
    turn, shift, pins, pulls = registration
    cos, sin = np.float32(turn.real), np.float32(turn.imag)
    new_x, new_y = cos * x - sin * y + np.float32(shift.real), sin * x + cos * y + np.float32(shift.imag)
    nearest = np.full(len(x), 1e9, np.float32)
    for k in range(pins.shape[1]):
        pin_x, pin_y, pull_x, pull_y = pins[0, k], pins[1, k], pulls[0, k], pulls[1, k]
        for i in range(len(x)):
            dx, dy = x[i] - pin_x, y[i] - pin_y
            weight = _bump(dx, dy)
            new_x[i] += weight * pull_x
            new_y[i] += weight * pull_y
            nearest[i] = min(nearest[i], dx * dx + dy * dy)
    return new_x, new_y, np.sqrt(nearest)


@kernel
def grow(
    registration: Registration, similarity: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pair every minutia that lands on a like one. Returns the pairs, and how well each fits, 0 to 1."""
    x, y, unpinned = move(registration, first[:, 0].copy(), first[:, 1].copy())
    rotation = np.angle(registration.turn)
    wanted, fit = np.zeros(len(first), np.int64), np.zeros(len(first), np.float32)
    taken_by, merit = np.full(len(second), -1), np.zeros(len(second))
    for i in range(len(first)):
        tolerance, best = (GROWTH_SLACK + GROWTH_STRETCH * min(unpinned[i], 90)) ** 2, 0.0
        for j in range(len(second)):
            miss = (x[i] - second[j, 0]) ** 2 + (y[i] - second[j, 1]) ** 2
            if miss < tolerance:
                fits = (1 - miss / tolerance) * max(1 - (1 - np.cos(second[j, 2] - first[i, 2] - rotation)) / 0.2, 0)
                if fits * (similarity[i, j] + 0.1) > best:
                    wanted[i], fit[i], best = j, fits, fits * (similarity[i, j] + 0.1)
        if best > merit[wanted[i]]:
            taken_by[wanted[i]], merit[wanted[i]] = i, best
    paired = taken_by[taken_by >= 0]
    return np.stack((paired, wanted[paired]), 1), fit[paired]


@kernel
def _bump(dx: np.float32, dy: np.float32) -> np.float32:
    spread = np.float32(1) + (dx * dx + dy * dy) * np.float32(1 / REACH**2)
    return np.float32(1) / (spread * spread)
