"""Verifying a claim: one person's prints against those of the subject whom they say they are."""

import heapq
from collections.abc import Sequence

import numpy as np

from ridgeline.gallery.partitions import split
from ridgeline.gallery.records import StoredPrint, templates_of
from ridgeline.gallery.segment import keys_of
from ridgeline.gallery.view import GalleryState
from ridgeline.model.loaded import LoadedModel, load_model
from ridgeline.prints.features import Features
from ridgeline.search import fusion
from ridgeline.search.agreement import count_fingers
from ridgeline.search.confirming import confirm
from ridgeline.search.own_prints import score_table, side_of
from ridgeline.search.person import Search, sort_out
from ridgeline.search.repeats import SAME_FINGER, find_repeats, tell_fingers_apart
from ridgeline.search.scoring import Scores
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Claim, PairScore, Rejection, Status

# For each probe print, so many of the subject's get a score to begin with: those that look most alike at its position
# and, unless one of them is its finger, at any.
SCORED = 2


def check_claim(
    state: GalleryState,
    enrolled: list[StoredPrint],
    extracted: Sequence[Features | Rejection],
    fmr: float,
    threshold: float | None = None,
) -> Claim:
    """The score is the one that a search gives this subject. `fmr` is the share of strangers' claims that may pass."""
    if threshold is None:
        threshold = fusion.threshold(fmr, len({each.finger for each in enrolled}), "fmr")
    prints, rejections, reason, failure = sort_out(extracted)
    if failure:
        return Claim(failure, reason, None, False, threshold, rejections=rejections)
    loaded, positions, subject = load_model(state.model), [each.finger for each in prints], enrolled[0].subject
    fingers = tell_fingers_apart(positions, find_repeats(loaded, [each.template for each in prints], positions))
    search = Search(prints, fingers, SearchOptions(), frozenset(), None, len(enrolled), threshold)
    [partition] = split(state.partitions, keys_of([subject]))
    scores = Scores(state.snapshot(partition), loaded, search)
    scores.enrolled[subject] = enrolled
    for probe, own in enumerate(prints):
        for among in ([each for each in enrolled if 0 < each.finger == own.finger], enrolled):
            scores.add(pairs := [(probe, each) for each in _likest(loaded, own, among)])
            if any(scores.of(subject)[each] >= SAME_FINGER for each in pairs):
                break
    confirm(scores, [subject])
    [found] = scores.candidates(1)
    status = Status.MATCH if found.match else Status.CONFLICT if found.score >= threshold else Status.NO_MATCH
    return Claim(
        status, reason, found.score, found.match, threshold, found.pairs, found.agree, found.disagree, rejections
    )


def compare_people(
    loaded: LoadedModel,
    first: Sequence[Features | Rejection],
    second: Sequence[Features | Rejection],
    fmr: float,
    threshold: float | None = None,
) -> Claim:
    """The same for two people's prints, of whom neither is enrolled."""
    probe, other = sort_out(first), sort_out(second)
    positions, rejections = [each.finger for each in other.prints], probe.rejections + other.rejections
    if threshold is None:
        threshold = fusion.threshold(fmr, len(set(positions)), "fmr")
    if failed := next((each for each in (probe, other) if each.failure), None):
        return Claim(failed.failure or Status.UNUSABLE, failed.reason, None, False, threshold, rejections=rejections)
    table, sides = score_table(loaded, probe.prints, other.prints), [side_of(loaded, e.prints) for e in (probe, other)]
    scored, fingers = np.argwhere(~np.isnan(table)).tolist(), sides[0].fingers(np.arange(len(table)))
    score, used = fusion.fuse(
        [fusion.Pair(table[i, j], fingers[i], positions[j], j) for i, j in scored], len(table), positions
    )
    pairs = tuple(
        PairScore(
            probe.prints[i].source, other.prints[j].source, positions[j], table.item(i, j), "", probe.prints[i].finger
        )
        for i, j in map(scored.__getitem__, used)
    )
    agreement = count_fingers(table, *sides)
    status = Status.NO_MATCH if score < threshold else Status.CONFLICT if agreement.conflicts else Status.MATCH
    return Claim(
        status,
        probe.reason or other.reason,
        float(score),
        status is Status.MATCH,
        threshold,
        pairs,
        *agreement,
        rejections,
    )


def _likest(loaded: LoadedModel, probe: Features, enrolled: list[StoredPrint]) -> list[StoredPrint]:
    if len(enrolled) <= SCORED:
        return enrolled
    looks = {
        e: loaded.scorer.look(probe.template, t) for e, t in zip(enrolled, templates_of(enrolled, False), strict=True)
    }
    return heapq.nlargest(SCORED, enrolled, key=looks.__getitem__)
