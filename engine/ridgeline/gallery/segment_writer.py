"""Writing one segment's files, a little at a time. It counts for nothing until a commit names it."""

import json
import uuid
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeline.gallery import segment
from ridgeline.index.class_index import IndexDraft
from ridgeline.runtime.files import checksum, flush
from ridgeline_schemas.catalogue import SegmentEntry
from ridgeline_schemas.gallery import IMAGES, RECORDS, TEMPLATES
from ridgeline_schemas.patterns import Pattern

IMAGES_A_GROUP = 16
IMAGES_A_FILE = 1000  # so that purging one image rewrites only so many
RECORDS_A_GROUP = 50_000
TEMPLATES_A_BATCH = 1000


@dataclass(frozen=True)
class FinishedSegment:
    """A finished segment in a workspace."""

    folder: Path
    rows: int
    by_digit: bool

    @property
    def entry(self) -> SegmentEntry:
        return SegmentEntry(self.folder.name, self.rows, by_digit=self.by_digit)


class SegmentWriter:
    def __init__(self, workspace: Path) -> None:
        self._folder = workspace / uuid.uuid4().hex
        self._folder.mkdir()
        records = pq.ParquetWriter(self._folder / segment.RECORDS_FILE, RECORDS, write_page_checksum=True)
        self.records = _Batched(records, RECORDS_A_GROUP)
        self.templates = _Batched(pa.ipc.new_file(self._folder / segment.TEMPLATES_FILE, TEMPLATES), TEMPLATES_A_BATCH)
        self._images: _ImageFile | None = None
        self._linked: dict[str, str] = {}

    def add_image(self, identity: bytes, image: bytes) -> tuple[str, int]:
        """Store an image, and return its file and row."""
        if not self._images or self._images.rows == IMAGES_A_FILE:
            self._close_images()
            self._images = _ImageFile(self._folder / f"images-{uuid.uuid4().hex}.parquet")
        self._images.add(identity, image)
        return self._images.name, self._images.rows - 1

    def link_images(self, path: Path, its_checksum: str) -> None:
        """Take over a whole file of images, without copying it."""
        (self._folder / path.name).hardlink_to(path)
        self._linked[path.name] = its_checksum

    def add_index(self, pattern: Pattern, index: IndexDraft) -> None:
        index.write(self._folder / segment.index_file(pattern))

    def finish(self, by_digit: bool = False) -> FinishedSegment:
        self.records.close()
        self.templates.close()
        self._close_images()
        new = [path for path in self._folder.iterdir() if path.name not in self._linked]
        sums = self._folder / segment.CHECKSUMS_FILE
        sums.write_text(json.dumps(self._linked | {path.name: checksum(path) for path in new}), encoding="utf-8")
        flush(*new, sums, self._folder)
        return FinishedSegment(self._folder, self.records.rows, by_digit)

    def _close_images(self) -> None:
        if self._images:
            self._images.close()


class _ImageFile:
    def __init__(self, path: Path) -> None:
        plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
        self._writer = pq.ParquetWriter(path, IMAGES, write_page_checksum=True, **plain)
        self._waiting: list[tuple[bytes, bytes]] = []
        self.name, self.rows = path.name, 0

    def add(self, identity: bytes, image: bytes) -> None:
        self._waiting.append((identity, image))
        self.rows += 1
        if len(self._waiting) == IMAGES_A_GROUP:
            self._write()

    def close(self) -> None:
        if self._waiting:
            self._write()
        self._writer.close()

    def _write(self) -> None:
        self._writer.write_table(pa.table(list(zip(*self._waiting, strict=True)), schema=IMAGES))
        self._waiting.clear()


class _Batched:
    """Gathers small tables until they have `least` rows."""

    def __init__(self, writer: pq.ParquetWriter | pa.ipc.RecordBatchFileWriter, least: int) -> None:
        self._writer, self._least = writer, least
        self._waiting: list[pa.Table] = []
        self.rows = self._written = 0

    def add(self, table: pa.Table) -> None:
        self._waiting.append(table)
        self.rows += len(table)
        if self.rows - self._written >= self._least:
            self._write()

    def close(self) -> None:
        self._write()
        self._writer.close()

    def _write(self) -> None:
        if self.rows > self._written:
            self._writer.write_table(pa.concat_tables(self._waiting).combine_chunks())
        self._waiting, self._written = [], self.rows
