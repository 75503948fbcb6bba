"""A partition's second step in a search: the exact re-rank of its shortlisted subjects, and their fused scores."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ridgeline.gallery.selection import prints_in, select
from ridgeline.gallery.view import GalleryState
from ridgeline.model.loaded import load_model
from ridgeline.runtime.parallel import batches
from ridgeline.search.confirming import confirm
from ridgeline.search.person import Search
from ridgeline.search.scoring import Scores
from ridgeline.search.shortlist import Lead
from ridgeline_schemas.results import Candidate


class Verdict(NamedTuple):
    candidates: list[Candidate]
    compared: int  # pairs of prints


def judge(search: Search, leads: list[Lead], leaders: Collection[int], state: GalleryState, partition: str) -> Verdict:
    """Score those of the leads that are this partition's. Subjects with keys in `leaders` are tried in more fingers."""
    scores = Scores(state.snapshot(partition), load_model(state.model), search)
    held = scores.look_up(np.array(list({each.subject_key for each in leads}), np.uint64))
    prints = {each.tie_breaker: each for own in held.values() for each in own}
    scores.add((each.probe, prints[each.tie_breaker]) for each in leads if each.tie_breaker in prints)
    confirm(scores, [subject for subject in scores.ranking() if held[subject][0].subject_key in leaders])
    return Verdict(scores.candidates(search.options.top), len(scores))


def judge_everyone(search: Search, state: GalleryState, partition: str) -> Verdict:
    """Score every selected print against each of the probe's, with no index."""
    scores = Scores(snapshot := state.snapshot(partition), load_model(state.model), search)
    selected = prints_in(snapshot, select(snapshot, search.conditions))
    for some in batches((each for each in selected if each.subject_key != search.without), 1000):
        scores.add((probe, stored) for stored in some for probe in range(len(search.prints)))
    return Verdict(scores.candidates(search.options.top), len(scores))
