"""Copying some prints' entries out of an index's lists."""

import numpy as np

from ridgeline.runtime.kernels import kernel


@kernel
def pick_entries(
    words: np.ndarray, sizes: np.ndarray, width: int, new_rows: np.ndarray, row_shift: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The codes, ids and lists of the entries whose row has a new one. A list is its codes, and then its ids."""
    most = len(words) // (width + 1)  # Memory that is not written to costs nothing.
    codes, ids, lists = np.empty((most, width), np.int64), np.empty(most, np.int64), np.empty(most, np.int64)
    count = start = 0
    for number, size in enumerate(sizes):
        for i in range(size):
            entry = words[start + size * width + i]
            row = entry >> row_shift
            if new_rows[row] >= 0:
                ids[count], lists[count] = entry + ((new_rows[row] - row) << row_shift), number
                for word in range(width):
                    codes[count, word] = words[start + i * width + word]
                count += 1
        start += size * (width + 1)
    return codes[:count], ids[:count], lists[:count]
