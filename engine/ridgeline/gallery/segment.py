"""Reading one segment."""

import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ridgeline.errors import GalleryError
from ridgeline.gallery.files import checksum
from ridgeline.gallery.index import ClassIndex
from ridgeline.template import Template
from ridgeline_schemas.manifest import SegmentEntry
from ridgeline_schemas.patterns import PATTERNS, Pattern

RECORDS_FILE = "records.parquet"
TEMPLATES_FILE = "templates.arrow"
CHECKSUMS_FILE = "checksums.json"


def index_file(pattern: Pattern) -> str:
    return f"{pattern}.faiss"


def subject_key(subject: str) -> int:
    return int.from_bytes(hashlib.blake2b(subject.encode(), digest_size=8).digest())


class Segment:
    """Files are opened when first needed. Rows count from 0, deleted ones included."""

    def __init__(self, segments: Path, entry: SegmentEntry) -> None:
        self.entry = entry
        self.folder = segments / entry.name
        self._columns: dict[str, pa.Array] = {}
        self._indexes: dict[Pattern, ClassIndex] = {}

    def column(self, name: str) -> pa.Array:
        if name not in self._columns:
            self._columns[name] = self._read(RECORDS_FILE, name)
        return self._columns[name]

    def value(self, name: str, row: int) -> object:
        return self.column(name)[row].as_py()

    @cached_property
    def live(self) -> np.ndarray:
        live = np.ones(self.entry.rows, bool)
        if self.entry.deletions:
            live[self._read(self.entry.deletions, "row").to_numpy()] = False
        return live

    @cached_property
    def class_counts(self) -> np.ndarray:
        """Live prints filed under each of PATTERNS."""
        return np.bincount(self.column("filed_under").to_numpy()[self.live], minlength=len(PATTERNS))

    @cached_property
    def subject_keys(self) -> np.ndarray:
        return self.column("subject_key").to_numpy()

    @cached_property
    def tie_breakers(self) -> np.ndarray:
        """The first half of each print's id: an order that does not depend on where the print is stored."""
        ids = self.column("print_id")
        return np.frombuffer(ids.buffers()[1], ">u8", 2 * len(ids), 16 * ids.offset)[::2].astype(np.uint64)

    def rows_of(self, keys: np.ndarray) -> Iterable[int]:
        """The live rows whose subject has one of these distinct uint64 keys."""
        order, ordered = self._by_subject
        starts, ends = ordered.searchsorted(keys), ordered.searchsorted(keys, "right")
        return [row for i in np.flatnonzero(ends > starts) for row in order[starts[i] : ends[i]].tolist()]

    def template(self, row: int) -> Template:
        templates, crcs = self._templates
        stored = templates[row].as_py()
        if zlib.crc32(stored) != crcs[row].as_py():
            raise GalleryError(f"{self.folder / TEMPLATES_FILE} is damaged in row {row}")
        return Template.load(stored)

    def index(self, pattern: Pattern) -> ClassIndex:
        if pattern not in self._indexes:
            with self._reading(index_file(pattern)) as path:
                if checksum(path) != json.loads((self.folder / CHECKSUMS_FILE).read_bytes())[path.name]:
                    raise ValueError("its checksum is wrong")
                self._indexes[pattern] = ClassIndex(path)
        return self._indexes[pattern]

    @cached_property
    def _by_subject(self) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(self.live)
        order = rows[np.argsort(self.subject_keys[rows])]
        return order, self.subject_keys[order]

    @cached_property
    def _templates(self) -> list[pa.ChunkedArray]:
        with self._reading(TEMPLATES_FILE) as path, pa.memory_map(str(path)) as mapped:
            table = pa.ipc.open_file(mapped).read_all()
            table.validate(full=True)
            return table.columns

    def _read(self, file: str, column: str) -> pa.Array:
        with self._reading(file) as path, pq.ParquetFile(path, page_checksum_verification=True) as opened:
            return opened.read([column], use_threads=False)[column].combine_chunks()

    @contextmanager
    def _reading(self, file: str) -> Iterator[Path]:
        try:
            yield self.folder / file
        except (OSError, RuntimeError, ValueError, KeyError, pa.ArrowException) as error:
            raise GalleryError(f"{self.folder / file} is missing or damaged: {error}") from None
