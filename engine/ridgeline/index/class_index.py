"""The FAISS inverted index of one class in one segment.

A model has a million cells, and most are empty in any one index. So the FAISS index has a list only for each cell that
has entries, and a directory follows it in the same file: those cells, and where each one's list starts.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import faiss
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ridgeline.index.entries import entry_field, shift_rows

WORD = 8  # bytes, as in an entry's id
BUCKET_BITS = 8  # A cell is looked for among those that differ from it only in so many low bits.
_FOOTER = struct.Struct("<3Q")  # lists, bytes in a code, and where the FAISS index ends
_WRITE_BYTES = 4 << 20  # Written in such pieces, a file can be mapped in large pages.


class Entries(NamedTuple):
    bits: np.ndarray  # packed codes
    ids: np.ndarray
    cells: np.ndarray


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep FAISS to one thread, since Ridgeline scales by processes. The calling thread's own setting is put back."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


class ClassIndex:
    """An index, read where its bytes lie. A process holds only a few kilobytes of its own for it."""

    def __init__(self, content: np.ndarray, code_bytes: int, cells: np.ndarray, starts: np.ndarray) -> None:
        """`content` is the FAISS index, which ends with its lists: each one's codes, and then its ids."""
        self.code_bytes, self.cells, self.starts = code_bytes, cells, starts
        self.lists = content[len(content) - int(starts[-1]) * (code_bytes + WORD) :]
        self.buckets = cells.searchsorted(np.arange((cells[-1] >> BUCKET_BITS) + 2, dtype=np.uint32) << BUCKET_BITS)

    @classmethod
    def read(cls, content: np.ndarray) -> ClassIndex:
        lists, code_bytes, end = _FOOTER.unpack(content[-_FOOTER.size :].tobytes())
        directory = content[-_FOOTER.size - 4 * (2 * lists + 1) : -_FOOTER.size].view("<u4")
        return cls(content[:end], code_bytes, directory[:lists], directory[lists:])

    @classmethod
    def read_format_2(cls, content: np.ndarray, path: Path) -> ClassIndex:
        """These files have a list for every cell, and no directory."""
        index = faiss.read_index_binary(str(path), faiss.IO_FLAG_MMAP | faiss.IO_FLAG_READ_ONLY)
        sizes = np.fromiter(map(index.invlists.list_size, range(index.nlist)), np.uint32)
        return cls(content, index.code_size, *_directory(np.flatnonzero(sizes), sizes[sizes > 0]))

    def entries(self, new_rows: np.ndarray) -> Entries:
        """The entries of some rows. `new_rows` has the number that each row gets, or -1 to leave its entries out."""
        words, width, starts = self.lists.view(np.int64), self.code_bytes // WORD, self.starts.astype(np.int64)
        lists = np.arange(len(self.cells), dtype=np.int32).repeat(np.diff(starts))
        ids = words[(width * starts[1:])[lists] + np.arange(len(lists))]
        kept = np.flatnonzero(new_rows[entry_field(ids, "row")] >= 0)
        ids, lists = ids[kept], lists[kept]
        bits, rows = sliding_window_view(words, width)[starts[lists] + width * kept], entry_field(ids, "row")
        return Entries(bits.view(np.uint8), shift_rows(ids, new_rows[rows] - rows), self.cells[lists])


@one_thread()
def write_index(parts: list[Entries], file: BinaryIO) -> None:
    """Build an index of these entries, and write it. The list is emptied on the way, to free their memory."""
    cells, sizes = np.unique_counts(np.concatenate([each.cells for each in parts]))
    code_bytes = parts[0].bits.shape[1]
    index = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(8 * code_bytes), 8 * code_bytes, len(cells))
    index.is_trained = True
    while parts:
        bits, ids, own = parts.pop(0)
        lists = cells.searchsorted(own)
        index.add_core(len(bits), faiss.swig_ptr(bits), faiss.swig_ptr(ids), faiss.swig_ptr(lists))
    _write_faiss(index, file)
    end = file.tell()
    directory = np.concatenate(_directory(cells, sizes)).tobytes()
    file.write(bytes(-end % WORD) + directory + _FOOTER.pack(len(cells), code_bytes, end))


def _directory(cells: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cells, starts = cells.astype("<u4"), np.cumulative_sum(sizes, dtype="<u4", include_initial=True)
    cells.flags.writeable = starts.flags.writeable = False  # as those in a file are, so that kernels compile once
    return cells, starts


def _write_faiss(index: faiss.IndexBinaryIVF, file: BinaryIO) -> None:
    """Write through Python, because FAISS's own file writer does not report a full disk."""
    failures: list[OSError] = []

    def put(data: bytes) -> int:
        try:
            return len(data) if failures else file.write(data)
        except OSError as error:  # It cannot be raised through FAISS.
            failures.append(error)
            return len(data)

    callback = faiss.PyCallbackIOWriter(put, _WRITE_BYTES)
    buffered = faiss.BufferedIOWriter(callback, _WRITE_BYTES)
    faiss.write_index_binary(index, buffered)
    del buffered  # which flushes it
    if failures:
        raise failures[0]
