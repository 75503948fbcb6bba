"""Scanning segments' indexes. This is the part of a search that shards share out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ridgeline.gallery.index import entry_field, shift_rows
from ridgeline.gallery.segment import Segment
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.kernels import kernel
from ridgeline_schemas.patterns import PATTERNS, Pattern

HITS_A_CODE = 100


@dataclass(frozen=True)
class Query:
    bits: np.ndarray  # the probe's codes
    codes: np.ndarray  # which code each scan is for...
    lists: np.ndarray  # ...and which list it scans
    radius: int
    finger: int  # of the probe; 0 if unknown
    classes: frozenset[Pattern]


class Found(NamedTuple):
    hits: np.ndarray  # int64 (3, n): the probe's code, the distance, and the entry's id with its row in the snapshot
    scanned: int


class Scanner(Protocol):
    def list_sizes(self, snapshot: Snapshot) -> np.ndarray:
        """The entries in each list, over all segments and classes."""

    def scan(self, snapshot: Snapshot, query: Query) -> Found: ...


class LocalScanner:
    def list_sizes(self, snapshot: Snapshot) -> np.ndarray:
        return snapshot.list_sizes

    def scan(self, snapshot: Snapshot, query: Query) -> Found:
        return scan(zip(snapshot.segments, snapshot.first_rows, strict=False), query)


def scan(segments: Iterable[tuple[Segment, int]], query: Query) -> Found:
    """Each segment comes with the number of its first row. Only hits that a shortlist could use are returned."""
    bits, scanned = query.bits[query.codes], 0
    parts: list[tuple[np.ndarray, ...]] = [(np.empty(0, np.int64),) * 3]
    classes = [(number, pattern) for number, pattern in enumerate(PATTERNS) if pattern in query.classes]
    for segment, first_row in segments:
        for pattern in (pattern for number, pattern in classes if segment.class_counts[number]):
            counts, distances, ids, count = segment.index(pattern).within(bits, query.lists, query.radius)
            part = query.codes.repeat(counts), distances, shift_rows(ids, first_row)
            if segment.entry.deletions:
                live = segment.live[entry_field(ids, "row")]
                part = tuple(each[live] for each in part)
            parts.append(part)
            scanned += count
    hits = np.empty((3, sum(len(part[0]) for part in parts)), np.int64)
    for row, pieces in zip(hits, zip(*parts, strict=True), strict=True):
        np.concatenate(pieces, out=row, casting="unsafe")
    useful = nearest(hits, query, 0) | nearest(hits, query, query.finger) if query.finger else nearest(hits, query, 0)
    return Found(hits.compress(useful, 1), scanned)


def nearest(hits: np.ndarray, query: Query, finger: int) -> np.ndarray:
    """Which hits are among their code's HITS_A_CODE nearest, or tie with the last; if `finger` is not 0, at it."""
    distances = hits[1]
    if finger:
        fingers = entry_field(hits[2], "finger")
        distances = np.where((fingers == 0) | (fingers == finger), distances, query.radius)
    return _nearest(hits[0], distances, len(query.bits), query.radius)


@kernel
def _nearest(code: np.ndarray, distance: np.ndarray, codes: int, radius: int) -> np.ndarray:
    counts = np.zeros((codes, radius + 1), np.int32)
    for i in range(len(code)):
        counts[code[i], distance[i]] += 1
    cuts = np.zeros(codes, np.int64)
    for each in range(codes):
        total = 0
        while cuts[each] < radius and total < HITS_A_CODE:
            total += counts[each, cuts[each]]
            cuts[each] += 1
    return distance < cuts[code]
