"""An index server: the Ray actor on one node, which scans whichever segments it is asked to."""

from pathlib import Path

import numpy as np

from ridgeline.gallery.segment import Segment
from ridgeline.search.scan import Query, scan
from ridgeline_schemas.catalogue import SegmentEntry

Part = tuple[SegmentEntry, int]
"""A segment, and the number of its first row in the router's snapshot."""


class IndexServer:
    def __init__(self, parent: Path) -> None:
        self._parent = parent
        self._segments: dict[str, Segment] = {}
        none = np.empty(0, np.int64)
        nothing = Query(np.empty((0, 0), np.uint8), none, none, none.astype(bool), frozenset(), 1, 1, 0)
        self.scan([], nothing)  # This compiles its kernel.

    def alive(self) -> None:
        pass

    def hold(self, entries: list[SegmentEntry]) -> None:
        """Open these segments, and release all others."""
        self.list_sizes([(entry, 0) for entry in entries])
        self._segments = {entry.name: self._segment(entry) for entry in entries}

    def list_sizes(self, parts: list[Part]) -> dict[str, np.ndarray]:
        return {entry.name: self._segment(entry).list_sizes for entry, _ in parts}

    def scan(self, parts: list[Part], query: Query) -> tuple[list[np.ndarray], int]:
        """The hits, and the codes scanned. Ray sends an answer under 100 kB sooner, so each row of hits is narrowed."""
        hits, scanned = scan([(self._segment(entry), first_row) for entry, first_row in parts], query)
        return list(map(np.ndarray.astype, hits, (np.uint16, np.uint16, np.int64, np.uint32))), scanned

    def _segment(self, entry: SegmentEntry) -> Segment:
        known = self._segments.get(entry.name)
        segment = self._segments[entry.name] = known.as_of(entry) if known else Segment(self._parent, entry)
        return segment
