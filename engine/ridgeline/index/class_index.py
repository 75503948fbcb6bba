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

from ridgeline.index.entries import ROW_SHIFT, entry_field
from ridgeline.index.filing import DIGITS, digit_of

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
    """A FAISS index whose lists may each be in parts, `by_digit`."""

    def __init__(self, index: faiss.IndexBinaryIVF, by_digit: bool) -> None:
        self.faiss, self._parts = index, DIGITS if by_digit else 1
        self.code_bytes, self.lists, index.nprobe = index.code_size, index.nlist // self._parts, self._parts

    @cached_property
    def list_sizes(self) -> np.ndarray:
        """The entries in each part of each list."""
        return np.fromiter(map(self.faiss.invlists.list_size, range(self.faiss.nlist)), np.int32).reshape(
            self.lists, -1
        )

    @_one_thread()
    def within(
        self, bits: np.ndarray, lists: np.ndarray, digits: np.ndarray, radius: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        """Scan one list for each row of `bits`: those parts of it that the same row of `digits` marks.

        Returns the entries nearer than `radius`: how many each row found, their distances and their ids; and how many
        were scanned.
        """
        sizes = self.list_sizes.take(lists, 0) * digits[:, : self._parts]
        parts = np.where(sizes, lists[:, None] * self._parts + np.arange(self._parts), -1)
        limits, distances, ids = self.faiss.range_search_preassigned(bits, radius, parts, None)
        return (limits[1:] - limits[:-1]).view(np.int64), distances, ids, int(sizes.sum())


class StoredIndex(ClassIndex):
    """An index's file, mapped into memory."""

    def __init__(self, path: Path, by_digit: bool) -> None:
        self._path = str(path)
        self._state = self._file_state()
        super().__init__(faiss.read_index_binary(str(path), faiss.IO_FLAG_MMAP | faiss.IO_FLAG_READ_ONLY), by_digit)

    def has_changed(self) -> bool:
        """Whether its file has been touched. A mapping would show what is written there, which no checksum has seen."""
        return self._file_state() != self._state

    def entries(self, new_rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Codes, ids and lists. `new_rows` has the number that each row gets, or -1 to leave its entries out."""
        from ridgeline.index.picking import pick_entries  # Only those who copy entries wait for numba.

        length = self.faiss.ntotal * (self.code_bytes + 8)  # FAISS ends the file with each list's codes and then ids.
        words = np.memmap(self._path, np.uint8, "r")[-length:].view(np.ndarray).view(np.int64)
        codes, ids, parts = pick_entries(words, self.list_sizes.ravel(), self.code_bytes // 8, new_rows, ROW_SHIFT)
        return codes.view(np.uint8), ids, parts // self._parts

    def _file_state(self) -> tuple[int, int, int] | None:
        try:
            found = os.stat(self._path)  # noqa: PTH116  # Every scan does this, and pathlib takes twice as long.
        except OSError:
            return None
        return found.st_ino, found.st_size, found.st_mtime_ns


class IndexDraft(ClassIndex):
    """An index that is built in memory. It is searched or written once it is whole."""

    def __init__(self, code_bytes: int, lists: int, by_digit: bool = False) -> None:
        bits = 8 * code_bytes
        super().__init__(
            faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(bits), bits, lists * (DIGITS if by_digit else 1)), by_digit
        )
        self.faiss.is_trained = True

    @_one_thread()
    def add(self, bits: np.ndarray, ids: np.ndarray, lists: np.ndarray) -> None:
        if self._parts > 1:
            lists = lists.ravel() * self._parts + digit_of(entry_field(ids, "finger"))
        self.faiss.add_core(len(bits), faiss.swig_ptr(bits), faiss.swig_ptr(ids), faiss.swig_ptr(lists))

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
            faiss.write_index_binary(self.faiss, buffered)
            del buffered  # which flushes it
            if failures:
                raise failures[0]
