"""One search as every partition is told of it: the person's prints, and what is asked."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline.gallery.records import StoredPrint
from ridgeline.inputs.probes import MOST_PRINTS
from ridgeline.prints.attributes import Conditions
from ridgeline.prints.features import Features
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Rejection, Status


@dataclass(frozen=True)
class Search:
    prints: Sequence[Features]
    fingers: np.ndarray  # a number for each print, shared by impressions of one finger
    options: SearchOptions
    conditions: Conditions
    without: int | None  # the key of a subject to leave out
    among: int  # prints, in all partitions
    threshold: float
    both_ways: bool = False  # whether everyone in the gallery is searched for in turn, so that each pair meets twice
    among_bare: bool = False  # whether the gallery has a bare print

    def in_turns(self) -> list[int]:
        """The prints' numbers, the one that deserves most of the search first."""
        return _in_turns([each.quality for each in self.prints], self.fingers.tolist())


class SortedOut(NamedTuple):
    prints: list[Features]
    rejections: tuple[Rejection, ...]
    reason: str | None  # why those were left out
    failure: Status | None  # if no print is left


def sort_out(extracted: Sequence[Features | Rejection]) -> SortedOut:
    """Part a probe's usable prints from the rest."""
    if not extracted:
        raise RidgelineError("a probe must have at least one print")
    prints = [each for each in extracted if isinstance(each, Features)]
    rejections = tuple(each for each in extracted if isinstance(each, Rejection))
    reason = "; ".join(each.reason if len(extracted) == 1 else f"{each.source}: {each.reason}" for each in rejections)
    failure = Status.UNUSABLE if any(each.status is Status.UNUSABLE for each in rejections) else Status.UNREADABLE
    return SortedOut(prints, rejections, reason or None, None if prints else failure)


def as_probe(enrolled: Collection[StoredPrint]) -> list[Features]:
    """Enrolled prints, to search with."""
    return [each.features() for each in best_of(enrolled)]


def best_of(enrolled: Collection[StoredPrint]) -> list[StoredPrint]:
    """As many prints as a probe may have. Each position gives its best, then its next best, and so on."""
    prints = sorted(enrolled, key=lambda each: each.tie_breaker)
    order = _in_turns([each.quality for each in prints], [each.finger for each in prints])
    return [prints[number] for number in order[:MOST_PRINTS]]


def _in_turns(qualities: Sequence[int], fingers: Sequence[int]) -> list[int]:
    """Prints' indexes: each finger's clearest, from the clearest down, then each finger's next, and so on."""
    turns, taken = {}, Counter[int]()
    for number in sorted(range(len(qualities)), key=lambda each: -qualities[each]):
        taken[fingers[number]] += 1
        turns[number] = taken[fingers[number]]
    return sorted(turns, key=turns.__getitem__)
