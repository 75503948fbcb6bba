"""The shortlist: the prints with the most votes get a first look, and those that look most alike are re-ranked.

A first look takes a twentieth of the time of a score, and tells nearly every mate from the strangers who outvote it.
Places are counted in subjects, and ties go by print id, so nothing depends on where a print is stored.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ridgeline.gallery.records import StoredPrint, templates_of
from ridgeline.gallery.selection import select
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.gallery.view import GalleryState
from ridgeline.model.loaded import load_model
from ridgeline.search import effort
from ridgeline.search.person import Search
from ridgeline.search.queries import Query, make_query
from ridgeline.search.scan import scan
from ridgeline.search.voting import Votes, count_votes, rarities

PRINTS_A_SUBJECT = 4  # so that one subject's many impressions do not use up the time
AT_ANY_SCALE = 24  # The looks at so many prints with most votes allow for a wrong resolution.
LEAST_LOOKS = 2  # for each query in each partition: enough to show a second id

_Planned = tuple[list[int], effort.Plan, Query]  # for the probe's prints with these numbers


class Lead(NamedTuple):
    """A pair of prints that has had a first look. It names them so that any holder of the partition can go on."""

    likeness: float
    probe: int  # the print's number
    tie_breaker: int
    subject_key: int


class Leads(NamedTuple):
    best: list[Lead]
    scanned: int


@dataclass
class LeadFinder:
    """A partition's first step in a search. `more` subjects than usual get a look and a place, where several match."""

    search: Search
    more: int = 0
    _queries: list[_Planned] = field(default_factory=list)

    @property
    def places(self) -> int:
        options = self.search.options
        return effort.shortlist_length(options.effort, self.search.among, options.top) + self.more

    def __call__(self, state: GalleryState, partition: str) -> Leads:
        search, snapshot, loaded = self.search, state.snapshot(partition), load_model(state.model)
        selection, leads, scanned = select(snapshot, search.conditions), [], 0
        share = selection.prints / search.among
        for numbers, plan, query in self.planned(state):
            hits = scan(snapshot, selection, query, share * plan.codes, search.options.all_classes)
            wanted = max(math.ceil(share * max(plan.looks, 2 * self.places)), LEAST_LOOKS) + self.more
            ranked = _ranked(snapshot, count_votes(snapshot, query, hits, rarities(query, hits)), wanted + 10)
            others = ((numbers[probe], each) for probe, each in ranked if each.subject_key != search.without)
            pairs = _first_subjects(others, lambda pair: (pair[0], pair[1].subject_key), wanted)
            templates = templates_of([each for _, each in pairs], ridges=False)
            for rank, ((probe, each), template) in enumerate(zip(pairs, templates, strict=True)):
                any_scale = rank < share * AT_ANY_SCALE + self.more + 1
                likeness = loaded.scorer.look(search.prints[probe].template, template, any_scale)
                leads.append(Lead(likeness, probe, each.tie_breaker, each.subject_key))
            scanned += hits.scanned
        return Leads(self.best(leads), scanned)

    def best(self, leads: Iterable[Lead]) -> list[Lead]:
        """Those of the subjects who get a place, best first: each one's best, and any other that is near the top."""
        ranked = _first_subjects(sorted(leads, reverse=True), lambda each: (each.probe, each.subject_key), self.places)
        firsts, near = {each.subject_key: each for each in reversed(ranked)}, self.places + 2 * len(self.search.prints)
        return ranked[:near] + [each for each in ranked[near:] if each is firsts[each.subject_key]]

    def planned(self, state: GalleryState) -> list[_Planned]:
        """The queries, which are made once for all the partitions that this process searches."""
        search, quantiser = self.search, load_model(state.model).quantiser
        if not self._queries:
            best, *others = search.in_turns()
            groups = [([best], effort.WHOLE), (others, effort.OTHER_FINGERS)]
            for numbers, part in (
                [([best, *others], effort.BOTH_WAYS)] if search.both_ways else groups[: 1 + len(others)]
            ):
                prints = [search.prints[i] for i in numbers]
                kinds = quantiser.has_two_levels, search.among_bare or any(each.template.bare for each in prints)
                plan = effort.plan(search.options.effort, search.among, len(prints), part, *kinds)
                self._queries.append((numbers, plan, make_query(quantiser, prints, plan)))
        return self._queries


def _ranked(snapshot: Snapshot, found: Votes, at_first: int) -> Iterator[tuple[int, StoredPrint]]:
    """The pairs by their votes, most first. Only as many are sorted as turn out to be needed."""
    votes, above, count, done = found.votes, np.inf, at_first, 0
    while done < len(votes):
        cut = np.partition(votes, -min(count, len(votes)))[-min(count, len(votes))]
        chosen = np.flatnonzero((votes >= cut) & (votes < above))
        prints = snapshot.prints_at(found.rows[chosen])
        order = np.lexsort((np.array([each.tie_breaker for each in prints], np.uint64), -votes[chosen]))
        yield from zip(found.prints[chosen[order]].tolist(), map(prints.__getitem__, order.tolist()), strict=True)
        above, count, done = cut, 8 * count, done + len(chosen)


def _first_subjects[Item](
    ranked: Iterable[Item], whose: Callable[[Item], tuple[int, int]], subjects: int
) -> list[Item]:
    """The pairs of so many subjects. `whose` gives a pair's probe print and its subject."""
    chosen, taken, seen = [], Counter[tuple[int, int]](), set[int]()
    for each in ranked:
        taken[key := whose(each)] += 1
        seen.add(key[1])
        if taken[key] <= PRINTS_A_SUBJECT:
            chosen.append(each)
        if len(seen) == subjects:
            break
    return chosen
