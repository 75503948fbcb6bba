"""Scanning segments' indexes. This is the part of a search that a cluster's index servers share out."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ridgeline.gallery.segment import Segment
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.index.class_index import ClassIndex
from ridgeline.index.entries import entry_field, shift_rows
from ridgeline.index.filing import DIGITS, digit_of
from ridgeline.runtime.kernels import kernel
from ridgeline_schemas.patterns import PATTERNS, Pattern

EXTRACTED_UP_TO = 20_000  # If no more prints than this are searched, their entries are copied to an index of their own.


@dataclass(frozen=True)
class Query:
    bits: np.ndarray  # the probe's codes
    codes: np.ndarray  # which code each scan is for...
    lists: np.ndarray  # ...and which list it scans
    everywhere: np.ndarray  # which scans cover every class, and not only the likely ones
    likely: frozenset[Pattern]
    radius: int
    subjects: int  # how many of the nearest subjects each code keeps the hits of
    finger: int  # of the probe; 0 if unknown
    any_digit: np.ndarray | bool = True  # which scans cover every digit, and not only the probe's and the unknown
    among: np.ndarray | None = None  # a bit for each of the snapshot's rows, if only some are searched


class ScanResult(NamedTuple):
    """A hit is the probe's code, the distance, the entry's id with its row in the snapshot, and its subject's tag."""

    hits: np.ndarray  # int64 (4, n)
    scanned: int


class Scanner:
    """Scans a gallery's indexes in this process. A cluster has a subclass that asks its nodes."""

    def list_sizes(self, snapshot: Snapshot) -> np.ndarray:
        """The entries in each part of each list, over all segments and classes."""
        return snapshot.list_sizes

    def scan(self, snapshot: Snapshot, query: Query) -> ScanResult:
        return scan(zip(snapshot.segments, snapshot.first_rows, strict=False), query)


def scan(segments: Iterable[tuple[Segment, int]], query: Query) -> ScanResult:
    """Scan segments, each given with the number of its first row. Only hits that a shortlist could use are returned."""
    digits = np.zeros((len(query.lists), DIGITS), bool)
    digits[query.any_digit] = digits[:, 0] = digits[:, digit_of(query.finger)] = True
    scans = query.codes, query.bits[query.codes], query.lists, digits
    fewer_scans, scanned = tuple(each[query.everywhere] for each in scans), 0
    parts: list[tuple[np.ndarray, ...]] = [(np.empty(0, np.int64),) * 4]
    among = None if query.among is None else np.unpackbits(query.among).view(bool)
    for segment, first_row in segments:
        wanted = segment.live if among is None else among[first_row : first_row + segment.entry.rows]
        for index, likely in _indexes(segment, query, among, wanted):
            codes, bits, lists, digits = scans if likely else fewer_scans
            counts, distances, ids, count = index.within(bits, lists, digits, query.radius)
            codes, rows = codes.repeat(counts), entry_field(ids, "row")
            if segment.entry.deletions or among is not None:
                kept = wanted[rows]
                codes, distances, ids, rows = (each[kept] for each in (codes, distances, ids, rows))
            parts.append(
                (codes, distances, shift_rows(ids, first_row), segment.subject_keys.take(rows).astype(np.uint32))
            )
            scanned += count
    hits = np.empty((4, sum(len(part[0]) for part in parts)), np.int64)
    for row, pieces in zip(hits, zip(*parts, strict=True), strict=True):
        np.concatenate(pieces, out=row, casting="unsafe")
    return ScanResult(nearest(hits, query), scanned)


def _indexes(
    segment: Segment, query: Query, among: np.ndarray | None, wanted: np.ndarray
) -> list[tuple[ClassIndex, bool]]:
    """The indexes that hold a segment's wanted rows, each with whether it is of a likely class."""
    if among is not None and np.count_nonzero(among) <= EXTRACTED_UP_TO:
        return [(segment.extract_of_index(rows), True)] if len(rows := np.flatnonzero(wanted)) else []
    classes = itertools.compress(PATTERNS, segment.class_counts)
    every_class = query.everywhere.any()
    return [(segment.index(each), each in query.likely) for each in classes if every_class or each in query.likely]


def nearest(hits: np.ndarray, query: Query) -> np.ndarray:
    """For each code, the hits as near as its nearest subjects: of all fingers, and of the probe's position alone."""
    code, distance, ids, subject = hits
    kept = _within_nearest(code, distance, subject, len(query.bits), query.radius, query.subjects)
    if query.finger and np.all(query.any_digit):
        distance = np.where(may_be_at(ids, query.finger), distance, query.radius)
        kept |= _within_nearest(code, distance, subject, len(query.bits), query.radius, query.subjects)
    return hits.compress(kept, 1)


def may_be_at(ids: np.ndarray, finger: int) -> np.ndarray:
    """Which entries are of this position, or of an unknown one."""
    fingers = entry_field(ids, "finger")
    return (fingers == 0) | (fingers == finger)


@kernel
def _within_nearest(
    code: np.ndarray, distance: np.ndarray, subject: np.ndarray, codes: int, radius: int, wanted: int
) -> np.ndarray:
    """Which hits are as near as their code's `wanted` nearest subjects. Each subject counts once, by its best hit."""
    size = 1 << int(np.log2(len(code) + 1) + 2)
    keys, least = np.full(size, -1, np.int64), np.empty(size, np.int16)  # a hash table
    counts = np.zeros((codes, radius + 1), np.int32)
    for i in range(len(code)):
        key, slot = code[i] << 32 | subject[i], (subject[i] + 40503 * code[i]) & (size - 1)
        while keys[slot] >= 0 and keys[slot] != key:
            slot = (slot + 1) & (size - 1)
        if keys[slot] == key:
            if least[slot] <= distance[i]:
                continue
            counts[code[i], least[slot]] -= 1
        keys[slot], least[slot] = key, distance[i]
        counts[code[i], distance[i]] += 1
    cuts = np.zeros(codes, np.int64)
    for each in range(codes):
        total = 0
        while cuts[each] < radius and total < wanted:
            total += counts[each, cuts[each]]
            cuts[each] += 1
    return distance < cuts[code]
