"""Writing one segment. It counts for nothing until a commit names it."""

import hashlib
import json
import uuid
import zlib
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ridgeline.gallery import segment
from ridgeline.gallery.files import checksum, flush
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.index import entry_ids, write_index
from ridgeline.inputs.prints import PrintInput
from ridgeline.pipeline import Features, Pipeline
from ridgeline.search.routing import filed_under
from ridgeline_schemas.gallery import IMAGES, RECORDS, TEMPLATES
from ridgeline_schemas.manifest import SegmentEntry
from ridgeline_schemas.patterns import PATTERNS

IMAGES_A_GROUP = 16


def print_id(subject: str, finger: int, image: bytes) -> bytes:
    return hashlib.sha256(json.dumps([subject, finger]).encode() + image).digest()[:16]


class Draft:
    """Images go to disk as they come, so memory holds only the templates."""

    def __init__(self, folder: GalleryFolder, pipeline: Pipeline) -> None:
        name = uuid.uuid4().hex
        self._pipeline = pipeline
        self._folder, self._images_path = folder.segments / name, folder.images / f"{name}.parquet"
        self._images: pq.ParquetWriter | None = None
        self._waiting: list[dict[str, bytes]] = []
        self._records: list[dict[str, Any]] = []
        self._templates: list[bytes] = []
        self._entries: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {}

    def add(self, identity: bytes, given: PrintInput, features: Features) -> None:
        row, template, filed = len(self._records), features.template, filed_under(features.probabilities)
        self._records.append(
            vars(features)
            | {
                "print_id": identity,
                "subject": given.subject,
                "subject_key": segment.subject_key(given.subject),
                "named_from": given.named_from,
                "filed_under": filed,
                "anchors": len(template.anchors),
                "image_file": self._images_path.name,
                "image_row": row,
                "enrolled_at": datetime.now(UTC).replace(microsecond=0),
                "template": None,
            }
        )
        self._templates.append(template.stored)
        entries = self._pipeline.bits(template), entry_ids(row, features.finger, template.anchors)
        self._entries.setdefault(filed, []).append(entries)
        self._waiting.append({"print_id": identity, "image": given.read()})
        if len(self._waiting) == IMAGES_A_GROUP:
            self._write_images()

    def finish(self) -> SegmentEntry | None:
        if not self._records:
            return None
        self._write_images().close()
        self._folder.mkdir()
        records = pa.Table.from_pylist(self._records, RECORDS)
        pq.write_table(records, self._folder / segment.RECORDS_FILE, write_page_checksum=True)
        with pa.ipc.new_file(self._folder / segment.TEMPLATES_FILE, TEMPLATES) as writer:
            writer.write_table(pa.table([self._templates, list(map(zlib.crc32, self._templates))], schema=TEMPLATES))
        for filed, entries in self._entries.items():
            bits, ids = map(np.concatenate, zip(*entries, strict=True))
            write_index(self._folder / segment.index_file(PATTERNS[filed]), bits, ids, self._pipeline.centroids)
        sums = {path.name: checksum(path) for path in (*self._folder.iterdir(), self._images_path)}
        (self._folder / segment.CHECKSUMS_FILE).write_text(json.dumps(sums), encoding="utf-8")
        flush(*self._folder.iterdir(), self._folder, self._folder.parent, self._images_path, self._images_path.parent)
        return SegmentEntry(self._folder.name, len(self._records))

    def _write_images(self) -> pq.ParquetWriter:
        self._images = self._images or pq.ParquetWriter(
            self._images_path,
            IMAGES,
            compression="none",
            use_dictionary=False,
            write_statistics=False,
            write_page_checksum=True,
        )
        if self._waiting:
            self._images.write_table(pa.Table.from_pylist(self._waiting, IMAGES))
            self._waiting.clear()
        return self._images
