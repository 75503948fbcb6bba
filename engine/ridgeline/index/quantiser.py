"""The quantiser: which cell a code is filed in, and which cells lie near it.

Only a code's direction counts. A doubtful minutia's code is short, and by distance all such codes would crowd into a
few central cells. The arithmetic is in whole numbers, so every machine finds the same cells.
"""

from functools import cached_property

import numpy as np

from ridgeline.index.centroids import UNIT, Centroids
from ridgeline.runtime.kernels import kernel

FINE_CELLS_TRIED = 16  # for each cell that is wanted, in the nearest coarse cells
LEAST_COARSE_CELLS = 8
_BLOCK = 256  # centroids, which stay in the nearest cache while every code meets them


class Quantiser:
    def __init__(self, centroids: Centroids, levels: int) -> None:
        """`levels` is how many different values one place in a code can have."""
        self._levels, self.has_two_levels = levels, len(centroids.fine) > 1
        self._coarse, self._fine, self._basis = (np.ascontiguousarray(each.T, np.int16) for each in centroids)

    def bits(self, codes: np.ndarray) -> np.ndarray:
        """Codes as the index holds them, in packed bits: whether each value is in the upper half of its range."""
        return np.packbits(codes >= self._levels // 2, axis=1)

    def cells(self, codes: np.ndarray) -> np.ndarray:
        """The cell that each code is filed in: its nearest coarse centroid, and the fine one nearest to the rest."""
        points = directions(codes, self._levels, self._basis)
        coarse = _nearest(points, self._coarse)
        fine = _nearest(points - self._coarse[:, coarse].T, self._fine)
        return (coarse * self._fine.shape[1] + fine).astype(np.uint32)

    def around(self, codes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Enough cells to hold each code's nearest `count`.

        Returns the first cell of each coarse one, (codes, coarse), and how far the code is from every cell in it, int16
        (codes, coarse, fine). A distance is half a square, less a constant.
        """
        points, fine_cells = directions(codes, self._levels, self._basis), self._fine.shape[1]
        tried = max(-(-count * min(FINE_CELLS_TRIED, fine_cells) // fine_cells), LEAST_COARSE_CELLS)
        along_coarse = _products(points, self._coarse)
        coarse = _highest(along_coarse, min(tried, along_coarse.shape[1]))
        distances = self._half_squares[coarse]
        distances -= np.take_along_axis(along_coarse, coarse, 1)[..., None]
        distances -= _products(points, self._fine)[:, None]
        return coarse * fine_cells, distances

    @cached_property
    def _half_squares(self) -> np.ndarray:
        """Of the length of each cell's centre."""
        coarse, fine = (np.square(each).sum(0, np.int16) // 2 for each in (self._coarse, self._fine))
        return _products(np.ascontiguousarray(self._coarse.T), self._fine) + coarse[:, None] + fine


def directions(codes: np.ndarray, levels: int, basis: np.ndarray) -> np.ndarray:
    """Codes along the axes in the columns of `basis`, if it has any, each brought to the length UNIT."""
    points = 2 * codes.astype(np.int16) - (levels - 1)
    return _to_unit(_products(points, basis) if basis.size else points)


@kernel
def _to_unit(points: np.ndarray) -> np.ndarray:
    for point in points:
        square = 1
        for value in point:
            square += value * value
        factor = (UNIT << 24) // max(int(np.sqrt(square + 0.5)), 1)
        for i, value in enumerate(point):
            point[i] = (value * factor + (1 << 23)) >> 24
    return points


@kernel
def _products(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The matrix product, in int16. A row's length is a multiple of eight."""
    products = np.zeros((len(rows), columns.shape[1]), np.int16)
    for start in range(0, columns.shape[1], _BLOCK):
        block = slice(start, start + _BLOCK)
        for k in range(0, len(columns), 8):
            p, q, r, s = columns[k][block], columns[k + 1][block], columns[k + 2][block], columns[k + 3][block]
            t, u, v, w = columns[k + 4][block], columns[k + 5][block], columns[k + 6][block], columns[k + 7][block]
            for i in range(len(rows)):
                a, b, c, d = rows[i, k], rows[i, k + 1], rows[i, k + 2], rows[i, k + 3]
                e, f, g, h = rows[i, k + 4], rows[i, k + 5], rows[i, k + 6], rows[i, k + 7]
                out = products[i][block]
                for j in range(len(out)):
                    out[j] += a * p[j] + b * q[j] + c * r[j] + d * s[j] + e * t[j] + f * u[j] + g * v[j] + h * w[j]
    return products


def _nearest(points: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """A level's centroids are equally long, so the nearest has the highest product."""
    return _products(points, centroids).argmax(1)


@kernel
def _highest(values: np.ndarray, count: int) -> np.ndarray:
    """The places of each row's `count` highest values. The highest of each column of the folded row shows where."""
    places, width = np.empty((len(values), count), np.int64), min(max(128, 2 * count), values.shape[1])
    keys = np.empty(values.shape[1], np.int64)
    for i, row in enumerate(values):
        highest = row[:width].copy()
        for start in range(width, len(row), width):
            part = row[start : start + width]
            for j in range(len(part)):
                highest[j] = max(highest[j], part[j])
        low, high = np.int64(highest.min()), np.int64(highest.max())
        while low < high:
            cut = (low + high + 1) // 2
            low, high = (cut, high) if (highest >= np.int16(cut)).sum() >= count else (low, cut - 1)
        found = 0
        for column in range(width):
            for j in range(column, len(row) if highest[column] >= low else 0, width):
                keys[found] = -np.int64(row[j]) << 32 | j
                found += row[j] >= low
        places[i] = np.sort(keys[:found])[:count] & 0xFFFFFFFF
    return places
