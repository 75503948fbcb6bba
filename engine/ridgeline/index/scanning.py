"""Finding cells' lists in an index, and having FAISS scan them.

FAISS would keep 24 bytes for every list of every index, in each process. So it is shown only the lists that a search
needs, where they lie, with each stretch between two of them as one more list that nothing scans.
"""

from typing import NamedTuple

import faiss
import numpy as np

from ridgeline.index.class_index import BUCKET_BITS, WORD, ClassIndex, one_thread
from ridgeline.runtime.kernels import kernel

_CACHE_LINE = 64


class Lists(NamedTuple):
    """The lists of those of some cells that have entries."""

    scans: np.ndarray  # which of the cells each is for
    starts: np.ndarray  # in entries
    sizes: np.ndarray


def find_lists(index: ClassIndex, cells: np.ndarray, costs: np.ndarray, highest_cost: int) -> Lists:
    """Look up those cells that do not cost too much. They must be in rising order."""
    return Lists(*_find(cells, costs, highest_cost, index.cells, index.starts, index.buckets))


@one_thread()
def scan_lists(
    index: ClassIndex, lists: Lists, bits: np.ndarray, radius: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scan each list with its row of `bits`. Returns how many it finds within `radius`, their distances and ids."""
    lengths, numbers, _ = _lay_out(lists.starts, lists.sizes, index.lists, index.code_bytes)
    shown = faiss.OnDiskInvertedLists(len(lengths), index.code_bytes, "")
    shown.set_all_lists_sizes(faiss.swig_ptr(lengths))
    searcher = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(8 * index.code_bytes), 8 * index.code_bytes, 1)
    searcher.nlist = len(lengths)
    searcher.replace_invlists(shown, False)
    try:
        shown.ptr = faiss.swig_ptr(index.lists)
        limits, distances, ids = searcher.range_search_preassigned(bits, radius, numbers[:, None], None)
    finally:
        shown.ptr = None  # or FAISS would unmap it
    return (limits[1:] - limits[:-1]).view(np.int64), distances, ids


@kernel
def _find(
    wanted: np.ndarray, costs: np.ndarray, highest: int, cells: np.ndarray, starts: np.ndarray, buckets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Binary searches that all take each step together, so that none waits for memory alone."""
    work = np.empty((3, len(wanted) + 1), np.int64)
    scans, places, lengths = work[0], work[1], work[2]
    count = longest = 0
    for scan in range(len(wanted)):
        bucket = min(wanted[scan] >> BUCKET_BITS, len(buckets) - 2)
        scans[count], places[count], lengths[count] = scan, buckets[bucket], buckets[bucket + 1] - buckets[bucket]
        longest = max(longest, lengths[count])
        count += (lengths[count] > 0) & (costs[scan] <= highest)
    while longest > 1:
        longest -= longest >> 1
        for i in range(count):
            half = lengths[i] >> 1
            places[i] += half * (cells[places[i] + half] <= wanted[scans[i]])
            lengths[i] -= half
    found = 0
    for i in range(count):
        scans[found], places[found] = scans[i], places[i]
        found += cells[places[i]] == wanted[scans[i]]
    for i in range(found):
        places[i], lengths[i] = starts[places[i]], starts[places[i] + 1] - starts[places[i]]
    return scans[:found], places[:found], lengths[:found]


@kernel
def _lay_out(
    starts: np.ndarray, sizes: np.ndarray, content: np.ndarray, code_bytes: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """The lengths of the stretches and lists by turns, and each list's number among those.

    It also reads a byte from the first few cache lines of each list. Memory fetches many of these at once, where FAISS
    would wait for each list in turn. Their sum is returned so that the compiler keeps the reads.
    """
    lengths, numbers = np.zeros(2 * len(starts), np.uint64), np.empty(len(starts), np.int64)
    count = end = total = 0
    for i in range(len(starts)):
        if starts[i] >= end:
            lengths[count], lengths[count + 1], end = starts[i] - end, sizes[i], starts[i] + sizes[i]
            count += 2
            for line in range(3):
                total += content[min(starts[i] * (code_bytes + WORD) + line * _CACHE_LINE, len(content) - 1)]
            total += content[end * (code_bytes + WORD) - 1]
        numbers[i] = count - 1
    return lengths[:count], numbers, total
