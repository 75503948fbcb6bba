"""The FAISS inverted index of one class in one segment.

Its lists are those of the model's centroids, which the file does not repeat: callers say which lists to use.
"""

from pathlib import Path

import faiss
import numpy as np

from ridgeline_schemas.gallery import ENTRY_BITS, ENTRY_PIXELS

faiss.omp_set_num_threads(1)

_SHIFTS = dict(zip(ENTRY_BITS, np.cumsum([0, *ENTRY_BITS.values()]).tolist(), strict=False))
_TURN = 1 << ENTRY_BITS["direction"]


def nearest_lists(bits: np.ndarray, centroids: np.ndarray, count: int) -> np.ndarray:
    """For each packed code, its `count` nearest centroids, int64 (n, count)."""
    return faiss.knn_hamming(bits, centroids, min(count, len(centroids)))[1]


def entry_ids(row: int, finger: int, anchors: np.ndarray) -> np.ndarray:
    x, y = (anchors[:, :2] // ENTRY_PIXELS).astype(np.int64).T
    direction = np.rint(anchors[:, 2] * (_TURN / 2 / np.pi)).astype(np.int64) % _TURN
    return row << _SHIFTS["row"] | finger << _SHIFTS["finger"] | x << _SHIFTS["x"] | y << _SHIFTS["y"] | direction


def entry_field(ids: np.ndarray, name: str) -> np.ndarray:
    return (ids >> _SHIFTS[name]) & ((1 << ENTRY_BITS[name]) - 1)


def entry_poses(ids: np.ndarray) -> np.ndarray:
    """x, y and direction, float32 (n, 3)."""
    x, y = ((entry_field(ids, name) + 0.5) * ENTRY_PIXELS for name in "xy")
    return np.stack([x, y, entry_field(ids, "direction") * (2 * np.pi / _TURN)], 1, dtype=np.float32)


def write_index(path: Path, bits: np.ndarray, ids: np.ndarray, centroids: np.ndarray) -> None:
    width = 8 * centroids.shape[1]
    index = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(width), width, len(centroids))
    index.is_trained = True
    lists = nearest_lists(bits, centroids, 1)
    index.add_core(len(bits), faiss.swig_ptr(bits), faiss.swig_ptr(ids), faiss.swig_ptr(lists))
    path.write_bytes(faiss.serialize_index_binary(index))


class ClassIndex:
    def __init__(self, path: Path) -> None:
        self._index = faiss.read_index_binary(str(path), faiss.IO_FLAG_MMAP | faiss.IO_FLAG_READ_ONLY)

    def within(
        self, bits: np.ndarray, lists: np.ndarray, radius: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        """Entries nearer than `radius`: which code found each, its distance, its id; and how many were scanned."""
        self._index.nprobe = lists.shape[1]
        before = faiss.cvar.indexIVF_stats.ndis
        limits, distances, ids = self._index.range_search_preassigned(bits, radius, lists, None)
        found_by = np.repeat(np.arange(len(bits)), np.diff(limits).astype(np.int64))
        return found_by, distances, ids, faiss.cvar.indexIVF_stats.ndis - before
