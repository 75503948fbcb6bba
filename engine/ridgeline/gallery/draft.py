"""A new segment, from prints' features."""

import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ridgeline.gallery.index import IndexDraft, entry_ids
from ridgeline.gallery.segment import subject_key
from ridgeline.gallery.segment_writer import SegmentWriter, Written
from ridgeline.pipeline import Features, Pipeline
from ridgeline.search.routing import filed_under
from ridgeline.template import Template
from ridgeline_schemas.gallery import RECORDS, TEMPLATES
from ridgeline_schemas.patterns import PATTERNS, Pattern


def print_id(subject: str, finger: int, image: bytes) -> bytes:
    return hashlib.sha256(json.dumps([subject, finger]).encode() + image).digest()[:16]


class Draft:
    """Images go to disk as they come, so memory holds only the templates."""

    def __init__(self, workspace: Path, pipeline: Pipeline) -> None:
        self._writer, self._pipeline = SegmentWriter(workspace), pipeline
        self._records: list[dict[str, Any]] = []
        self._templates: list[Template] = []

    def add(self, identity: bytes, subject: str, features: Features, image: bytes | None, **more: object) -> None:
        """`more` sets further columns of the record."""
        image_file, image_row = (None, None) if image is None else self._writer.add_image(identity, image)
        self._templates.append(features.template)
        self._records.append(
            vars(features)
            | {
                "print_id": identity,
                "subject": subject,
                "subject_key": subject_key(subject),
                "filed_under": filed_under(features.probabilities),
                "anchors": len(features.template.all_anchors),
                "image_file": image_file,
                "image_row": image_row,
                "enrolled_at": datetime.now(UTC).replace(microsecond=0),
            }
            | more
        )

    def finish(self) -> Written:
        records, stored = pa.Table.from_pylist(self._records, RECORDS), [each.stored for each in self._templates]
        self._writer.records.add(records)
        self._writer.templates.add(pa.table([stored, list(map(zlib.crc32, stored))], schema=TEMPLATES))
        for pattern, rows in rows_by_class(records):
            templates = (self._templates[row] for row in rows)
            self._writer.add_index(pattern, build_index(self._pipeline, records, rows, templates))
        return self._writer.finish()


def rows_by_class(records: pa.Table) -> Iterator[tuple[Pattern, list[int]]]:
    filed = records["filed_under"].to_numpy()
    return ((PATTERNS[each], np.flatnonzero(filed == each).tolist()) for each in np.unique(filed))


def build_index(pipeline: Pipeline, records: pa.Table, rows: list[int], templates: Iterable[Template]) -> IndexDraft:
    bits, anchors = zip(*((pipeline.bits(each), each.all_anchors) for each in templates), strict=True)
    owners = np.repeat(rows, list(map(len, bits)))
    codes, fingers = np.concatenate(bits), records["finger"].to_numpy().astype(np.int64)[owners]
    index = IndexDraft(pipeline.quantiser.code_bytes, pipeline.quantiser.lists)
    index.add(codes, entry_ids(owners, fingers, np.concatenate(anchors)), pipeline.quantiser.nearest(codes, 1)[0])
    return index
