"""The shortlist: index hits vote for their print when they agree on one rotation and shift.

Hits are taken by radius and cut by distance over the whole gallery, and ties go by print id, so the shortlist does not
depend on how the gallery is cut into segments.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np

from ridgeline.gallery.index import entry_field, entry_poses
from ridgeline.gallery.snapshot import Snapshot, Stored
from ridgeline.kernels import kernel
from ridgeline.search import effort
from ridgeline.search.scan import Query, Scanner, nearest
from ridgeline.template import Template
from ridgeline_schemas.patterns import Pattern
from ridgeline_schemas.requests import Effort

SIZE_DISCOUNT = 0.8
PRINTS_A_SUBJECT = 4  # so that one subject's many impressions cannot crowd out the rest
LONG_LIST_BITS = 3.0


class Hits:
    """What one probe print has found in the classes searched so far."""

    def __init__(self, snapshot: Snapshot, scanner: Scanner, level: Effort | str, probe: Template, finger: int) -> None:
        self._snapshot, self._scanner, self._anchors = snapshot, scanner, probe.anchors
        bits = snapshot.pipeline.bits(probe)
        plan = effort.plan(level, snapshot.manifest.prints, len(bits))
        self._length = plan.shortlist
        lists, distances = snapshot.pipeline.quantiser.nearest(bits, plan.lists)
        scans = np.arange(lists.size)
        if plan.codes:
            scans = _affordable(distances, scanner.list_sizes(snapshot)[lists], plan.codes)
        # A lone anchor has nothing to agree with, so only distance can choose among its hits.
        radius = round(8 * bits.shape[1] * plan.radius) if len(bits) > 1 else 8 * bits.shape[1] + 1
        scans = scans[np.argsort(lists.ravel()[scans], kind="stable")]  # A list that two codes scan is read once.
        self._query = Query(bits, scans // lists.shape[1], lists.ravel()[scans], radius, finger, frozenset())
        self._found = np.empty((3, 0), np.int64)
        self.classes: set[Pattern] = set()
        self.scanned = 0

    def search(self, classes: Iterable[Pattern]) -> None:
        if new := frozenset(classes) - self.classes:
            hits, scanned = self._scanner.scan(self._snapshot, replace(self._query, classes=new))
            self._found = np.concatenate((self._found, hits), 1)
            self.classes |= new
            self.scanned += scanned

    def shortlist(self, at_least: int, any_finger: bool, without: Collection[Stored]) -> list[Stored]:
        hits = self._found.compress(nearest(self._found, self._query, 0 if any_finger else self._query.finger), 1)
        code, distance, ids = hits.take(np.argsort(hits[2]), 1)
        weights = (self._query.radius - distance) ** 2
        rows, votes = _vote(entry_field(ids, "row"), code, weights, entry_poses(ids), self._anchors)
        return self._best(rows, votes, max(self._length, at_least), without)

    def _best(self, rows: np.ndarray, votes: np.ndarray, length: int, without: Collection[Stored]) -> list[Stored]:
        snapshot, merits = self._snapshot, votes.astype(float)
        for segment, first, (start, end) in zip(
            snapshot.segments, snapshot.first_rows, pairwise(rows.searchsorted(snapshot.first_rows)), strict=False
        ):
            if start < end:
                # A large print gathers more votes by chance, and would push an enrolled fragment off the list.
                merits[start:end] /= segment.anchor_counts[rows[start:end] - first] ** SIZE_DISCOUNT
        ranked = (
            stored
            for tied in _in_ties(merits)
            for stored in sorted(map(snapshot.print_at, rows[tied].tolist()), key=Stored.tie_breaker)
            if stored not in without
        )
        chosen, taken = [], Counter[int]()
        for stored in ranked:
            subject = stored.segment.subject_keys[stored.row]
            taken[subject] += 1
            if taken[subject] <= PRINTS_A_SUBJECT:
                chosen.append(stored)
                if len(chosen) == length:
                    break
        return chosen


def _in_ties(merits: np.ndarray) -> Iterable[list[int]]:
    """Indexes, best first, with equals together."""
    return (list(tied) for _, tied in groupby(np.argsort(-merits), merits.__getitem__))


def _affordable(distances: np.ndarray, sizes: np.ndarray, budget: float) -> np.ndarray:
    """The likeliest scans that fit the budget. It counts codes, because lists differ tenfold in length."""
    cost = distances - 0.75 * distances[:, :1] + LONG_LIST_BITS * np.log(sizes + 1.0)
    order = np.argsort(cost, None, kind="stable")
    return order[: max(np.cumsum(sizes.ravel()[order]).searchsorted(budget), 1)]


@kernel
def _vote(
    owner: np.ndarray, code: np.ndarray, weights: np.ndarray, poses: np.ndarray, anchors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each owner, the most weight that agrees with any one of its hits. Whole numbers sum alike in any order."""
    owners, votes, count, start = np.empty(len(owner), np.int64), np.empty(len(owner), np.int64), 0, 0
    turns = np.empty(len(owner), np.complex128)
    while start < len(owner):
        end = start + 1
        while end < len(owner) and owner[end] == owner[start]:
            end += 1
        for p in range(start, end if end > start + 1 else start):
            turns[p] = np.exp(1j * (poses[p, 2] - anchors[code[p], 2]))
        best = 0
        for p in range(start, end):
            total = weights[p]
            for q in range(start, end):
                if code[q] != code[p] and (turns[q] * np.conj(turns[p])).real > 0.88:
                    in_probe = complex(
                        anchors[code[q], 0] - anchors[code[p], 0], anchors[code[q], 1] - anchors[code[p], 1]
                    )
                    in_print = complex(poses[q, 0] - poses[p, 0], poses[q, 1] - poses[p, 1])
                    if in_print and abs(turns[p] * in_probe - in_print) < 9 + 0.2 * abs(in_probe):
                        total += weights[q]
            best = max(best, total)
        owners[count], votes[count] = owner[start], best
        count, start = count + 1, end
    return owners[:count], votes[:count]
