"""The shortlist: index hits vote for their print when they agree on one rotation and shift.

Hits are taken by radius and cut by distance over the whole gallery, and ties go by print id, so the shortlist does not
depend on how the gallery is cut into segments.
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from ridgeline.gallery.index import entry_field, entry_poses, nearest_lists
from ridgeline.gallery.snapshot import Snapshot, Stored
from ridgeline.kernels import kernel
from ridgeline.pipeline import Features
from ridgeline_schemas.patterns import PATTERNS, Pattern

LISTS = ((500, 128), (20_000, 32), (200_000, 16), (1_000_000, 8))  # (prints, lists to scan for each code)
RADII = ((200, 0.38), (20_000, 0.35), (1_000_000, 0.3))  # (prints, radius as a share of a code's bits)
HITS_A_CODE = 100
SIZE_DISCOUNT = 0.8
PRINTS_A_SUBJECT = 4  # so that one subject's many impressions cannot crowd out the rest


class Hits:
    """What one probe print has found in the classes searched so far."""

    def __init__(self, snapshot: Snapshot, probe: Features) -> None:
        self._snapshot, self._probe = snapshot, probe
        self._bits = snapshot.pipeline.bits(probe.template)
        size, width = snapshot.manifest.prints, 8 * self._bits.shape[1]
        self._lists = nearest_lists(self._bits, snapshot.pipeline.centroids, round(_at_size(LISTS, size)))
        # A lone anchor has nothing to agree with, so only distance can choose among its hits.
        self._radius = round(width * _at_size(RADII, size)) if len(self._bits) > 1 else width + 1
        self._found: list[np.ndarray] = [np.empty((4, 0), np.int64)]  # probe code, distance, entry id, segment
        self.classes: set[Pattern] = set()
        self.scanned = 0

    def search(self, classes: Iterable[Pattern]) -> None:
        for pattern in set(classes) - self.classes:
            self.classes.add(pattern)
            for number, segment in enumerate(self._snapshot.segments):
                if segment.class_counts[PATTERNS.index(pattern)]:
                    *found, ids, scanned = segment.index(pattern).within(self._bits, self._lists, self._radius)
                    hits = np.stack([*found, ids, np.full(len(ids), number)], dtype=np.int64, casting="unsafe")
                    self._found.append(
                        hits[:, segment.live[entry_field(ids, "row")]] if segment.entry.deletions else hits
                    )
                    self.scanned += scanned

    def shortlist(self, length: int, any_finger: bool) -> list[Stored]:
        hits = np.concatenate(self._found, 1)
        if self._probe.finger and not any_finger:
            hits = hits[:, np.isin(entry_field(hits[2], "finger"), (0, self._probe.finger))]
        code, distance, ids, segment = hits[:, _nearest(hits[0], hits[1], len(self._bits), self._radius)]
        owner = segment << 32 | entry_field(ids, "row")
        order = np.argsort(owner)
        weights = (self._radius - distance[order]) ** 2
        owners, votes = _vote(owner[order], code[order], weights, entry_poses(ids[order]), self._probe.template.anchors)
        return self._best(owners, votes, length)

    def _best(self, owners: np.ndarray, votes: np.ndarray, length: int) -> list[Stored]:
        segments, chosen, taken = self._snapshot.segments, [], Counter[int]()
        tie_breakers, sizes = np.empty(len(owners), np.uint64), np.empty(len(owners))
        for number in np.unique(owners >> 32):
            own = owners >> 32 == number
            rows = owners[own] & 0xFFFFFFFF
            tie_breakers[own] = segments[number].tie_breakers[rows]
            sizes[own] = segments[number].column("anchors").to_numpy()[rows]
        # A large print gathers more votes by chance, and would push an enrolled fragment off the list.
        for owner in owners[np.lexsort((tie_breakers, -votes / sizes**SIZE_DISCOUNT))].tolist():
            stored = Stored(segments[owner >> 32], owner & 0xFFFFFFFF)
            subject = stored.segment.subject_keys[stored.row]
            taken[subject] += 1
            if taken[subject] <= PRINTS_A_SUBJECT:
                chosen.append(stored)
                if len(chosen) == length:
                    break
        return chosen


def _at_size(table: tuple[tuple[int, float], ...], prints: int) -> float:
    sizes, values = np.log(table).T
    return float(np.exp(np.interp(np.log(max(prints, 1)), sizes, values)))


@kernel
def _nearest(code: np.ndarray, distance: np.ndarray, codes: int, radius: int) -> np.ndarray:
    """Which hits are among their code's HITS_A_CODE nearest, with all that tie with the last."""
    counts = np.zeros((codes, radius + 1), np.int64)
    for i in range(len(code)):
        counts[code[i], distance[i] + 1] += 1
    for each in range(codes):
        counts[each] = np.cumsum(counts[each])
    keep = np.empty(len(code), np.bool_)
    for i in range(len(code)):
        keep[i] = counts[code[i], distance[i]] < HITS_A_CODE
    return keep


@kernel
def _vote(
    owner: np.ndarray, code: np.ndarray, weights: np.ndarray, poses: np.ndarray, anchors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each owner, the most weight that agrees with any one of its hits. Whole numbers sum alike in any order."""
    owners, votes, count, start = np.empty(len(owner), np.int64), np.empty(len(owner), np.int64), 0, 0
    turns = np.exp(1j * (poses[:, 2] - anchors[:, 2][code]))
    while start < len(owner):
        end = start + 1
        while end < len(owner) and owner[end] == owner[start]:
            end += 1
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
