"""Confirming candidates: once one finger has found a subject, the probe's others are compared with the rest."""

from collections.abc import Iterator
from itertools import islice

from ridgeline.gallery.records import StoredPrint
from ridgeline.prints.positions import other_hand
from ridgeline.search.agreement import AGREES
from ridgeline.search.repeats import SAME_FINGER
from ridgeline.search.scoring import Key, Scores

MORE_FINGERS = 2  # that a leader is tried in


def confirm(scores: Scores, leaders: list[str]) -> None:
    """Compare in full the subjects who reach the threshold, or agree in two fingers. Leaders are tried in more."""
    scores.add([pair for subject in leaders for pair in _second_look(scores, subject)])
    for subject in {*scores.at_threshold(), *(each for each in scores.ranking() if _agreeing(scores, each) > 1)}:
        _compare_in_full(scores, subject)


def _second_look(scores: Scores, subject: str) -> Iterator[Key]:
    """The other impressions of the finger that scored best and, if it agrees, the clearest other fingers."""
    probe, best = _best_pair(scores, subject)
    yield from ((probe, each) for each in scores.enrolled[subject] if each.finger in (0, best.finger))
    if scores.of(subject)[probe, best] >= AGREES:
        others = sorted(set(range(len(scores.prints))) - {probe}, key=lambda each: -scores.prints[each].quality)
        yield from islice((pair for each in others for pair in _expected(scores, subject, each)), MORE_FINGERS)


def _compare_in_full(scores: Scores, subject: str) -> None:
    """Each probe print meets those at its expected position and, unless one of them is its finger, all the others."""
    probes = range(len(scores.prints))
    scores.add([pair for probe in probes for pair in _expected(scores, subject, probe) if scores.prints[probe].finger])
    found = {probe: stored.finger for (probe, stored), score in scores.of(subject).items() if score >= SAME_FINGER}
    scores.add(
        (probe, each)
        for probe in probes
        for each in scores.enrolled[subject]
        if not found.get(probe) or each.finger in (0, found[probe])
    )


def _expected(scores: Scores, subject: str, probe: int) -> list[Key]:
    """The pairs with the prints at its position: that of the other hand, if the best pair shows the hands swapped."""
    first, best = _best_pair(scores, subject)
    finger = scores.prints[probe].finger
    finger = other_hand(finger) if 0 < best.finger == other_hand(scores.prints[first].finger) else finger
    return [(probe, each) for each in scores.enrolled[subject] if not finger or each.finger in (0, finger)]


def _best_pair(scores: Scores, subject: str) -> tuple[int, StoredPrint]:
    return max((scored := scores.of(subject)), key=lambda key: (scored[key], key[0], key[1].tie_breaker))


def _agreeing(scores: Scores, subject: str) -> int:
    return len({scores.fingers[probe] for (probe, _), score in scores.of(subject).items() if score >= AGREES})
