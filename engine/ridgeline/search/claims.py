"""Verifying a claim: one person's prints against those of the subject whom they say they are."""

import heapq
from collections.abc import Sequence

from ridgeline.gallery.partitions import split
from ridgeline.gallery.records import StoredPrint, templates_of
from ridgeline.gallery.segment import keys_of
from ridgeline.gallery.view import GalleryState
from ridgeline.model.loaded import load_model
from ridgeline.prints.features import Features
from ridgeline.search import fusion
from ridgeline.search.judging import judge
from ridgeline.search.person import Search, sort_out
from ridgeline.search.repeats import find_repeats, tell_fingers_apart
from ridgeline.search.shortlist import Lead
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Claim, Rejection, Status

SCORED = 2  # For each probe print, so many of the subject's get a score to begin with: those that look most alike.


def check_claim(
    state: GalleryState, enrolled: list[StoredPrint], extracted: Sequence[Features | Rejection], fmr: float
) -> Claim:
    """The score is the one that a search gives this subject. `fmr` is the share of strangers' claims that may pass."""
    threshold = fusion.threshold(fmr, len({each.finger for each in enrolled}), "fmr")
    prints, rejections, reason, failure = sort_out(extracted)
    if failure:
        return Claim(failure, reason, None, False, threshold, rejections=rejections)
    loaded, positions, key = load_model(state.model), [each.finger for each in prints], enrolled[0].subject_key
    fingers = tell_fingers_apart(positions, find_repeats(loaded, [each.template for each in prints], positions))
    templates, leads = list(templates_of(enrolled, ridges=False)), []
    for probe, own in enumerate(prints):
        looks = (loaded.scorer.look(own.template, each) for each in templates)
        pairs = (Lead(look, probe, each.tie_breaker, key) for look, each in zip(looks, enrolled, strict=True))
        leads += heapq.nlargest(SCORED, pairs)
    search = Search(prints, fingers, SearchOptions(), frozenset(), None, len(enrolled), threshold)
    [partition] = split(state.partitions, keys_of([enrolled[0].subject]))
    [found] = judge(search, leads, [key], state, partition).candidates
    status = Status.MATCH if found.match else Status.CONFLICT if found.score >= threshold else Status.NO_MATCH
    return Claim(
        status, reason, found.score, found.match, threshold, found.pairs, found.agree, found.disagree, rejections
    )
