"""Links between the prints of different subjects: finding them, and listing them as pairs and groups.

A link names prints, by the first half of their ids. So it holds for as long as both are enrolled, whatever else their
subjects gain, and what is kept of it on disk names nobody.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from ridgeline.gallery.records import StoredPrint
from ridgeline.gallery.view import GalleryState
from ridgeline.model.loaded import load_model
from ridgeline.runtime.timing import Stopwatch
from ridgeline.search.person import as_probe
from ridgeline.search.router import Router
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Candidate, Duplicate, Identification, Status

MOST_PAIRS = 16  # A print that matches more subjects than this is *shared*, and they are listed once, as a group.
LINK = np.dtype(
    [
        *((name, "u8") for name in ("first", "second")),
        ("score", "f8"),
        *((name, "u1") for name in ("match", "agree", "disagree", "shared")),
    ]
)

Link = tuple[int, int, float, bool, int, int, bool]


class LinkFinder:
    """Searches with subjects' prints. It leaves out those known to be `shared`, so a group costs linear time."""

    def __init__(self, router: Router, options: SearchOptions, shared: Collection[int]) -> None:
        self._router, self._options, self._shared = router, options, set(shared)

    def links_of(self, own: list[StoredPrint]) -> Iterator[Link]:
        if not (prints := self._unshared(own)):
            return
        if (found := self._search(prints, own, 1)).more_matches:  # Nearly everyone has no other id, or one.
            found = self._search(prints, own, MOST_PAIRS)
        if found.more_matches:
            for probe in prints:
                yield from self._group(probe, own, found.candidates[0])
            if not (prints := self._unshared(own)):
                return
            found = self._search_on(prints, own, set())
        for each in _at_threshold(found):
            yield prints[0].tie_breaker, _witness(each), each.score, each.match, each.agree, each.disagree, False

    def _group(self, probe: StoredPrint, own: list[StoredPrint], best: Candidate) -> Iterator[Link]:
        """If this print is shared, a link to every print like it. `best` says how the subjects' other fingers fare."""
        if probe.tie_breaker in self._shared:
            return
        found = self._search_on([probe], own, self._shared)
        members = [each.subject for each in _at_threshold(found)]
        if len(members) + found.more_matches <= MOST_PAIRS:
            return
        template = probe.template()
        for each in chain(own, *self._router.state.prints_of(members).values()):
            score = load_model(self._router.state.model).scorer.score(template, each.template())
            if each == probe or score >= (found.threshold or 0):
                self._shared.add(each.tie_breaker)
                yield probe.tie_breaker, each.tie_breaker, best.score, best.match, best.agree, best.disagree, True

    def _search_on(self, prints: list[StoredPrint], own: list[StoredPrint], enough: Collection[int]) -> Identification:
        """List more and more, until no match is cut off or one rests on a print in `enough`."""
        top = MOST_PAIRS
        while (found := self._search(prints, own, top)).more_matches:
            if any(_witness(each) in enough for each in found.candidates):
                break
            top *= 8
        return found

    def _search(self, prints: list[StoredPrint], own: list[StoredPrint], top: int) -> Identification:
        options = replace(self._options, top=top)
        return self._router.identify("", as_probe(prints), options, Stopwatch(), own[0].subject_key)

    def _unshared(self, prints: list[StoredPrint]) -> list[StoredPrint]:
        return [each for each in prints if each.tie_breaker not in self._shared]


def list_duplicates(state: GalleryState, links: np.ndarray, threshold: float) -> list[Duplicate]:
    """Each pair or group of subjects once, with its highest score, best first. Deleted subjects are left out."""
    subjects = subjects_of(state, np.concatenate((links["first"], links["second"])))
    groups = _groups(links[links["shared"] > 0])
    members: dict[object, set[str]] = defaultdict(set)
    best: dict[object, Duplicate] = {}
    for first, second, score, match, agree, disagree, shared in np.sort(links, order="score").tolist():
        names = frozenset(subjects[each] for each in (first, second) if each in subjects)
        # Whoever has nothing in common with a group's member but the shared finger belongs to the group.
        key = groups[second] if shared or (second in groups and agree <= 1) else names
        if score >= threshold:
            members[key] |= names
            best[key] = Duplicate((), score, threshold, Status.MATCH if match else Status.CONFLICT, agree, disagree)
    # A person with very many ids has a group for each finger.
    large = [names for key, names in members.items() if isinstance(key, int)]
    listed = {
        tuple(sorted(names)): best[key]
        for key, names in sorted(members.items(), key=lambda item: best[item[0]].score)
        if len(names) > 1 and not (isinstance(key, int) and any(names < other for other in large))
    }
    found = (replace(each, subjects=names) for names, each in listed.items())
    return sorted(found, key=lambda each: (-each.score, each.subjects))


def _at_threshold(found: Identification) -> list[Candidate]:
    return [each for each in found.candidates if each.score >= (found.threshold or 0)]


def _witness(candidate: Candidate) -> int:
    """The enrolled print that a candidate's score rests on most."""
    return int(candidate.pairs[0].print_id[:16], 16)


def subjects_of(state: GalleryState, prints: np.ndarray) -> dict[int, str]:
    """Whose each of these prints is, if it is still enrolled."""
    found = (
        StoredPrint(segment, row)
        for snapshot in state.snapshots()
        for segment in snapshot.segments
        for row in np.flatnonzero(np.isin(segment.tie_breakers, prints) & segment.live).tolist()
    )
    return {each.tie_breaker: each.subject for each in found}


def _groups(links: np.ndarray) -> dict[int, int]:
    """For each linked print, one that stands for all that it is linked to, directly or not."""
    groups: dict[int, list[int]] = {}
    for ends in links[["first", "second"]].tolist():
        smaller, larger = sorted((groups.setdefault(each, [each]) for each in ends), key=len)
        if smaller is not larger:
            larger += smaller
            groups |= dict.fromkeys(smaller, larger)
    return {each: group[0] for each, group in groups.items()}
