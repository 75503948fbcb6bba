"""Voting: index hits count together for their print when they agree on one rotation and shift."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ridgeline.gallery.snapshot import Snapshot
from ridgeline.index.entries import entry_field, entry_poses
from ridgeline.runtime.kernels import kernel
from ridgeline.search.queries import Query
from ridgeline.search.scan import Hits

# A hit weighs the square of what its distance leaves of the radius. That is divided by this power of how many hits its
# code has, since a common code says less. These many are added to each count, so that a few do not seem to differ.
COMMON_CODE, ASSUMED_HITS = 0.4, 3
# Two hits agree if their rotations' difference has this cosine (28 degrees), and their minutiae lie alike to within
# these pixels and this share of the distance between them, which allows for the skin's stretch.
SAME_TURN, SLACK, STRETCH = 0.88, 9, 0.2
FOR_AGREEING, AT_THE_LIMIT = 450, 0.3  # A hit that agrees gains this weight, and keeps this share if it only just does.
LONE_HITS = 3000  # A print with a single hit counts only if that is among so many nearest.
SIZE_DISCOUNT = 0.3  # Votes are divided by this power of a print's minutiae, since a large one gathers more by chance.
AT_OWN_POSITION = 1.2  # times the votes, for a print that is or may be at the probe's position

_BY_SIZE = np.arange(1, 1025) ** -SIZE_DISCOUNT
_POSITIONS = np.arange(11)
_BY_POSITIONS = np.where(
    _POSITIONS[:, None] * _POSITIONS * (_POSITIONS[:, None] - _POSITIONS), 1, AT_OWN_POSITION
).ravel()
_PRINT_BITS, _HIT_BITS = 7, 26  # A key to sort by has a row, a probe's print and a hit.


class Votes(NamedTuple):
    """For each pair of an enrolled print and one of the query's that has hits, in order of rows."""

    rows: np.ndarray
    prints: np.ndarray
    votes: np.ndarray


def rarities(query: Query, hits: Hits) -> np.ndarray:
    """For each of the probe's codes, a factor for its hits' weights."""
    counts = np.bincount(hits.codes, minlength=len(query.bits)) + ASSUMED_HITS
    return (counts / counts.mean()) ** -COMMON_CODE


def count_votes(snapshot: Snapshot, query: Query, hits: Hits, rarity: np.ndarray) -> Votes:
    weights = (rarity[:, None] * np.arange(query.radius, 0, -1) ** 2).astype(np.int64)
    pairs = entry_field(hits.ids, "row") << _PRINT_BITS | query.prints.take(hits.codes)
    keys = np.sort(pairs << _HIT_BITS | np.arange(len(pairs)))
    furthest = int(np.bincount(hits.distances).cumsum().searchsorted(LONE_HITS))
    voted, votes, several = _lone_votes(keys, hits.codes, hits.distances, weights, furthest)
    codes, poses = hits.codes[several], entry_poses(hits.ids[several])
    among, together = vote(pairs[several], codes, weights[codes, hits.distances[several]], poses, query.anchors)
    votes[voted.searchsorted(among)] = together
    rows, prints = voted >> _PRINT_BITS, voted & (1 << _PRINT_BITS) - 1
    bounds = pairwise(rows.searchsorted(snapshot.first_rows).tolist())
    for segment, first, (start, end) in zip(snapshot.segments, snapshot.first_rows, bounds, strict=False):
        if start < end:
            own = rows[start:end] - first
            votes[start:end] *= _BY_SIZE.take(segment.anchor_counts.take(own), mode="clip")
            if query.positions.any():
                stated = query.positions.take(prints[start:end])
                votes[start:end] *= _BY_POSITIONS.take(stated * len(_POSITIONS) + segment.fingers.take(own))
    return Votes(rows, prints, votes)


@kernel
def _lone_votes(
    keys: np.ndarray, codes: np.ndarray, distances: np.ndarray, weights: np.ndarray, furthest: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair with the weight of one of its hits, and the hits of the few pairs that have more."""
    pairs, votes, several = np.empty(len(keys), np.int64), np.empty(len(keys)), np.empty(len(keys), np.int64)
    count, shared, as_before = 0, 0, False
    for i, key in enumerate(keys):
        pair, hit = key >> _HIT_BITS, key & (1 << _HIT_BITS) - 1
        as_next = i + 1 < len(keys) and keys[i + 1] >> _HIT_BITS == pair
        pairs[count], votes[count], several[shared] = pair, weights[codes[hit], distances[hit]], hit
        count += (not as_next) & (as_before | (distances[hit] <= furthest))
        shared, as_before = shared + (as_before | as_next), as_next
    return pairs[:count], votes[:count], several[:shared]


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
            angle = poses[p, 2] - anchors[code[p], 2]
            turns[p] = complex(np.cos(angle), np.sin(angle))
        best = 0
        for p in range(start, end):
            total = weights[p]
            for q in range(start, end):
                cosine = turns[q].real * turns[p].real + turns[q].imag * turns[p].imag
                if code[q] != code[p] and cosine > SAME_TURN:
                    in_probe = complex(
                        anchors[code[q], 0] - anchors[code[p], 0], anchors[code[q], 1] - anchors[code[p], 1]
                    )
                    in_print = complex(poses[q, 0] - poses[p, 0], poses[q, 1] - poses[p, 1])
                    off = (turns[p] + turns[q]) * (1 / np.sqrt(2 + 2 * cosine)) * in_probe - in_print
                    miss = _square(off) / (SLACK + STRETCH * np.sqrt(_square(in_probe))) ** 2
                    if miss < 1 and in_print != 0:
                        total += int((weights[q] + FOR_AGREEING) * (1 - (1 - AT_THE_LIMIT) * miss))
            best = max(best, total)
        owners[count], votes[count] = owner[start], best
        count, start = count + 1, end
    return owners[:count], votes[:count]


@kernel
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag
