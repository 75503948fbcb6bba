"""How many mates the index loses among far more prints than there are to measure with.

A sample of strangers is scanned as one partition of the large gallery would be, with its share of the budget. That says
which cells the search can afford, and so what votes the mate gets. The sample also shows how often a stranger gets more
votes, once each probe's are measured against what chance gives that probe and all probes are pooled. A mate is lost if
more strangers are expected to outvote it than get a first look, or to look more alike than the shortlist holds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from ridgeline.gallery.selection import select
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.gallery.view import GalleryView
from ridgeline.logs.writing import Row
from ridgeline.model.loaded import LoadedModel, load_model
from ridgeline.prints.features import Features
from ridgeline.runtime.timing import Stopwatch
from ridgeline.search import effort, fusion
from ridgeline.search.queries import make_query
from ridgeline.search.router import Router
from ridgeline.search.scan import scan
from ridgeline.search.voting import count_votes, rarities
from ridgeline_bench import crowd
from ridgeline_schemas.requests import Effort, SearchOptions

BY_CHANCE = slice(4, 12)  # The strangers of these ranks show what votes chance gives a probe.
STRANGERS_KEPT = 8  # of each probe's, the best, which are pooled


class Pair(NamedTuple):
    subject: str
    probe: Features
    mate: Features
    score: float


class _Trial(NamedTuple):
    votes: float  # the mate's
    likeness: float
    chance: float
    strangers: list[tuple[float, float]]  # the votes and likeness of the best


def mated(loaded: LoadedModel, prints: Iterator[tuple[str, Features, Features]]) -> list[Pair]:
    """Score pairs of a probe and its mate, and hide the probes' positions."""
    return [Pair(who, replace(a, finger=0), b, loaded.scorer.score(a.template, b.template)) for who, a, b in prints]


def estimate(
    sample: GalleryView, pairs: Sequence[Pair], cases: Sequence[tuple[int, Effort]], minutiae: float
) -> Iterator[Row]:
    """The loss for each gallery size and effort, where prints are like the sample's and have so many minutiae."""
    with TemporaryDirectory() as scratch, sample.latest() as state:
        enrolled = crowd.enrol(Path(scratch), [(str(number), each.mate) for number, each in enumerate(pairs)])
        with enrolled.latest() as own:
            loaded, strangers, mates = load_model(state.model), state.snapshot(""), own.snapshot("")
            rows = {int(each.subject): each.row for each in mates.prints()}
            sampled = sum(int(each.anchor_counts.sum()) for each in strangers.segments) / minutiae
            for prints, level in cases:
                plan, share = effort.plan(level, prints), sampled / prints
                trials = [
                    _trial(loaded, strangers, mates, rows[number], pair, plan, share)
                    for number, pair in enumerate(pairs)
                    if _is_matchable(pair, prints)
                ]
                lost = _lost(trials, plan.looks, effort.shortlist_length(level, prints, SearchOptions.top), share)
                yield {"prints": prints, "effort": str(level), "matchable": len(trials), "estimated": lost}


def measure(gallery: GalleryView, pairs: Sequence[Pair], level: Effort) -> int:
    """How many matchable mates, all of which this gallery holds, its searches really leave out."""
    with gallery.latest() as state:
        prints, options, router = gallery.folder.totals().prints, SearchOptions(effort=level), Router(state)
        return sum(
            all(each.subject != pair.subject for each in found.candidates)
            for pair in pairs
            if _is_matchable(pair, prints) and (found := router.identify("", [pair.probe], options, Stopwatch()))
        )


def _is_matchable(pair: Pair, prints: int) -> bool:
    return pair.score >= fusion.threshold(SearchOptions.fpir, prints)


def _trial(
    loaded: LoadedModel, strangers: Snapshot, mates: Snapshot, row: int, pair: Pair, plan: effort.Plan, share: float
) -> _Trial:
    query = make_query(loaded.quantiser, [pair.probe], plan)
    hits = scan(strangers, select(strangers, frozenset()), query, share * plan.codes)
    rows, _, votes = count_votes(strangers, query, hits, rarity := rarities(query, hits))
    order = np.argsort(-votes)
    chance = votes[order[BY_CHANCE]].sum() / (BY_CHANCE.stop - BY_CHANCE.start)
    best = order[:STRANGERS_KEPT]
    looks = [loaded.scorer.look(pair.probe.template, each.template()) for each in strangers.prints_at(rows[best])]
    afforded = replace(query, highest_cost=hits.highest_cost)
    own_rows, _, own_votes = count_votes(
        mates, query, scan(mates, select(mates, frozenset()), afforded, np.inf), rarity
    )
    likeness = loaded.scorer.look(pair.probe.template, pair.mate.template)
    return _Trial(own_votes[own_rows == row].sum(), likeness, chance, list(zip(votes[best], looks, strict=True)))


def _lost(trials: list[_Trial], looks: float, places: int, share: float) -> int:
    """A probe's chance rests on few strangers, so the typical probe's is added to it."""
    typical = float(np.median([each.chance for each in trials])) or 1
    strangers = ((votes / (each.chance + typical), look) for each in trials for votes, look in each.strangers)
    pooled = np.array([*sorted(strangers, reverse=True), (0, -np.inf)])
    stands_for = 1 / share / len(trials)  # strangers in the large gallery, for each in the pool
    looked_at = pooled[: max(round(looks / stands_for), 1)]
    return sum(
        bool(each.votes / (each.chance + typical) <= looked_at[-1, 0])
        or bool(stands_for * np.sum(looked_at[:, 1] >= each.likeness) >= places)
        for each in trials
    )
