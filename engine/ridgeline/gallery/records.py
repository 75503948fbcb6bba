"""An enrolled print, as the layers above storage see it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from pydantic import TypeAdapter

from ridgeline.errors import UnreadableError
from ridgeline.gallery.segment import Segment
from ridgeline.inputs.captures import Capture
from ridgeline.prints.features import Features
from ridgeline.prints.hands import Corrections, SlapHints
from ridgeline.prints.template import Template
from ridgeline_schemas.gallery import DOCUMENT, DORMANT, DORMANT_DOCUMENT
from ridgeline_schemas.results import Box

HINTS = TypeAdapter(SlapHints)


class _Column[Value]:
    """An attribute that is read from the column of its name. A process holds only the columns that it has asked for."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, stored: StoredPrint, owner: type) -> Value:
        return stored.segment.value(self._name, stored.row)


@dataclass(frozen=True, slots=True)
class StoredPrint:
    """One row of a segment. ridgeline_schemas.gallery.RECORDS describes the columns."""

    segment: Segment
    row: int

    print_id = _Column[bytes]()
    subject = _Column[str]()
    named_from = _Column[str | None]()
    source = _Column[str]()
    dpi = _Column[float]()
    dpi_from = _Column[str]()
    probabilities = _Column[list[float]]()
    quality = _Column[int]()
    image_row = _Column[int | None]()
    enrolled_at = _Column[datetime]()
    capture_id = _Column[bytes]()
    version = _Column[int]()
    stated_finger = _Column[int]()

    @property
    def finger(self) -> int:
        return self.segment.fingers.item(self.row)

    @property
    def subject_key(self) -> int:
        return self.segment.subject_keys.item(self.row)

    @property
    def is_dormant(self) -> bool:
        """Whether searches and counts leave it out."""
        return self.segment.filed_under.item(self.row) >= DORMANT

    @property
    def is_document(self) -> bool:
        return self.segment.filed_under.item(self.row) >= DOCUMENT

    @property
    def active(self) -> bool:
        """Whether its encounter is."""
        return self.segment.filed_under.item(self.row) not in (DORMANT, DORMANT_DOCUMENT)

    @property
    def box(self) -> Box | None:
        return (sides := self.segment.value("box", self.row)) and Box(*sides)

    @property
    def encounter(self) -> str:
        return self.segment.value("encounter", self.row) or f"{self.enrolled_at:%Y-%m-%d}"

    @property
    def attributes(self) -> dict[str, str]:
        return dict(self.segment.value("attributes", self.row) or ())

    @property
    def hints(self) -> SlapHints | None:
        return (stored := self.segment.value("hints", self.row)) and HINTS.validate_json(stored)

    @property
    def corrections(self) -> Corrections:
        return hints.corrections if (hints := self.hints) else ()

    @property
    def tie_breaker(self) -> int:
        """The first half of its id: an order that does not depend on where it is stored."""
        return self.segment.tie_breakers.item(self.row)

    def template(self) -> Template:
        return Template.load(self.segment.template(self.row))

    def image(self) -> bytes | None:
        return self.segment.image(self.row)

    def features(self) -> Features:
        found = self.template(), np.array(self.probabilities), self.quality, self.dpi, self.dpi_from, self.box
        return Features(self.source, self.finger, *found, self.stated_finger)


def as_given(prints: Sequence[StoredPrint]) -> Capture:
    """The capture that these prints came from, to extract it again. Raises GalleryError if its image is damaged."""
    first, dpis = prints[0], {each.dpi_from: each.dpi for each in prints}
    image = first.image()
    return Capture(
        first.source,
        image or b"",
        first.subject,
        first.stated_finger,
        dpis.get("stated"),
        named_from=first.named_from,
        fault=None if image else UnreadableError("filler has no image"),
        container_dpi=dpis.get("container"),
        hints=first.hints,
        encounter=first.segment.value("encounter", first.row),
        attributes=first.attributes,
        enrolled_at=first.enrolled_at,
        active=first.active,
        document=first.is_document,
    )


def all_prints(segment: Segment) -> list[StoredPrint]:
    """Those of a new segment, of which none is deleted yet."""
    return [StoredPrint(segment, row) for row in range(segment.entry.rows)]


def by_capture(prints: Iterable[StoredPrint]) -> dict[bytes, list[StoredPrint]]:
    captures: dict[bytes, list[StoredPrint]] = {}
    for each in prints:
        captures.setdefault(each.capture_id, []).append(each)
    return captures


def templates_of(prints: Collection[StoredPrint], ridges: bool = True) -> Iterator[Template]:
    """These prints' templates. Those that are not in memory are asked of the disk all at once."""
    rows = defaultdict(list)
    for stored in prints:
        rows[stored.segment].append(stored.row)
    for segment, own in rows.items():
        segment.fetch_templates(own)
    return (Template.load(each.segment.template(each.row), ridges) for each in prints)
