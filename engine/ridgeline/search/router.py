"""One search, from a probe's features to a decision. Every interface goes through `identify`.

The router reads no segment. It has the partitions count their prints, then find leads, and then judge the best of all
those. So the exact re-rank costs the same however many partitions there are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline.gallery.partitions import split
from ridgeline.gallery.selection import Selection, select
from ridgeline.gallery.view import GalleryState
from ridgeline.model.loaded import load_model
from ridgeline.prints.attributes import Conditions, parse_where
from ridgeline.prints.features import Features
from ridgeline.runtime.timing import Stopwatch
from ridgeline.search import effort, fusion
from ridgeline.search.consistency import check_person
from ridgeline.search.holders import Holders
from ridgeline.search.judging import Verdict, judge, judge_everyone
from ridgeline.search.person import Search, sort_out
from ridgeline.search.repeats import find_repeats, tell_fingers_apart
from ridgeline.search.shortlist import LeadFinder
from ridgeline_schemas.patterns import PATTERNS
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Candidate, Identification, ProbePrint, Rejection, Searched, Status

WITHOUT_INDEX = 32  # A gallery of so few prints is re-ranked whole.
FOLLOWED_UP = 3  # leading subjects who get a look at more fingers, besides those at the threshold


@dataclass(frozen=True)
class Router:
    state: GalleryState
    holders: Holders = field(default_factory=Holders)
    both_ways: bool = False  # as in Search

    def identify(
        self,
        name: str,
        extracted: Sequence[Features | Rejection],
        options: SearchOptions,
        stopwatch: Stopwatch,
        without: int | None = None,
    ) -> Identification:
        """Search with a probe's extracted prints, leaving out the subject whose key is `without`.

        If prints move between subjects meanwhile, each partition might be read when the other has them. Then the
        search is made again, and in the end under a lock that holds such moves off.
        """
        view, search = self.state.view, (name, extracted, options, stopwatch, without)
        if not self.state.is_overtaken():
            found = self._identify(*search)
            if not self.state.is_overtaken():
                return found
        with view.latest() as state:
            found = replace(self, state=state)._identify(*search)
            if not state.is_overtaken():
                return found
        with view.folder.lock(shared=True), view.latest() as state:
            return replace(self, state=state)._identify(*search)

    def _identify(
        self,
        name: str,
        extracted: Sequence[Features | Rejection],
        options: SearchOptions,
        stopwatch: Stopwatch,
        without: int | None,
    ) -> Identification:
        with stopwatch.stage("index"):
            selected, enrolled, bare = self._count(conditions := parse_where(options.where))
        threshold = fusion.threshold(options.fpir, selected.fingers) if options.threshold is None else options.threshold
        effort.require_level(options.effort)
        if options.top < 1:
            raise RidgelineError(f"top must be at least 1, not {options.top}")
        prints, rejections, reason, failure = sort_out(extracted)
        if failure:
            return Identification(name, failure, reason, rejections=rejections, milliseconds=stopwatch.milliseconds())

        with stopwatch.stage("decide"):
            loaded, positions = load_model(self.state.model), [each.finger for each in prints]
            repeats = find_repeats(loaded, [each.template for each in prints], positions)
            inconsistencies = check_person(loaded, name, prints, repeats)
        fingers = tell_fingers_apart(positions, repeats)
        search = Search(prints, fingers, options, conditions, without, selected.prints, threshold, self.both_ways, bare)
        verdicts, scanned = self._search(search, stopwatch)
        candidates, reached = _best(search, verdicts)
        nobody = "no subject has those attributes" if enrolled else "the gallery is empty"
        share, compared = selected.prints / enrolled if enrolled else 1.0, sum(each.compared for each in verdicts)
        return Identification(
            probe=name,
            status=Status.NO_MATCH if not reached else Status.MATCH if candidates[0].match else Status.CONFLICT,
            reason=reason or (None if selected.prints else nobody),
            candidates=candidates,
            more_matches=reached > options.top,
            threshold=threshold,
            searched=Searched(PATTERNS, True, share, scanned, compared),
            prints=tuple(
                ProbePrint(each.source, each.finger, each.pattern, each.quality, each.dpi, each.dpi_from, each.box)
                for each in prints
            ),
            rejections=rejections,
            milliseconds=stopwatch.milliseconds(),
            inconsistencies=tuple(inconsistencies),
        )

    def _count(self, conditions: Conditions) -> tuple[Selection, int, bool]:
        """The prints that meet the conditions, how many there are in all, and whether any is bare."""
        counts = self.holders.ask(self.state, partial(_count, conditions), self.state.partitions)
        selections, sizes, bare = zip(*counts, strict=True)
        enrolled = sum(sizes)
        unknown = {key for key, _ in conditions}.difference(*(each.known_keys for each in selections))
        if unknown and enrolled:  # A misspelt key would make everyone a stranger.
            raise RidgelineError(
                f"no subject has an attribute {min(unknown)!r}; attributes are given when prints are enrolled"
            )
        selected = Selection(sum(each.prints for each in selections), sum(each.fingers for each in selections))
        return selected, enrolled, any(bare)

    def _search(self, search: Search, stopwatch: Stopwatch) -> tuple[list[Verdict], int]:
        """The partitions' verdicts, and the codes scanned. While several subjects match, there may be more to find."""
        state, ask, more = self.state, self.holders.ask, 0
        if search.options.exhaustive or search.among <= WITHOUT_INDEX:
            with stopwatch.stage("rerank"):
                return ask(state, partial(judge_everyone, search), state.partitions), 0
        while True:
            with stopwatch.stage("index"):
                found = ask(state, finder := LeadFinder(search, more), state.partitions)
            with stopwatch.stage("rerank"):
                leads = finder.best(chain(*(each.best for each in found)))
                keys = list(dict.fromkeys(each.subject_key for each in leads))
                step = partial(judge, search, leads, set(keys[: FOLLOWED_UP + more // 2]))
                verdicts = ask(state, step, split(state.partitions, np.array(keys, np.uint64)))
            if not max(more, 1) < (reached := _best(search, verdicts)[1]) <= search.options.top:
                return verdicts, sum(each.scanned for each in found)
            more = 2 * reached


def _count(conditions: Conditions, state: GalleryState, partition: str) -> tuple[Selection, int, bool]:
    snapshot = state.snapshot(partition)
    return replace(select(snapshot, conditions), rows=None), snapshot.catalogue.prints, snapshot.has_bare_prints


def _best(search: Search, verdicts: list[Verdict]) -> tuple[tuple[Candidate, ...], int]:
    """The matches and then the other candidates, each best first; and how many subjects reach the threshold."""
    ranked = sorted(chain(*(each.candidates for each in verdicts)), key=lambda e: (not e.match, -e.score, e.subject))
    return tuple(ranked[: search.options.top]), sum(each.score >= search.threshold for each in ranked)
