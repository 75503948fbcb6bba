"""One score for a subject from the scores of pairs of prints, and the threshold that it must reach.

A pair's score s says that strangers reach it with probability 10^(-s / 10). A subject's score means the same for each
of the subject's fingers, so the threshold needs only the number of fingers in the gallery.
"""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ridgeline.model.calibration import decibels

NATS = math.log(10) / 10  # in a decibel


class Pair(NamedTuple):
    score: float
    probe_finger: int  # Probe prints of one finger share this number.
    position: int  # of the enrolled print; 0 if unknown
    enrolled: Hashable


def threshold(rate: float, fingers: int, name: str = "fpir") -> float:
    """The score that strangers reach at this rate, among so many fingers. `name` is the rate's, for an error."""
    return round(decibels(rate, name) + 10 * math.log10(max(fingers, 1)), 2)


def fuse(pairs: Sequence[Pair], probe_fingers: int, positions: Sequence[int]) -> tuple[float, list[int]]:
    """A subject's score, and which pairs it rests on. `positions` has one entry for each of the subject's prints.

    With one print on each side the score is the pair's. Otherwise the best j pairs of distinct fingers are combined by
    Fisher's method, less a charge for the ways in which chance could have picked them, and the best j is taken. So a
    bad finger is simply left out, and each repeat of a finger is paid for as one more try.
    """
    repeats = Counter(positions)
    charged = [pair.score - 10 * math.log10(repeats[pair.position]) for pair in pairs]
    distinct: list[int] = []
    probes_used, enrolled_used = set(), set()
    for i in sorted(range(len(pairs)), key=lambda i: -charged[i]):
        enrolled = pairs[i].position or pairs[i].enrolled
        if pairs[i].probe_finger not in probes_used and enrolled not in enrolled_used:
            distinct.append(i)
            probes_used.add(pairs[i].probe_finger)
            enrolled_used.add(enrolled)

    best, used, total = -math.inf, 1, 0.0
    for j, i in enumerate(distinct, 1):
        total += max(charged[i], 0) * NATS
        chance = _log_chance(total, j)
        ways = math.log(math.comb(probe_fingers, j)) + (j - 1) * math.log(len(repeats))
        if -(chance + ways) > best:
            best, used = -(chance + ways), j
    tries = min(probe_fingers, len(positions))  # values that j could have taken
    return round(max(best - math.log(tries), 0) / NATS, 2), distinct[:used]


def _log_chance(total: float, count: int) -> float:
    """The logarithm of the chance that `count` strangers' scores, in nats, add up to `total` or more."""
    if count == 1 or not total:
        return -total
    return -total + float(np.logaddexp.reduce([n * math.log(total) - math.lgamma(n + 1) for n in range(count)]))
