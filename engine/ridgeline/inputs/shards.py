"""Parquet shards: reading a run of rows, and writing new ones."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeline.errors import RidgelineError, UnreadableError
from ridgeline.inputs import provenance
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.datasets import ParquetFile
from ridgeline.inputs.labels import COLUMNS, Labeller
from ridgeline.runtime.parallel import batches
from ridgeline_schemas.shards import SHARD

GROUP_ROWS = 50
MANY_LABELS = 10_000
_IN_STRUCT = {"image": "bytes", "path": "path"}


@dataclass(frozen=True)
class ParquetRows:
    """Rows of a shard, which whoever iterates reads for itself, a few at a time."""

    file: ParquetFile
    rows: range
    labeller: Labeller
    columns: dict[str, str]  # for each of ours, the file's; a dot reaches into a struct
    constants: dict[str, str | None]  # the values of our other columns, from the file's partition
    class_names: dict[str, list[str]]  # for those of our columns that hold indexes into a list of names

    @classmethod
    def whole(cls, file: ParquetFile, labeller: Labeller) -> ParquetRows:
        try:
            with file.fragment.open() as source, pq.ParquetFile(source) as opened:
                schema, count = opened.schema_arrow, opened.metadata.num_rows
            names = schema.names + [key for key in file.partition if key.lower() not in map(str.lower, schema.names)]
            places = labeller.find_columns(names, (*COLUMNS, "image", "named_from"))
            classes = _class_names(schema)
        except (pa.ArrowException, OSError, ValueError, RidgelineError) as error:
            raise RidgelineError(f"{file.name} cannot be read as a Parquet shard: {error}") from None
        columns = {ours: names[place] for ours, place in places.items() if place < len(schema)}
        constants = {ours: file.partition[names[place]] for ours, place in places.items() if ours not in columns}
        if "image" in columns and pa.types.is_struct(kind := schema.types[places["image"]]):
            inner = {ours: f"{columns['image']}.{name}" for ours, name in _IN_STRUCT.items() if name in kind.names}
            columns = inner | {ours: theirs for ours, theirs in columns.items() if ours != "image"}
        if "image" not in columns or not (columns | constants).keys() & {"subject", "path"}:
            missing = "subject" if "image" in columns else "image"
            raise RidgelineError(
                f"{file.name} has no '{missing}' column; its columns are {', '.join(names)}, "
                f"and --column {missing}=NAME picks one"
            )
        labeller.require_subject_column(file.name, names, places)
        class_names = {ours: classes[theirs] for ours, theirs in columns.items() if theirs in classes}
        return cls(file, range(count), labeller, columns, constants, class_names)

    @property
    def has_subjects(self) -> bool:
        return "subject" in self.columns or "subject" in self.constants

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> ParquetRows:
        return replace(self, rows=self.rows[part])

    def without_images(self) -> ParquetRows:
        return replace(self, columns={ours: theirs for ours, theirs in self.columns.items() if ours != "image"})

    def __iter__(self) -> Iterator[Capture]:
        with (
            self.file.fragment.open() as source,
            pq.ParquetFile(source, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True) as file,
        ):
            end = 0
            for group in range(file.num_row_groups):
                start, end = end, end + file.metadata.row_group(group).num_rows
                if wanted := range(max(start, self.rows.start), min(end, self.rows.stop)):
                    yield from self._read_group(file, group, start, wanted)

    def _read_group(self, file: pq.ParquetFile, group: int, start: int, wanted: range) -> Iterator[Capture]:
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
                yield Capture(self._source(number), b"", "", fault=UnreadableError(f"the shard is damaged: {error}"))

    def _print(self, number: int, row: dict) -> Capture:
        row |= self.constants
        for column, names in self.class_names.items():
            if isinstance(index := row[column], int):  # Hugging Face writes -1 for no label.
                if index >= len(names):
                    fault = UnreadableError(f"its {column} is class {index}, but the file names only {len(names)}")
                    return Capture(self._source(number), b"", "", fault=fault)
                row[column] = names[index] if index >= 0 else None
        if isinstance(image := row.get("image"), bytes):
            return self.labeller.row(self._source(number), image, row)
        given = self.labeller.row(self._source(number), b"", row)
        return replace(given, fault=UnreadableError("the image column holds no bytes"))

    def _source(self, number: int) -> str:
        return f"{self.file.name}, row {number + 1}"


def _class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """The names of each Hugging Face ClassLabel column, whose cells are indexes into them."""
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    labels = {name: each for name, each in features.items() if isinstance(each, dict) and "names" in each}
    return {name: each["names"] for name, each in labels.items() if each.get("_type") == "ClassLabel"}


def write_shard(path: Path, captures: Iterable[Capture], keys: Sequence[str] = ()) -> None:
    """Write captures as a Parquet file, which appears whole or not at all. Attributes with these keys get columns."""
    if taken := sorted(set(keys) & {*SHARD.names, *COLUMNS}):
        raise RidgelineError(f"a shard cannot hold an attribute named {taken[0]!r}, which is one of its own columns")
    partial, schema = (
        path.with_name(f".{path.name}.partial"),
        pa.schema([*SHARD, *((key, pa.string()) for key in keys)]),
    )
    with pq.ParquetWriter(partial, schema, compression="none", use_dictionary=False, write_page_checksum=True) as file:
        for group in batches(captures, GROUP_ROWS):
            rows = [
                vars(each)
                | {key: each.attributes.get(key) for key in keys}
                | {"image": each.read(), provenance.COLUMN: provenance.describe(each)}
                for each in group
            ]
            file.write_table(pa.Table.from_pylist(rows, schema))
    partial.replace(path)
