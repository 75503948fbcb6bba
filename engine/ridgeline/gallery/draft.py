"""A new segment, from prints' features."""

import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ridgeline.gallery.segment import subject_key
from ridgeline.gallery.segment_writer import FinishedSegment, SegmentWriter
from ridgeline.index.class_index import IndexDraft
from ridgeline.index.entries import entry_ids
from ridgeline.index.filing import filed_under
from ridgeline.prints.features import Features
from ridgeline.prints.template import Template
from ridgeline_schemas.gallery import RECORDS, TEMPLATES
from ridgeline_schemas.patterns import PATTERNS, Pattern

if TYPE_CHECKING:
    from ridgeline.index.quantiser import Quantiser


def print_id(subject: str, finger: int, image: bytes) -> bytes:
    return hashlib.sha256(json.dumps([subject, finger]).encode() + image).digest()[:16]


class Draft:
    """A segment that is being filled. Images go to the disk as they come, so memory holds only the templates."""

    def __init__(self, workspace: Path, quantiser: "Quantiser") -> None:
        self._writer, self._quantiser = SegmentWriter(workspace), quantiser
        self._records: list[dict[str, Any]] = []
        self._templates: list[Template] = []

    def add(
        self,
        identity: bytes,
        subject: str,
        features: Features,
        image: bytes | None,
        named_from: str | None = None,
        enrolled_at: datetime | None = None,
    ) -> None:
        image_file, image_row = (None, None) if image is None else self._writer.add_image(identity, image)
        self._templates.append(features.template)
        self._records.append(
            {
                "print_id": identity,
                "subject": subject,
                "subject_key": subject_key(subject),
                "finger": features.finger,
                "named_from": named_from,
                "source": features.source,
                "dpi": features.dpi,
                "dpi_from": features.dpi_from,
                "filed_under": filed_under(features.probabilities),
                "probabilities": features.probabilities,
                "quality": features.quality,
                "anchors": len(features.template.all_anchors),
                "image_file": image_file,
                "image_row": image_row,
                "enrolled_at": enrolled_at or datetime.now(UTC).replace(microsecond=0),
            }
        )

    def finish(self) -> FinishedSegment:
        records, stored = pa.Table.from_pylist(self._records, RECORDS), [each.stored for each in self._templates]
        self._writer.records.add(records)
        self._writer.templates.add(pa.table([stored, list(map(zlib.crc32, stored))], schema=TEMPLATES))
        for pattern, rows in rows_by_class(records):
            templates = (self._templates[row] for row in rows)
            self._writer.add_index(pattern, build_index(self._quantiser, records, rows, templates))
        return self._writer.finish()


def rows_by_class(records: pa.Table) -> Iterator[tuple[Pattern, list[int]]]:
    filed = records["filed_under"].to_numpy()
    return ((PATTERNS[each], np.flatnonzero(filed == each).tolist()) for each in np.unique(filed))


def build_index(
    quantiser: "Quantiser", records: pa.Table, rows: list[int], templates: Iterable[Template]
) -> IndexDraft:
    bits, anchors = zip(*((quantiser.bits(each), each.all_anchors) for each in templates), strict=True)
    owners = np.repeat(rows, list(map(len, bits)))
    codes, fingers = np.concatenate(bits), records["finger"].to_numpy().astype(np.int64)[owners]
    index = IndexDraft(quantiser.code_bytes, quantiser.lists)
    index.add(codes, entry_ids(owners, fingers, np.concatenate(anchors)), quantiser.nearest(codes, 1)[0])
    return index
