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
        self._batches: list[tuple[int, np.ndarray, np.ndarray]] = []  # where its bytes begin, offsets and CRCs
        with pa.memory_map(str(path)) as mapped:
            self._content = memoryview(whole := mapped.read_buffer())
            for batch in read_batches(mapped, rows):
                _, offsets, data = batch["template"].buffers()
                first = data.address - whole.address
                self._batches.append((first, np.frombuffer(offsets, np.int64), batch["crc32"].to_numpy()))
                self._starts.append(self._starts[-1] + len(batch))

    def read(self, row: int) -> bytes | None:
        """A row's template, or None if it is damaged."""
        start, end, crc = self._find(row)
        stored = self._content[start:end].tobytes()
        return stored if stored and zlib.crc32(stored) == crc else None

    def fetch(self, rows: Iterable[int]) -> None:
        """Ask the disk for these together. Left to itself, it reads one at a time, each with its neighbours."""
        with self._path.open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size != len(self._content):  # Reading a mapping past its file's end is fatal.
                raise ValueError("its size has changed")
            if self._starts[-1] > FETCHED_WHOLE and hasattr(os, "posix_fadvise"):
                for start, end, _ in map(self._find, rows):
                    os.posix_fadvise(file.fileno(), start, end - start, os.POSIX_FADV_WILLNEED)

    def _find(self, row: int) -> tuple[int, int, int]:
        """Where in the file a row's template starts and ends, and its CRC."""
        number = bisect_right(self._starts, row) - 1
        (first, offsets, crcs), place = self._batches[number], row - self._starts[number]
        return first + offsets.item(place), first + offsets.item(place + 1), crcs.item(place)
