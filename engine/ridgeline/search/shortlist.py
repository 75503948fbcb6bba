"""The shortlist: index hits vote for their print when they agree on one rotation and shift.

Hits are taken by radius and cut by distance over the whole gallery, and ties go by print id, so the shortlist does not
depend on how the gallery is cut into segments.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import groupby, pairwise

import numpy as np

from ridgeline.gallery.records import StoredPrint
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.index.entries import entry_field, entry_poses
from ridgeline.prints.features import Features
from ridgeline.runtime.kernels import kernel
from ridgeline.search.effort import Plan
from ridgeline.search.scan import Query, Scanner, may_be_at, nearest

SIZE_DISCOUNT = 0.8  # Votes are divided by this power of a print's minutiae, since a large one gathers more by chance.
PRINTS_A_SUBJECT = 4  # so that one subject's many impressions do not use up the re-rank's time
AT_OWN_POSITION = 2  # These leading subjects at the probe's position are shortlisted, however others outvote them.
# Two hits agree if their rotations' difference has this cosine (28 degrees), and their minutiae lie alike to within
# these pixels and this share of the distance between them, which allows for the skin's stretch.
SAME_TURN, SLACK, STRETCH = 0.88, 9, 0.2


class Votes:
    """What one probe print finds in the index."""

    def __init__(
        self, snapshot: Snapshot, scanner: Scanner, probe: Features, query: Query, plan: Plan, top: int
    ) -> None:
        self._snapshot, self._finger = snapshot, probe.finger if plan.share == 1 else 0
        # The one more than `top` shows whether it cuts off a match.
        self._length = max(plan.shortlist, top + 1) if plan.share == 1 else plan.shortlist
        hits, self.scanned = scanner.scan(snapshot, query)
        hits = nearest(hits, query)
        code, distance, ids = hits[:3].take(np.argsort(hits[2]), 1)
        rows, weights = entry_field(ids, "row"), (query.radius - distance) ** 2
        self._rows, votes = vote(rows, code, weights, entry_poses(ids), probe.template.all_anchors)
        self._merits = votes / self._sizes() ** SIZE_DISCOUNT
        self._at_own_position = may_be_at(ids[rows.searchsorted(self._rows)], probe.finger)

    def shortlist(self, more: int, without: Collection[StoredPrint]) -> list[StoredPrint]:
        """The best prints of the subjects with the most votes: as many subjects as the effort allows, and `more`."""
        chosen = self._best(np.s_[:], self._length + more, without)
        return chosen + self._best(self._at_own_position, AT_OWN_POSITION, without) if self._finger else chosen

    def _sizes(self) -> np.ndarray:
        """The number of anchors of each print that has a vote."""
        snapshot, sizes = self._snapshot, np.empty(len(self._rows))
        bounds = pairwise(self._rows.searchsorted(snapshot.first_rows))
        for segment, first, (start, end) in zip(snapshot.segments, snapshot.first_rows, bounds, strict=False):
            if start < end:
                sizes[start:end] = segment.anchor_counts[self._rows[start:end] - first]
        return sizes

    def _best(self, among: np.ndarray | slice, subjects: int, without: Collection[StoredPrint]) -> list[StoredPrint]:
        rows = self._rows[among]
        ranked = (
            stored
            for tied in _in_ties(self._merits[among])
            for stored in sorted(map(self._snapshot.print_at, rows[tied].tolist()), key=lambda each: each.tie_breaker)
            if stored not in without
        )
        chosen, taken = [], Counter[int]()
        for stored in ranked:
            subject = stored.segment.subject_keys[stored.row]
            taken[subject] += 1
            if taken[subject] <= PRINTS_A_SUBJECT:
                chosen.append(stored)
            if len(taken) == subjects:
                break
        return chosen


def _in_ties(merits: np.ndarray) -> Iterable[list[int]]:
    """Indexes, best first, with equals together."""
    return (list(tied) for _, tied in groupby(np.argsort(-merits), merits.__getitem__))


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
