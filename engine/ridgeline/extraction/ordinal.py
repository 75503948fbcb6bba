"""The ordinal measure of DCT coefficients (Arnia, Hidayat, Roslidar and Munadi, 2013)."""

import numpy as np

from ridgeline.runtime import fourier
from ridgeline.runtime.kernels import kernel

BLOCK = 8
RANKS = BLOCK * BLOCK - 1


def ordinal_dct(patches: np.ndarray, flat: float = 0) -> np.ndarray:
    """Rank the AC coefficients in each 8x8 block of (n, side, side) patches, giving int8 (n, blocks, RANKS).

    The smallest magnitude has rank 1 and the largest 63; ties go by position. A rank carries its coefficient's sign.
    A block whose largest coefficient is under `flat` is all zeros.
    """
    count, across = len(patches), patches.shape[1] // BLOCK
    blocks = patches.reshape(count, across, BLOCK, across, BLOCK).swapaxes(2, 3).reshape(-1, BLOCK, BLOCK)
    coefficients = fourier.dct(blocks).reshape(-1, BLOCK * BLOCK)
    ranks = _signed_ranks(coefficients.view(np.int32), np.float32(flat).view(np.int32))
    return ranks.reshape(count, across * across, RANKS)


@kernel
def _signed_ranks(float_bits: np.ndarray, flat: np.int32) -> np.ndarray:
    """Rank by counting the smaller keys, which vectorises where a sort does not. Magnitudes order as their bits do."""
    ranks = np.zeros((len(float_bits), RANKS), np.int8)
    keys, smaller = np.empty(64, np.int32), np.empty(64, np.int32)
    for block in range(len(float_bits)):
        highest = np.int32(-1)
        for i in range(64):
            keys[i] = (float_bits[block, i] & 0x7FFFFFC0) | i if i else -1
            smaller[i], highest = 0, max(highest, keys[i])
        if highest < flat:
            continue
        for j in range(0, 64, 4):
            a, b = keys[j], keys[j + 1]
            c, d = keys[j + 2], keys[j + 3]
            for i in range(64):
                key = keys[i]
                smaller[i] += np.int32(a < key) + np.int32(b < key) + np.int32(c < key) + np.int32(d < key)
        for i in range(RANKS):
            ranks[block, i] = -smaller[i + 1] if float_bits[block, i + 1] < 0 else smaller[i + 1]
    return ranks
