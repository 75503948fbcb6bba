"""An enrolled print, as the layers above storage see it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Generic, TypeVar

import numpy as np

from ridgeline.errors import UnreadableError
from ridgeline.gallery.segment import Segment
from ridgeline.inputs.prints import PrintInput
from ridgeline.prints.features import Features
from ridgeline.prints.template import Template

Value = TypeVar("Value")


class _Column(Generic[Value]):
    """An attribute that is read from the column of its name. A process holds only the columns that it has asked for."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, stored: "StoredPrint", owner: type) -> Value:
        return stored.segment.value(self._name, stored.row)


@dataclass(frozen=True, slots=True)
class StoredPrint:
    """One row of a segment. ridgeline_schemas.gallery.RECORDS describes the columns."""

    segment: Segment
    row: int

    print_id = _Column[bytes]()
    subject = _Column[str]()
    finger = _Column[int]()
    named_from = _Column[str | None]()
    source = _Column[str]()
    dpi = _Column[float]()
    dpi_from = _Column[str]()
    probabilities = _Column[list[float]]()
    quality = _Column[int]()
    image_row = _Column[int | None]()
    enrolled_at = _Column[datetime]()

    @property
    def tie_breaker(self) -> int:
        """The first half of its id: an order that does not depend on where it is stored."""
        return int(self.segment.tie_breakers[self.row])

    def template(self) -> Template:
        return Template.load(self.segment.template(self.row))

    def image(self) -> bytes | None:
        return self.segment.image(self.row)

    def features(self) -> Features:
        probabilities = np.array(self.probabilities)
        return Features(self.source, self.finger, self.template(), probabilities, self.quality, self.dpi, self.dpi_from)

    def as_given(self) -> PrintInput:
        """The print as it was enrolled, to extract it again. Raises GalleryError if its image is damaged."""
        stated, container = (self.dpi if self.dpi_from == origin else None for origin in ("stated", "container"))
        given = PrintInput(self.source, self.image() or b"", self.subject, self.finger, stated, container_dpi=container)
        return given if given.image else replace(given, fault=UnreadableError("filler has no image"))


def templates_of(prints: Collection[StoredPrint]) -> Iterator[Template]:
    """These prints' templates. Those that are not in memory are asked of the disk all at once."""
    rows = defaultdict(list)
    for stored in prints:
        rows[stored.segment].append(stored.row)
    for segment, own in rows.items():
        segment.fetch_templates(own)
    return (stored.template() for stored in prints)
