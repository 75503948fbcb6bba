"""Counting the fingers of a probe that agree and disagree with a subject's.

A fused score leaves out the fingers that do not match, so one shared image, such as an operator's finger, is enough to
reach any threshold. These counts show when the other fingers say that it is someone else.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ridgeline.prints.positions import other_hand

FINGERS = 10
AGREES = 35  # The best of a stranger's ten fingers reaches this score once in 300 times.
PLAINLY_DISAGREES = 25  # Clear impressions of one finger hardly ever score less.
CLEAR = 25  # quality


class Agreement(NamedTuple):
    agree: int
    disagree: int

    @property
    def conflicts(self) -> bool:
        """Whether most clear fingers disagree. A single one may be a bad or misfiled image."""
        return self.disagree > max(self.agree, 1)


class Side(NamedTuple):
    """The prints of a probe, or of a subject."""

    positions: np.ndarray  # 0 if unknown
    qualities: np.ndarray
    fingers: Callable[[np.ndarray], np.ndarray]  # for the prints with these indexes, a number for each one's finger


def count_fingers(scores: np.ndarray, probe: Side, subject: Side) -> Agreement:
    """Count agreeing and disagreeing fingers. `scores` is (probe prints, subject's prints), NaN if not compared.

    A clear finger that matches nothing disagrees if the subject must have it: at the same position or, where positions
    are unknown, because two sets of fingers that number more than ten have some in common.
    """
    agreeing = scores >= AGREES
    agree = len(set(probe.fingers(np.flatnonzero(agreeing.any(1)))))
    lone_probes = _unmatched(scores, probe)
    lone_enrolled = _unmatched(np.nan_to_num(scores.T), subject)
    if not len(lone_probes) or not len(lone_enrolled):
        return Agreement(agree, 0)

    own, others = probe.positions[lone_probes], subject.positions[lone_enrolled]
    rows, columns = agreeing.nonzero()
    known = probe.positions[rows] * subject.positions[columns] > 0
    if known.any() and (other_hand(probe.positions[rows]) == subject.positions[columns])[known].all():
        own = other_hand(own)
    fingers = probe.fingers(lone_probes)
    by_position = len(set(fingers[(own > 0) & np.isin(own, others)]))
    if own.all() and others.all():
        return Agreement(agree, by_position)
    by_number = len(set(fingers)) + agree - FINGERS
    if by_number + len(lone_enrolled) > by_position:
        by_number += min(len(set(subject.fingers(lone_enrolled[: 3 * FINGERS]))), FINGERS - agree)
    return Agreement(agree, max(by_position, by_number))


def _unmatched(scores: np.ndarray, side: Side) -> np.ndarray:
    """The clear prints that plainly match nothing on the other side, and of whose position no other print does."""
    plainly = (scores < PLAINLY_DISAGREES).all(1)
    excused = np.isin(side.positions, side.positions[~plainly & (side.positions > 0)])
    return np.flatnonzero(plainly & ~excused & (side.qualities >= CLEAR))
