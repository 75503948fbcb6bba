"""Reading one segment."""

import copy
import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ridgeline.errors import GalleryError
from ridgeline.gallery.template_file import TemplateFile, read_batches
from ridgeline.index.class_index import ClassIndex, IndexDraft, StoredIndex
from ridgeline.index.filing import DIGITS
from ridgeline.runtime.files import checksum, mapped_checksum
from ridgeline_schemas.catalogue import SegmentEntry
from ridgeline_schemas.gallery import RECORDS
from ridgeline_schemas.patterns import PATTERNS, Pattern

RECORDS_FILE = "records.parquet"
TEMPLATES_FILE = "templates.arrow"
CHECKSUMS_FILE = "checksums.json"
EXTRACTS_KEPT = 4


def index_file(pattern: Pattern) -> str:
    return f"{pattern}.faiss"


def subject_key(subject: str) -> int:
    return int.from_bytes(hashlib.blake2b(subject.encode(errors="surrogatepass"), digest_size=8).digest())


class Segment:
    """An immutable run of prints. Its files are opened when first needed. Rows count from 0, deleted ones included."""

    def __init__(self, parent: Path, entry: SegmentEntry) -> None:
        self.entry = entry
        self.folder = parent / entry.name
        self._columns: dict[str, pa.Array] = {}
        self._indexes: dict[Pattern, StoredIndex] = {}
        self._extracts: dict[bytes, ClassIndex] = {}

    def as_of(self, entry: SegmentEntry) -> "Segment":
        """The same segment under another catalogue. What has been read of it is kept."""
        if entry == self.entry:
            return self
        later = copy.copy(self)
        later.entry = entry
        for name in ("live", "class_counts"):
            vars(later).pop(name, None)
        return later

    def column(self, name: str) -> pa.Array:
        if name not in self._columns:
            self._columns[name] = self.records(name)[name].combine_chunks()
        return self._columns[name]

    def value(self, name: str, row: int) -> Any:
        return self.column(name)[row].as_py()

    def values(self, name: str, rows: list[int]) -> list[Any]:
        column = self.column(name) if rows else ()
        return [column[row].as_py() for row in rows]

    def records(self, *columns: str) -> pa.Table:
        """Read the named columns, or all, from the disk."""
        with self._parquet(RECORDS_FILE) as file:
            if file.metadata.num_rows != self.entry.rows:
                raise ValueError(f"it has {file.metadata.num_rows} rows, not {self.entry.rows}")
            stored = file.read(columns or None, use_threads=False)  # It passes over columns that the file lacks.
        if stored.num_columns == len(names := columns or RECORDS.names):
            return stored
        held = stored.column_names
        return pa.table({name: stored[name] if name in held else self._in_format_2(name) for name in names})

    @cached_property
    def live(self) -> np.ndarray:
        live = np.ones(self.entry.rows, bool)
        if self.entry.deletions:
            with self._parquet(self.entry.deletions) as file:
                live[file.read()["row"].to_numpy()] = False
        return live

    @cached_property
    def class_counts(self) -> np.ndarray:
        """Live prints filed under each of PATTERNS."""
        return np.bincount(self.column("filed_under").to_numpy()[self.live], minlength=len(PATTERNS))

    @cached_property
    def patterns(self) -> list[Pattern]:
        """The classes that have an index."""
        return [PATTERNS[each] for each in np.flatnonzero(np.bincount(self.column("filed_under").to_numpy()))]

    @cached_property
    def list_sizes(self) -> np.ndarray:
        """Entries in each part of each list, (lists, DIGITS), over all classes, deleted prints' included."""
        sizes = reduce(np.add, (self.index(pattern).list_sizes for pattern in self.patterns))
        return np.pad(sizes, ((0, 0), (0, DIGITS - sizes.shape[1])))

    @cached_property
    def subject_keys(self) -> np.ndarray:
        return self.column("subject_key").to_numpy()

    @cached_property
    def fingers(self) -> np.ndarray:
        return self.column("finger").to_numpy()

    @cached_property
    def anchor_counts(self) -> np.ndarray:
        return self.column("anchors").to_numpy()

    @cached_property
    def tie_breakers(self) -> np.ndarray:
        """The first half of each print's id: an order that does not depend on where the print is stored."""
        ids = self.column("print_id")
        return np.frombuffer(ids.buffers()[1], ">u8", 2 * len(ids), 16 * ids.offset)[::2]

    def rows_of(self, keys: np.ndarray) -> list[int]:
        """The live rows whose subject has one of these distinct uint64 keys."""
        order, ordered = self._by_subject
        starts, ends = ordered.searchsorted(keys), ordered.searchsorted(keys, "right")
        rows = (row for i in (ends > starts).nonzero()[0] for row in order[starts[i] : ends[i]].tolist())
        return sorted(row for row in rows if self.live[row])

    def template(self, row: int) -> bytes:
        if stored := self._templates.read(row):
            return stored
        raise GalleryError(f"{self.folder / TEMPLATES_FILE} is damaged in row {row}")

    def fetch_templates(self, rows: list[int]) -> None:
        with self._reading(TEMPLATES_FILE):
            self._templates.fetch(rows)

    def template_batches(self) -> Iterator[pa.RecordBatch]:
        """Every row with its CRC, read a batch at a time."""
        with self._reading(TEMPLATES_FILE) as path, pa.OSFile(str(path)) as file:
            yield from read_batches(file, self.entry.rows)

    def image(self, row: int) -> bytes | None:
        """A print's capture as it was received. Filler has none."""
        name, place = self.value("image_file", row), self.value("image_row", row)
        if name is None:
            return None
        with self._parquet(name) as file:
            size = file.metadata.row_group(0).num_rows
            found = file.read_row_group(place // size, use_threads=False)
            if found.column(0)[place % size].as_py() != self.value("capture_id", row):
                raise ValueError("it holds another print's image")
            return found["image"][place % size].as_py()

    def index(self, pattern: Pattern) -> StoredIndex:
        if pattern not in self._indexes or self._indexes[pattern].has_changed():
            self._indexes[pattern] = self.open_index(pattern)
        return self._indexes[pattern]

    def open_index(self, pattern: Pattern) -> StoredIndex:
        self.verify(index_file(pattern), mapped_checksum)
        with self._reading(index_file(pattern)) as path:
            return StoredIndex(path, self.entry.by_digit)

    def extract_of_index(self, rows: np.ndarray) -> ClassIndex:
        """An index in memory of only these rows, of all classes. The last few are kept."""
        if not (extract := self._extracts.pop(key := rows.tobytes(), None)):
            indexes, new_rows = list(map(self.index, self.patterns)), np.full(self.entry.rows, -1)
            extract, new_rows[rows] = IndexDraft(indexes[0].code_bytes, indexes[0].lists), rows
            for index in indexes:
                extract.add(*index.entries(new_rows))
        self._extracts = dict(list(self._extracts.items())[1 - EXTRACTS_KEPT :]) | {key: extract}
        return extract

    def checksums(self) -> dict[str, str]:
        with self._reading(CHECKSUMS_FILE) as path:
            return dict(json.loads(path.read_bytes()))

    def verify(self, file: str, measure: Callable[[Path], str] = checksum) -> None:
        expected = self.checksums().get(file, "")
        with self._reading(file) as path:
            if measure(path) != expected:
                raise ValueError("its checksum is wrong")

    def _in_format_2(self, name: str) -> pa.Array:
        """A column that segments of format 2 lack. There, each print is a capture of its own."""
        if name == "version":
            import pyarrow.compute as pc

            stated = pc.equal(self.column("dpi_from"), "stated").to_numpy(zero_copy_only=False)
            return pa.array(self.tie_breakers ^ (self.column("dpi").to_numpy() * stated).view(np.uint64))
        same = {"capture_id": "print_id", "stated_finger": "finger"}.get(name)
        return self.column(same) if same else pa.nulls(self.entry.rows, RECORDS.field(name).type)

    @cached_property
    def _by_subject(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.subject_keys).astype(np.uint32)
        return order, self.subject_keys[order]

    @cached_property
    def _templates(self) -> TemplateFile:
        with self._reading(TEMPLATES_FILE) as path:
            return TemplateFile(path, self.entry.rows)

    @contextmanager
    def _parquet(self, file: str) -> Iterator[pq.ParquetFile]:
        with (
            self._reading(file) as path,
            pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False) as opened,
        ):
            yield opened

    @contextmanager
    def _reading(self, file: str) -> Iterator[Path]:
        try:
            yield self.folder / file
        except (OSError, RuntimeError, ValueError, TypeError, LookupError, pa.ArrowException) as error:
            raise GalleryError(f"{self.folder / file} is missing or damaged: {error}") from None
