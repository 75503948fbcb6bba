"""Parquet shards: reading a run of rows, and writing new ones."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeline.errors import RidgelineError
from ridgeline.inputs.manifests import COLUMNS
from ridgeline.inputs.prints import PrintInput, from_row, printable
from ridgeline_schemas.shards import SHARD

GROUP_ROWS = 50
_WANTED = {*COLUMNS, "image", "named_from"} - {"path"}


@dataclass(frozen=True)
class ParquetRows:
    """Rows of a shard, which whoever iterates reads for itself, a few at a time."""

    path: Path
    rows: range
    dpi: float | None

    @classmethod
    def whole(cls, path: Path, dpi: float | None) -> "ParquetRows":
        try:
            with pq.ParquetFile(path) as file:
                names, count = [_plain(name) for name in file.schema_arrow.names], file.metadata.num_rows
        except (pa.ArrowException, OSError) as error:
            raise RidgelineError(f"{path} cannot be read as Parquet: {error}") from None
        for needed in ("image", "subject"):
            if needed not in names:
                raise RidgelineError(f"{path} has no '{needed}' column; its columns are {', '.join(names)}")
        return cls(path, range(count), dpi)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> "ParquetRows":
        return replace(self, rows=self.rows[part])

    def __iter__(self) -> Iterator[PrintInput]:
        with pq.ParquetFile(self.path, pre_buffer=False, buffer_size=1 << 20) as file:
            end = 0
            for group in range(file.num_row_groups):
                start, end = end, end + file.metadata.row_group(group).num_rows
                if wanted := range(max(start, self.rows.start), min(end, self.rows.stop)):
                    yield from self._read_group(file, group, start, wanted)

    def _read_group(self, file: pq.ParquetFile, group: int, start: int, wanted: range) -> Iterator[PrintInput]:
        columns = [name for name in file.schema_arrow.names if _plain(name) in _WANTED]
        try:
            for batch in file.iter_batches(GROUP_ROWS, [group], columns, use_threads=False):
                part = batch[max(wanted.start - start, 0) : wanted.stop - start]
                for number, row in enumerate(part.to_pylist(), max(start, wanted.start)):
                    yield self._print(number, {_plain(name): value for name, value in row.items()})
                start += len(batch)
                if start >= wanted.stop:
                    return
        except (pa.ArrowException, OSError) as error:
            for number in range(max(start, wanted.start), wanted.stop):
                yield PrintInput(self._source(number), b"", "", fault=f"the shard is damaged: {error}")

    def _print(self, number: int, row: dict) -> PrintInput:
        image = row["image"]["bytes"] if isinstance(row["image"], dict) and "bytes" in row["image"] else row["image"]
        if isinstance(image, bytes):
            return from_row(self._source(number), image, row, self.dpi)
        return replace(from_row(self._source(number), b"", row, self.dpi), fault="the image column holds no bytes")

    def _source(self, number: int) -> str:
        return f"{printable(self.path)}, row {number + 1}"


def write_shard(path: Path, prints: Iterable[PrintInput]) -> None:
    """The file appears whole or not at all."""
    prints, partial = iter(prints), path.with_name(f".{path.name}.partial")
    with pq.ParquetWriter(partial, SHARD, compression="none", use_dictionary=False) as writer:
        while group := list(itertools.islice(prints, GROUP_ROWS)):
            writer.write_table(pa.Table.from_pylist([vars(each) | {"image": each.read()} for each in group], SHARD))
    partial.replace(path)


def _plain(name: str) -> str:
    return name.strip().lower()
