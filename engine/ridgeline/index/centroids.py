"""A model's centroids, which divide all codes into cells."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

UNIT = 127  # the length of a code's direction, and of each axis of the basis. Their products fit in 16 bits.


class Centroids(NamedTuple):
    """A cell's centre is the sum of a coarse centroid and a fine one. All are int8, with one in each row."""

    coarse: np.ndarray
    fine: np.ndarray
    basis: np.ndarray  # the axes in which they are given; none if those are the code's own values

    @classmethod
    def load(cls, path: Path) -> Centroids:
        """Read two levels from an .npz file, or one level of packed bits from an .npy file."""
        if path.suffix == ".npz":
            with np.load(path) as stored:
                return cls(**stored)
        signs = 2 * np.unpackbits(np.load(path), axis=1).view(np.int8) - 1
        return cls(signs * int(UNIT / signs.shape[1] ** 0.5), 0 * signs[:1], signs[:0])

    def save(self, path: Path) -> None:
        np.savez_compressed(path, allow_pickle=False, **self._asdict())
