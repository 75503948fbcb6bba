"""The shortlist: index hits vote for their print when they agree on one rotation and shift.

Hits are taken by radius and cut by distance over the whole gallery, and ties go by print id, so the shortlist does not
depend on how the gallery is cut into segments.
"""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count, groupby, pairwise

import numpy as np

from ridgeline.gallery.records import StoredPrint
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.index.entries import entry_field, entry_poses
from ridgeline.prints.features import Features
from ridgeline.runtime.kernels import kernel
from ridgeline.search.effort import Plan
from ridgeline.search.scan import Query, Scanner, may_be_at

SIZE_DISCOUNT = 0.8  # Votes are divided by this power of a print's minutiae, since a large one gathers more by chance.
BY_CHANCE = slice(8, 24)  # The prints of these ranks show what votes chance gives, so that fingers can be compared.
PRINTS_A_SUBJECT = 4  # so that one subject's many impressions do not use up the re-rank's time
AT_OWN_POSITION = 2  # These leading subjects at the probe's position are shortlisted, however others outvote them.
# Two hits agree if their rotations' difference has this cosine (28 degrees), and their minutiae lie alike to within
# these pixels and this share of the distance between them, which allows for the skin's stretch.
SAME_TURN, SLACK, STRETCH = 0.88, 9, 0.2

Key = tuple[int, StoredPrint]  # a probe print's number, and an enrolled print


class Votes:
    """What one probe print finds in the index."""

    def __init__(self, snapshot: Snapshot, scanner: Scanner, probe: Features, query: Query, plan: Plan) -> None:
        self._snapshot, self.plan = snapshot, plan
        hits, self.scanned = scanner.scan(snapshot, query)
        code, distance, ids = hits[:3].take(np.argsort(hits[2]), 1)
        rows, weights = entry_field(ids, "row"), (query.radius - distance) ** 2
        self._rows, votes = vote(rows, code, weights, entry_poses(ids), probe.template.all_anchors)
        merits = votes / self._sizes() ** SIZE_DISCOUNT
        self._order = np.argsort(-merits)
        self._merits = merits / merits[self._order[BY_CHANCE]].mean() if len(merits) > BY_CHANCE.start else merits
        self._finger, self._ids = query.finger, ids

    def ranked(
        self, without: Collection[StoredPrint], at_own_position: bool = False
    ) -> Iterator[tuple[float, StoredPrint]]:
        """The prints that have votes, best first, each with how far it stands out from chance."""
        order = self._order
        if at_own_position:
            first_hits = entry_field(self._ids, "row").searchsorted(self._rows[order])
            order = order[may_be_at(self._ids[first_hits], self._finger)] if self._finger else order[:0]
        for merit, tied in groupby(order, self._merits.__getitem__):
            prints = sorted(
                (self._snapshot.print_at(int(self._rows[i])) for i in tied), key=lambda each: each.tie_breaker
            )
            yield from ((merit, stored) for stored in prints if stored not in without)

    def _sizes(self) -> np.ndarray:
        """The number of anchors of each print that has a vote."""
        snapshot, sizes = self._snapshot, np.empty(len(self._rows))
        bounds = pairwise(self._rows.searchsorted(snapshot.first_rows))
        for segment, first, (start, end) in zip(snapshot.segments, snapshot.first_rows, bounds, strict=False):
            if start < end:
                sizes[start:end] = segment.anchor_counts[self._rows[start:end] - first]
        return sizes


def shortlist(votes: Sequence[Votes], top: int, more: int, without: Collection[StoredPrint]) -> list[Key]:
    """The pairs to re-rank: those of the subjects who stand out most, for any of the probe's prints.

    There are as many subjects as the effort allows, and `more`. It is at least one more than `top`, to show whether
    that cuts off a match.
    """
    pooled = heapq.merge(*map(_numbered, count(), (each.ranked(without) for each in votes)), key=lambda each: -each[0])
    chosen = _first_subjects(pooled, max(round(sum(each.plan.shortlist for each in votes)), top + 1) + more)
    for probe, each in enumerate(votes):
        if each.plan.share == 1:
            chosen += _first_subjects(_numbered(probe, each.ranked(without, True)), AT_OWN_POSITION)
    return chosen


def _numbered(probe: int, ranked: Iterable[tuple[float, StoredPrint]]) -> Iterator[tuple[float, Key]]:
    return ((merit, (probe, stored)) for merit, stored in ranked)


def _first_subjects(ranked: Iterable[tuple[float, Key]], subjects: int) -> list[Key]:
    chosen, taken, seen = [], Counter[tuple[int, int]](), set[int]()
    for _, (probe, stored) in ranked:
        seen.add(subject := stored.segment.subject_keys[stored.row])
        taken[probe, subject] += 1
        if taken[probe, subject] <= PRINTS_A_SUBJECT:
            chosen.append((probe, stored))
        if len(seen) == subjects:
            break
    return chosen


@kernel
def vote(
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
                if code[q] != code[p] and (turns[q] * np.conj(turns[p])).real > SAME_TURN:
                    in_probe = complex(
                        anchors[code[q], 0] - anchors[code[p], 0], anchors[code[q], 1] - anchors[code[p], 1]
                    )
                    in_print = complex(poses[q, 0] - poses[p, 0], poses[q, 1] - poses[p, 1])
                    if in_print and abs(turns[p] * in_probe - in_print) < SLACK + STRETCH * abs(in_probe):
                        total += weights[q]
            best = max(best, total)
        owners[count], votes[count] = owner[start], best
        count, start = count + 1, end
    return owners[:count], votes[:count]
