"""A segment's templates: Arrow batches of bytes and CRCs, mapped and read a row at a time."""

import os
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

FETCHED_WHOLE = 1000  # rows


def read_batches(file: pa.NativeFile, rows: int) -> Iterator[pa.RecordBatch]:
    opened, found = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False)), 0
    for batch in map(opened.get_batch, range(opened.num_record_batches)):
        batch.validate(full=True)
        found += len(batch)
        yield batch
    if found != rows:
        raise ValueError(f"it has {found} rows, not {rows}")


class TemplateFile:
    def __init__(self, path: Path, rows: int) -> None:
        self._path, self._starts = path, [0]
        self._batches: list[tuple[pa.Buffer, np.ndarray, np.ndarray]] = []  # bytes, offsets and CRCs
        with pa.memory_map(str(path)) as mapped:
            self._address, self._size = mapped.read_buffer(1).address, mapped.size()
            for batch in read_batches(mapped, rows):
                _, offsets, data = batch["template"].buffers()
                self._batches.append((data, np.frombuffer(offsets, np.int64), batch["crc32"].to_numpy()))
                self._starts.append(self._starts[-1] + len(batch))

    def read(self, row: int) -> bytes | None:
        """A row's template, or None if it is damaged."""
        mapped, crc = self._find(row)
        stored = mapped.to_pybytes()
        return stored if stored and zlib.crc32(stored) == crc else None

    def fetch(self, rows: Iterable[int]) -> None:
        """Ask the disk for these together. Left to itself, it reads one at a time, each with its neighbours."""
        with self._path.open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size != self._size:  # Reading a mapping past its file's end is fatal.
                raise ValueError("its size has changed")
            if self._starts[-1] > FETCHED_WHOLE and hasattr(os, "posix_fadvise"):
                for mapped, _ in map(self._find, rows):
                    os.posix_fadvise(file.fileno(), mapped.address - self._address, mapped.size, os.POSIX_FADV_WILLNEED)

    def _find(self, row: int) -> tuple[pa.Buffer, int]:
        number = bisect_right(self._starts, row) - 1
        (data, offsets, crcs), place = self._batches[number], row - self._starts[number]
        return data[offsets[place] : offsets[place + 1]], crcs[place]
