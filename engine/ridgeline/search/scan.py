"""Scanning a partition's indexes within a budget of codes.

The cheapest scans are made, over all segments and classes, until the budget is spent. So the hits do not depend on how
the partition is cut into segments.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ridgeline.gallery.segment import Segment
from ridgeline.gallery.selection import Selection
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.index.class_index import ClassIndex
from ridgeline.index.entries import entry_field, shift_rows
from ridgeline.index.scanning import Lists, find_lists, scan_lists
from ridgeline.search.queries import Query
from ridgeline_schemas.patterns import PATTERNS

EXTRACTED_UP_TO = 20_000  # If no more prints than this are searched, their entries are copied to an index of their own.
# One list is charged at most this share of the budget, so that one image enrolled very often cannot use it all up.
MOST_FOR_ONE_LIST, LONG_LIST = 0.25, 1000


class Hits(NamedTuple):
    codes: np.ndarray  # which of the probe's
    distances: np.ndarray
    ids: np.ndarray  # of the entries, with their rows in the snapshot
    scanned: int
    highest_cost: int  # that the budget allowed


class _Part(NamedTuple):
    """What a query could scan of one index."""

    segment: Segment
    first_row: int
    class_index: ClassIndex
    lists: Lists
    costs: np.ndarray


def scan(snapshot: Snapshot, selection: Selection, query: Query, budget: float, all_classes: bool = False) -> Hits:
    """The selected prints' entries within the query's radius. With `all_classes`, each gets the likeliest's scans."""
    extracted = selection.rows is not None and selection.prints <= EXTRACTED_UP_TO
    parts = list(_parts(snapshot, selection, query, extracted, all_classes))
    # The budget is for the prints that are searched, and whole indexes hold the others too.
    budget *= 1 if extracted else snapshot.catalogue.prints / max(selection.prints, 1)
    cut, scanned, found = _highest_cost(parts, query, budget), 0, [(np.empty(0, np.int64),) * 3]
    for segment, first_row, index, lists, costs in parts:
        if len(chosen := np.flatnonzero((query.costs[lists.scans] if all_classes else costs) <= cut)):
            lists = Lists(*(each[chosen] for each in lists))
            codes = query.codes[lists.scans]
            counts, distances, ids = scan_lists(index, lists, query.bits.take(codes, 0), query.radius)
            hits = codes.repeat(counts), distances, shift_rows(ids, first_row)
            if selection.rows is not None:
                hits = _only(hits, selection.rows[entry_field(hits[2], "row")])
            elif segment.entry.deletions:
                hits = _only(hits, segment.live[entry_field(ids, "row")])
            found.append(hits)
            scanned += int(lists.sizes.sum())
    codes, distances, ids = (np.concatenate(e, dtype=np.int64, casting="unsafe") for e in zip(*found, strict=True))
    return Hits(codes, distances, ids, scanned, cut)


def _parts(
    snapshot: Snapshot, selection: Selection, query: Query, extracted: bool, all_classes: bool
) -> Iterator[_Part]:
    for segment, first_row in zip(snapshot.segments, snapshot.first_rows.tolist(), strict=False):
        if extracted and selection.rows is not None:
            rows = np.flatnonzero(selection.rows[first_row : first_row + segment.entry.rows])
            indexes = [(segment.extract_of_index(rows), query.costs)] if len(rows) else []
        else:
            indexes = [(segment.index(each), query.costs_by_class[PATTERNS.index(each)]) for each in segment.patterns]
        for index, costs in indexes:
            lists = find_lists(index, query.cells, query.costs if all_classes else costs, query.highest_cost)
            if len(lists.scans):
                yield _Part(segment, first_row, index, lists, costs[lists.scans])


def _highest_cost(parts: list[_Part], query: Query, budget: float) -> int:
    """That of the last scans that fit the budget. The very cheapest are made in any case."""
    if not parts:
        return query.highest_cost
    costs, sizes = np.concatenate([each.costs for each in parts]), np.concatenate([each.lists.sizes for each in parts])
    spent = np.bincount(costs, np.minimum(sizes, max(MOST_FOR_ONE_LIST * budget, LONG_LIST))).cumsum()
    affordable = spent.searchsorted(budget, "right") - 1 if spent[-1] > budget else query.highest_cost
    return int(min(max(affordable, costs.min()), query.highest_cost))


def _only(hits: tuple[np.ndarray, ...], kept: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return hits[0][kept], hits[1][kept], hits[2][kept]
