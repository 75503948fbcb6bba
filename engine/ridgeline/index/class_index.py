"""The FAISS inverted index of one class in one segment.

Its lists are those of the model's centroids, which the file does not repeat: callers say which lists to use.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import faiss
import numpy as np
from faiss.contrib.inspect_tools import get_invlist

from ridgeline.index.entries import entry_field, shift_rows

_WRITE_BYTES = 4 << 20  # Written in such pieces, a file can be mapped in large pages.


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keep FAISS to one thread, since Ridgeline scales by processes. The calling thread's own setting is put back."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


class ClassIndex:
    """A stored index, mapped into memory."""

    def __init__(self, path: Path) -> None:
        self._path = str(path)
        self._state = self._file_state()
        self.faiss = faiss.read_index_binary(str(path), faiss.IO_FLAG_MMAP | faiss.IO_FLAG_READ_ONLY)

    def has_changed(self) -> bool:
        """Whether its file has been touched. A mapping would show what is written there, which no checksum has seen."""
        return self._file_state() != self._state

    def _file_state(self) -> tuple[int, int, int] | None:
        try:
            found = os.stat(self._path)  # noqa: PTH116  # Every scan does this, and pathlib takes twice as long.
        except OSError:
            return None
        return found.st_ino, found.st_size, found.st_mtime_ns

    @cached_property
    def list_sizes(self) -> np.ndarray:
        return np.fromiter(map(self.faiss.invlists.list_size, range(self.faiss.nlist)), np.int32)

    @_one_thread()
    def within(
        self, bits: np.ndarray, lists: np.ndarray, radius: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        """Scan one list for each row of `bits`.

        Returns the entries nearer than `radius`: how many each row found, their distances and their ids; and how many
        were scanned.
        """
        limits, distances, ids = self.faiss.range_search_preassigned(bits, radius, lists[:, None], None)
        return (limits[1:] - limits[:-1]).view(np.int64), distances, ids, int(self.list_sizes.take(lists).sum())


class IndexDraft:
    def __init__(self, code_bytes: int, lists: int) -> None:
        self._index = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(8 * code_bytes), 8 * code_bytes, lists)
        self._index.is_trained = True

    @_one_thread()
    def add(self, bits: np.ndarray, ids: np.ndarray, lists: np.ndarray) -> None:
        self._index.add_core(len(bits), faiss.swig_ptr(bits), faiss.swig_ptr(ids), faiss.swig_ptr(lists))

    @_one_thread()
    def absorb(self, other: ClassIndex, new_rows: np.ndarray) -> None:
        """Copy a stored index's entries. `new_rows` has the number that each of its rows gets, or -1 to drop it."""
        stored = other.faiss.invlists
        if new_rows.min() >= 0:
            self._index.invlists.merge_from(_in_memory(stored), int(shift_rows(np.zeros((), int), new_rows[0])))
            self._index.ntotal += other.faiss.ntotal
            return
        for number in filter(stored.list_size, range(stored.nlist)):
            ids, bits = get_invlist(stored, number)
            rows = entry_field(ids, "row")
            kept = new_rows[rows] >= 0
            self.add(bits[kept], shift_rows(ids, new_rows[rows] - rows)[kept], np.full(kept.sum(), number))

    def write(self, path: Path) -> None:
        """Write the index through Python: FAISS's own file writer does not report a full disk."""
        failures: list[OSError] = []

        def put(data: bytes) -> int:
            try:
                return len(data) if failures else file.write(data)
            except OSError as error:  # It cannot be raised through FAISS.
                failures.append(error)
                return len(data)

        with path.open("wb") as file:
            callback = faiss.PyCallbackIOWriter(put, _WRITE_BYTES)
            buffered = faiss.BufferedIOWriter(callback, _WRITE_BYTES)
            faiss.write_index_binary(self._index, buffered)
            del buffered  # which flushes it
            if failures:
                raise failures[0]


def _in_memory(lists: faiss.InvertedLists) -> faiss.InvertedLists:
    copy = faiss.ArrayInvertedLists(lists.nlist, lists.code_size)
    lists.copy_subset_to(copy, faiss.InvertedLists.SUBSET_TYPE_INVLIST, 0, lists.nlist)
    return copy
