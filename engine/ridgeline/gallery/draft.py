"""A new segment, from prints' features."""

import hashlib
import json
import secrets
import zlib
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ridgeline.gallery.records import HINTS
from ridgeline.gallery.segment import subject_key
from ridgeline.gallery.segment_writer import FinishedSegment, SegmentWriter
from ridgeline.index.class_index import Entries
from ridgeline.index.entries import entry_ids
from ridgeline.index.filing import filed_under
from ridgeline.inputs.captures import Capture
from ridgeline.prints.attributes import groups_of
from ridgeline.prints.features import Features
from ridgeline.prints.template import Template
from ridgeline.runtime.parallel import slices
from ridgeline_schemas.gallery import DOCUMENT, DORMANT, DORMANT_DOCUMENT, RECORDS, TEMPLATES
from ridgeline_schemas.patterns import PATTERNS, Pattern

if TYPE_CHECKING:
    from ridgeline.index.quantiser import Quantiser

QUANTISED_TOGETHER = 8  # prints


def capture_id(subject: str, finger: int, image: bytes) -> bytes:
    """A capture's identity. It does not depend on what is found in the image, so nothing is enrolled twice."""
    return hashlib.sha256(json.dumps([subject, finger]).encode() + image).digest()[:16]


def identity_of(given: Capture, in_place_of_an_image: bytes = b"") -> bytes:
    """An encounter that is in a group is kept as a whole, so it has its own copy of an image that another has too."""
    within = json.dumps(given.encounter).encode() if groups_of(given.attributes) else b""
    return capture_id(given.subject, given.finger, within + (given.read() or in_place_of_an_image))


class Draft:
    """A segment that is being filled. Images go to the disk as they come, so memory holds only the templates."""

    def __init__(self, workspace: Path, quantiser: Quantiser) -> None:
        self._writer, self._quantiser = SegmentWriter(workspace), quantiser
        self._records: list[dict[str, Any]] = []
        self._templates: list[Template] = []

    def add(self, identity: bytes, given: Capture, prints: Sequence[Features], version: int | None = None) -> None:
        """Add a capture, which is stored once, with its prints. Its version is new unless it is given."""
        image_file, image_row = self._writer.add_image(identity, image) if (image := given.read()) else (None, None)
        capture = {
            "capture_id": identity,
            "subject": given.subject,
            "subject_key": subject_key(given.subject),
            "stated_finger": given.finger,
            "named_from": given.named_from,
            "hints": given.hints and HINTS.dump_json(given.hints).decode(),
            "encounter": given.encounter or (None if given.impression is None else f"impression {given.impression}"),
            "attributes": given.attributes or None,
            "image_file": image_file,
            "image_row": image_row,
            "enrolled_at": given.enrolled_at or datetime.now(UTC).replace(microsecond=0),
            "version": secrets.randbits(64) if version is None else version,
        }
        dormant = (DOCUMENT if given.active else DORMANT_DOCUMENT) if given.document else not given.active and DORMANT
        for features in prints:
            # A slap's print is known by its finger, unless that is unknown or corrected, and so may be another's too.
            by_box = not features.finger or (features.box and given.hints and given.hints.has_corrected(features.box))
            part = str(features.box if by_box else features.finger)
            self._templates.append(features.template)
            self._records.append(
                capture
                | {
                    "print_id": hashlib.sha256(identity + part.encode()).digest()[:16] if features.box else identity,
                    "finger": features.finger,
                    "box": features.box,
                    "source": features.source,
                    "dpi": features.dpi,
                    "dpi_from": features.dpi_from,
                    "filed_under": dormant or filed_under(features.probabilities),
                    "probabilities": features.probabilities,
                    "quality": features.quality,
                    "anchors": len(features.template.all_anchors),
                }
            )

    def finish(self) -> FinishedSegment:
        records, stored = pa.Table.from_pylist(self._records, RECORDS), [each.stored for each in self._templates]
        self._writer.add_records(records)
        self._writer.add_templates(pa.table([stored, list(map(zlib.crc32, stored))], schema=TEMPLATES))
        for pattern, rows in rows_by_class(records):
            self._writer.add_index(pattern, index_entries(self._quantiser, records, rows, self._templates.__getitem__))
        return self._writer.finish()


def rows_by_class(records: pa.Table) -> Iterator[tuple[Pattern, list[int]]]:
    filed = records["filed_under"].to_numpy()
    return ((PATTERNS[each], np.flatnonzero(filed == each).tolist()) for each in np.unique(filed[filed < DORMANT]))


def index_entries(
    quantiser: Quantiser, records: pa.Table, rows: list[int], template_of: Callable[[int], Template]
) -> list[Entries]:
    """The entries of these rows, in several parts."""
    parts, fingers = [], records["finger"].to_numpy()
    for some in slices(rows, QUANTISED_TOGETHER):
        templates = list(map(template_of, some))
        codes, anchors = [each.all_codes for each in templates], [each.all_anchors for each in templates]
        owners, together = np.repeat(some, list(map(len, codes))), np.concatenate(codes)
        ids = entry_ids(owners, fingers[owners].astype(np.int64), np.concatenate(anchors))
        parts.append(Entries(quantiser.bits(together), ids, quantiser.cells(together)))
    return parts
