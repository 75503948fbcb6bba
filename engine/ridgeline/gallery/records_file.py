"""A segment's records: one Arrow batch, mapped into memory, in which each column is verified when it is first used.

So a process that looks up a subject keeps nothing of its own for the segment, and reads only the subjects' keys.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from ridgeline.runtime.files import file_state
from ridgeline_schemas.gallery import RECORDS, SUBJECT_ORDER

_STORED = pa.schema([*RECORDS, *SUBJECT_ORDER])


def write_records(path: Path, records: pa.Table) -> dict[str, str]:
    """Returns the checksum of each column, as FILE/COLUMN."""
    order = _subject_order(records["subject_key"].to_numpy())
    with pa.ipc.new_file(path, _STORED) as file:
        file.write_batch(pa.record_batch([*map(pa.ChunkedArray.combine_chunks, records.columns), *order], _STORED))
    written = _mapped(path)
    return {f"{path.name}/{name}": _checksum(written[name]) for name in _STORED.names}


class RecordsFile:
    def __init__(self, path: Path, rows: int, checksums: Mapping[str, str]) -> None:
        self._path, self._rows, self._checksums, self._state = path, rows, checksums, file_state(path)
        self._batch: pa.RecordBatch | None = None

    def has_changed(self) -> bool:
        """Whether its file has been touched. A mapping would show what is written there, which no checksum has seen."""
        return file_state(self._path) != self._state

    def column(self, name: str) -> pa.Array:
        if self._batch is None:
            self._batch = _mapped(self._path)
        (column := self._batch[name]).validate()
        if (len(column), column.type) != (self._rows, _STORED.field(name).type):
            raise ValueError(f"its column {name} has another length or type")
        if _checksum(column) != self._checksums[f"{self._path.name}/{name}"]:
            raise ValueError(f"the checksum of its column {name} is wrong")
        return column


class RecordsOfFormat2(RecordsFile):
    """A Parquet file, whose columns are read into memory. There, each print is a capture of its own."""

    def column(self, name: str) -> pa.Array:
        if name in SUBJECT_ORDER.names:
            return _subject_order(self.column("subject_key").to_numpy())[SUBJECT_ORDER.get_field_index(name)]
        if name == "version":
            ids = np.frombuffer(self.column("print_id").buffers()[1], ">u8", 2 * self._rows)[::2]
            stated = self.column("dpi_from").to_numpy(zero_copy_only=False) == "stated"
            return pa.array(ids ^ (self.column("dpi").to_numpy() * stated).view(np.uint64))
        stored, kind = {"capture_id": "print_id", "stated_finger": "finger"}.get(name, name), RECORDS.field(name).type
        with pq.ParquetFile(self._path, page_checksum_verification=True, pre_buffer=False) as file:
            if file.metadata.num_rows != self._rows:
                raise ValueError(f"it has {file.metadata.num_rows} rows, not {self._rows}")
            if name in ("box", "hints", "encounter", "attributes"):
                return pa.nulls(self._rows, kind)
            return file.read([stored], use_threads=False)[stored].combine_chunks()


def _subject_order(keys: np.ndarray) -> list[pa.Array]:
    order = np.argsort(keys, kind="stable")
    return [pa.array(keys[order]), pa.array(order.astype(np.uint32))]


def _mapped(path: Path) -> pa.RecordBatch:
    with pa.memory_map(str(path)) as mapped:
        return pa.ipc.open_file(mapped, options=pa.ipc.IpcReadOptions(use_threads=False)).get_batch(0)


def _checksum(column: pa.Array) -> str:
    hashed = xxhash.xxh3_128(b"%d" % column.null_count)
    for buffer in filter(None, column.buffers()):
        hashed.update(buffer)
    return hashed.hexdigest()
