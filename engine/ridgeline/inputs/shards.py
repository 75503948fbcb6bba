"""Parquet shards: reading a run of rows, and writing new ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeline.errors import RidgelineError, UnreadableError
from ridgeline.inputs.labels import COLUMNS, Labeller
from ridgeline.inputs.prints import PrintInput
from ridgeline.inputs.values import printable
from ridgeline.spreading import batches
from ridgeline_schemas.shards import SHARD

GROUP_ROWS = 50
MANY_LABELS = 10_000
_IN_STRUCT = {"image": "bytes", "path": "path"}


@dataclass(frozen=True)
class ParquetRows:
    """Rows of a shard, which whoever iterates reads for itself, a few at a time."""

    path: Path
    rows: range
    labeller: Labeller
    columns: dict[str, str]  # for each of ours, the file's; a dot reaches into a struct

    @classmethod
    def whole(cls, path: Path, labeller: Labeller) -> "ParquetRows":
        try:
            with pq.ParquetFile(path) as file:
                schema, count = file.schema_arrow, file.metadata.num_rows
            places = labeller.find_columns(schema.names, (*COLUMNS, "image", "named_from"))
        except (pa.ArrowException, OSError, RidgelineError) as error:
            raise RidgelineError(f"{path} cannot be read as a Parquet shard: {error}") from None
        columns = {ours: schema.names[place] for ours, place in places.items()}
        if "image" in places and pa.types.is_struct(kind := schema.types[places["image"]]):
            inner = {ours: f"{columns['image']}.{name}" for ours, name in _IN_STRUCT.items() if name in kind.names}
            columns = inner | {ours: theirs for ours, theirs in columns.items() if ours != "image"}
        if "image" not in columns or not columns.keys() & {"subject", "path"}:
            missing = "subject" if "image" in columns else "image"
            raise RidgelineError(
                f"{path} has no '{missing}' column; its columns are {', '.join(schema.names)}, "
                f"and --column {missing}=NAME picks one"
            )
        return cls(path, range(count), labeller, columns)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> "ParquetRows":
        return replace(self, rows=self.rows[part])

    def without_images(self) -> "ParquetRows":
        return replace(self, columns={ours: theirs for ours, theirs in self.columns.items() if ours != "image"})

    def __iter__(self) -> Iterator[PrintInput]:
        with pq.ParquetFile(self.path, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True) as file:
            end = 0
            for group in range(file.num_row_groups):
                start, end = end, end + file.metadata.row_group(group).num_rows
                if wanted := range(max(start, self.rows.start), min(end, self.rows.stop)):
                    yield from self._read_group(file, group, start, wanted)

    def _read_group(self, file: pq.ParquetFile, group: int, start: int, wanted: range) -> Iterator[PrintInput]:
        size = GROUP_ROWS if "image" in self.columns else MANY_LABELS
        try:
            for batch in file.iter_batches(size, [group], list(set(self.columns.values())), use_threads=False):
                part = pa.table(batch[max(wanted.start - start, 0) : wanted.stop - start]).flatten()
                for number, row in enumerate(part.to_pylist(), max(start, wanted.start)):
                    yield self._print(number, {ours: row[theirs] for ours, theirs in self.columns.items()})
                start += len(batch)
                if start >= wanted.stop:
                    return
        except (pa.ArrowException, OSError, UnicodeError) as error:
            for number in range(max(start, wanted.start), wanted.stop):
                yield PrintInput(self._source(number), b"", "", fault=UnreadableError(f"the shard is damaged: {error}"))

    def _print(self, number: int, row: dict) -> PrintInput:
        if isinstance(image := row.get("image"), bytes):
            return self.labeller.row(self._source(number), image, row)
        given = self.labeller.row(self._source(number), b"", row)
        return replace(given, fault=UnreadableError("the image column holds no bytes"))

    def _source(self, number: int) -> str:
        return f"{printable(self.path)}, row {number + 1}"


def write_shard(path: Path, prints: Iterable[PrintInput]) -> None:
    """The file appears whole or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    with pq.ParquetWriter(partial, SHARD, compression="none", use_dictionary=False, write_page_checksum=True) as writer:
        for group in batches(prints, GROUP_ROWS):
            writer.write_table(pa.Table.from_pylist([vars(each) | {"image": each.read()} for each in group], SHARD))
    partial.replace(path)
