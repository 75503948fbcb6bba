"""Writing one segment's files, a little at a time. It counts for nothing until a commit names it."""

import json
import uuid
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeline.gallery import segment
from ridgeline.gallery.records_file import write_records
from ridgeline.index.class_index import Entries, write_index
from ridgeline.runtime.files import checksum, flush
from ridgeline_schemas.catalogue import FORMAT, SegmentEntry
from ridgeline_schemas.gallery import IMAGES, RECORDS, TEMPLATES
from ridgeline_schemas.patterns import Pattern

IMAGES_A_GROUP = 16
IMAGES_A_FILE = 1000  # so that purging one image rewrites only so many
TEMPLATES_A_BATCH = 1000


@dataclass(frozen=True)
class FinishedSegment:
    """A finished segment in a workspace."""

    folder: Path
    rows: int

    @property
    def entry(self) -> SegmentEntry:
        return SegmentEntry(self.folder.name, self.rows, format=FORMAT)

    def open(self) -> segment.Segment:
        return segment.Segment(self.folder.parent, self.entry)


class SegmentWriter:
    def __init__(self, workspace: Path) -> None:
        self._folder = workspace / uuid.uuid4().hex
        self._folder.mkdir()
        self.rows, self._records, self._templates = 0, [RECORDS.empty_table()], list[pa.Table]()
        self._template_file = pa.ipc.new_file(self._folder / segment.TEMPLATES_FILE, TEMPLATES)
        self._images: _ImageFile | None = None
        self._linked: dict[str, str] = {}

    def add_records(self, records: pa.Table) -> None:
        self._records.append(records)
        self.rows += len(records)

    def add_templates(self, templates: pa.Table) -> None:
        self._templates.append(templates)
        if sum(map(len, self._templates)) >= TEMPLATES_A_BATCH:
            self._write_templates()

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

    def add_index(self, pattern: Pattern, parts: list[Entries]) -> None:
        with (self._folder / segment.index_file(pattern)).open("wb") as file:
            write_index(parts, file)

    def finish(self) -> FinishedSegment:
        of_columns = write_records(self._folder / segment.RECORDS_FILE, pa.concat_tables(self._records))
        self._write_templates()
        self._template_file.close()
        self._close_images()
        new = [path for path in self._folder.iterdir() if path.name not in self._linked]
        sums, of_files = self._folder / segment.CHECKSUMS_FILE, {path.name: checksum(path) for path in new}
        sums.write_text(json.dumps(self._linked | of_files | of_columns), encoding="utf-8")
        flush(*new, sums, self._folder)
        return FinishedSegment(self._folder, self.rows)

    def _write_templates(self) -> None:
        if any(map(len, self._templates)):
            self._template_file.write_table(pa.concat_tables(self._templates).combine_chunks())
        self._templates.clear()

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
