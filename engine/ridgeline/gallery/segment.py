"""Reading one segment."""

import copy
import hashlib
import io
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ridgeline.errors import GalleryError
from ridgeline.gallery.records_file import RecordsFile, RecordsOfFormat2
from ridgeline.gallery.template_file import TemplateFile, read_batches
from ridgeline.index.class_index import ClassIndex, write_index
from ridgeline.index.filing import NO_CLASS, OTHER
from ridgeline.runtime.files import FileState, checksum, file_state, mapped_checksum
from ridgeline_schemas.catalogue import SegmentEntry
from ridgeline_schemas.gallery import DORMANT, RECORDS
from ridgeline_schemas.patterns import PATTERNS, Pattern

RECORDS_FILE = "records.arrow"
TEMPLATES_FILE = "templates.arrow"
CHECKSUMS_FILE = "checksums.json"
EXTRACTS_KEPT = 4


def index_file(pattern: Pattern) -> str:
    return f"{pattern}.faiss"


def subject_key(subject: str) -> int:
    return int.from_bytes(hashlib.blake2b(subject.encode(errors="surrogatepass"), digest_size=8).digest())


def keys_of(subjects: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(subject_key, subjects), np.uint64)


class Segment:
    """An immutable run of prints. Its files are opened when first needed. Rows count from 0, deleted ones included."""

    def __init__(self, parent: Path, entry: SegmentEntry) -> None:
        self.entry = entry
        self.folder = parent / entry.name
        self.records_file = "records.parquet" if entry.format == 2 else RECORDS_FILE
        self._columns: dict[str, pa.Array] = {}
        self._indexes: dict[Pattern, tuple[str, FileState, ClassIndex]] = {}
        self._extracts: dict[bytes, ClassIndex] = {}

    def as_of(self, entry: SegmentEntry) -> Segment:
        """The same segment under another catalogue. What has been read of it is kept."""
        if entry == self.entry:
            return self
        later = copy.copy(self)
        later.entry = entry
        for name in ("deleted", "live", "searched"):
            vars(later).pop(name, None)
        return later

    def has_changed(self) -> bool:
        """Whether its records have been touched since they were verified."""
        return bool(self._columns) and self._records.has_changed()

    def column(self, name: str) -> pa.Array:
        if name not in self._columns:
            with self._reading(self.records_file):
                self._columns[name] = self._records.column(name)
        return self._columns[name]

    def value(self, name: str, row: int) -> Any:
        return self.column(name)[row].as_py()

    def records(self) -> pa.Table:
        return pa.table(list(map(self.column, RECORDS.names)), schema=RECORDS)

    @cached_property
    def deleted(self) -> np.ndarray:
        """The rows that no longer count."""
        if not self.entry.deletions:
            return np.empty(0, np.uint32)
        with self._parquet(self.entry.deletions) as file:
            return file.read(use_threads=False)["row"].to_numpy()

    @cached_property
    def live(self) -> np.ndarray:
        live = np.ones(self.entry.rows, bool)
        live[self.deleted] = False
        return live

    @cached_property
    def searched(self) -> np.ndarray:
        """The rows that are live, and not dormant."""
        return self.live & (self.filed_under < DORMANT)

    @cached_property
    def filed_under(self) -> np.ndarray:
        return self.column("filed_under").to_numpy()

    @cached_property
    def patterns(self) -> list[Pattern]:
        """The classes that have an index."""
        return [pattern for number, pattern in enumerate(PATTERNS) if number in self.filed_under]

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
    def bare_rows(self) -> np.ndarray:
        """Those of the indexed prints that came as minutiae templates, deleted or not."""
        if self.entry.format == 2 or not len(rows := np.flatnonzero(self.filed_under == OTHER)):
            return np.empty(0, int)
        chances = self.column("probabilities").values.to_numpy().reshape(-1, len(PATTERNS))[rows]
        return rows[(chances == NO_CLASS.astype(np.float32)).all(1)]

    @cached_property
    def versions(self) -> np.ndarray:
        return self.column("version").to_numpy()

    @cached_property
    def tie_breakers(self) -> np.ndarray:
        """The first half of each print's id: an order that does not depend on where the print is stored."""
        ids = self.column("print_id")
        return np.frombuffer(ids.buffers()[1], ">u8", 2 * len(ids), 16 * ids.offset)[::2]

    def rows_of(self, keys: np.ndarray) -> list[int]:
        """The live rows whose subject has one of these distinct uint64 keys."""
        ordered, order = self._subject_order
        starts, ends = ordered.searchsorted(keys), ordered.searchsorted(keys, "right")
        rows = [row for i in (ends > starts).nonzero()[0] for row in order[starts[i] : ends[i]].tolist()]
        if rows and self.entry.deletions:
            gone = self.deleted.take(self.deleted.searchsorted(np.array(rows, np.uint32)), mode="clip")
            return sorted(set(rows).difference(gone.tolist()))
        return sorted(rows)

    def keys_from(self, first: int, count: int) -> np.ndarray:
        """So many distinct keys of its subjects, from this one up. Deleted subjects' are among them."""
        ordered, rows = self._subject_order[0], count
        start = ordered.searchsorted(np.uint64(first))
        while len(keys := np.unique(ordered[start : start + rows])) < count and start + rows < len(ordered):
            rows *= 4
        return keys[:count]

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
        [found] = self.images([row]) if self.value("image_file", row) else [None]
        return found

    def images(self, rows: Iterable[int]) -> Iterator[bytes]:
        """The captures of rows that have one. Neighbours are read together."""
        for name, in_file in groupby(rows, lambda row: self.value("image_file", row)):
            with self._parquet(name) as file:
                size, number = file.metadata.row_group(0).num_rows, -1
                for row in in_file:
                    wanted, place = divmod(self.value("image_row", row), size)
                    if wanted != number:
                        group, number = file.read_row_group(wanted, use_threads=False), wanted
                    if group.column(0)[place].as_py() != self.value("capture_id", row):
                        raise ValueError("it holds another print's image")
                    yield group["image"][place].as_py()

    def index(self, pattern: Pattern) -> ClassIndex:
        """One class's index. It is verified when it is first opened, and again whenever its file has been touched."""
        held = self._indexes.get(pattern)
        if not held or file_state(held[0]) != held[1]:
            path = str(self.folder / index_file(pattern))
            held = self._indexes[pattern] = path, file_state(path), self.open_index(pattern)
        return held[2]

    def open_index(self, pattern: Pattern) -> ClassIndex:
        self.verify(index_file(pattern), mapped_checksum)
        with self._reading(index_file(pattern)) as path, pa.memory_map(str(path)) as mapped:
            content = np.frombuffer(mapped.read_buffer(), np.uint8)
            return ClassIndex.read_format_2(content, path) if self.entry.format == 2 else ClassIndex.read(content)

    def extract_of_index(self, rows: np.ndarray) -> ClassIndex:
        """An index in memory of only these rows, of all classes. The last few are kept."""
        if not (extract := self._extracts.pop(key := rows.tobytes(), None)):
            new_rows = np.full(self.entry.rows, -1)
            new_rows[rows] = rows
            write_index([self.index(each).entries(new_rows) for each in self.patterns], file := io.BytesIO())
            extract = ClassIndex.read(np.frombuffer(file.getvalue(), np.uint8))
        self._extracts = dict(list(self._extracts.items())[1 - EXTRACTS_KEPT :]) | {key: extract}
        return extract

    def link_into(self, folder: Path) -> None:
        """Make a folder of hard links to its files. Those of other catalogues' deletions may be swept at any moment."""
        folder.mkdir()
        for path in self.folder.iterdir():
            if not path.name.startswith("deleted-") or path.name == self.entry.deletions:
                (folder / path.name).hardlink_to(path)

    def checksums(self) -> dict[str, str]:
        with self._reading(CHECKSUMS_FILE) as path:
            return dict(json.loads(path.read_bytes()))

    def verify(self, file: str, measure: Callable[[Path], str] = checksum) -> None:
        expected = self.checksums().get(file, "")
        with self._reading(file) as path:
            if measure(path) != expected:
                raise ValueError("its checksum is wrong")

    @cached_property
    def _subject_order(self) -> tuple[np.ndarray, np.ndarray]:
        return self.column("ordered_key").to_numpy(), self.column("row_of_key").to_numpy()

    @cached_property
    def _records(self) -> RecordsFile:
        kind = RecordsOfFormat2 if self.entry.format == 2 else RecordsFile
        return kind(self.folder / self.records_file, self.entry.rows, self.checksums())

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
