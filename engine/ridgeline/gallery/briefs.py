"""Reading what a list shows of many prints at once, which is far quicker than asking each StoredPrint."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ridgeline.gallery.records import StoredPrint
from ridgeline.gallery.segment import Segment


class Brief(NamedTuple):
    finger: int
    quality: int
    enrolled_at: int  # seconds
    encounter: str
    attributes: list[tuple[str, str]] | None


def briefs_of(prints: Sequence[StoredPrint]) -> list[Brief]:
    places, found = defaultdict(list), dict[int, Brief]()
    for place, each in enumerate(prints):
        places[each.segment].append(place)
    for segment, own in places.items():
        rows = np.array([prints[place].row for place in own])
        fingers, qualities, times, attributes = (
            segment.column(name).take(rows) for name in ("finger", "quality", "enrolled_at", "attributes")
        )
        columns = fingers, qualities, times.cast(pa.int64()), encounter_names(segment, rows), attributes
        briefs = map(Brief, *(each.to_pylist() for each in columns), strict=True)
        found.update(zip(own, briefs, strict=True))
    return [found[place] for place in range(len(prints))]


def encounter_names(segment: Segment, rows: np.ndarray) -> pa.Array:
    """That of each of these rows. An encounter that was given no name has its day's."""
    names, times = (segment.column(each).take(rows) for each in ("encounter", "enrolled_at"))
    return names.fill_null(times.cast(pa.timestamp("s")).cast(pa.date32()).cast(pa.string()))
