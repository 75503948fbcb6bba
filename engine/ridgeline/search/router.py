"""One search, from a probe's features to a decision. Every interface goes through `identify`."""

from collections import Counter
from collections.abc import Collection, Sequence

from ridgeline.errors import RidgelineError
from ridgeline.gallery.records import StoredPrint
from ridgeline.gallery.selection import Selection, prints_in, select
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.inputs.probes import MOST_PRINTS
from ridgeline.model.loaded import load_model
from ridgeline.prints.attributes import parse_where
from ridgeline.prints.features import Features
from ridgeline.runtime.parallel import batches
from ridgeline.runtime.timing import Stopwatch
from ridgeline.search import effort, fusion
from ridgeline.search.confirming import confirm
from ridgeline.search.consistency import check_person
from ridgeline.search.queries import make_query
from ridgeline.search.scan import Scanner
from ridgeline.search.scoring import Scores
from ridgeline.search.shortlist import Votes, shortlist
from ridgeline_schemas.patterns import PATTERNS
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Identification, ProbePrint, Rejection, Searched, Status

WITHOUT_INDEX = 32  # A gallery of so few prints is re-ranked whole.
SPARE_PLACES = 2  # If more subjects than this match, the shortlist grows by as many, so that they hide no weaker match.


def as_probe(enrolled: Collection[StoredPrint]) -> list[Features]:
    """Enrolled prints, to search with. Of too many, each position gives its best, then its next best, and so on."""
    prints = sorted(enrolled, key=lambda each: each.tie_breaker)
    order = _in_turns([each.quality for each in prints], [each.finger for each in prints])
    return [prints[number].features() for number in order[:MOST_PRINTS]]


def identify(
    snapshot: Snapshot,
    name: str,
    extracted: Sequence[Features | Rejection],
    options: SearchOptions,
    stopwatch: Stopwatch,
    scanner: Scanner | None = None,
    without: Collection[StoredPrint] = (),
) -> Identification:
    """Search a snapshot with a probe's extracted prints, leaving out the enrolled prints in `without`."""
    with stopwatch.stage("index"):
        selection = select(snapshot, parse_where(options.where))
    threshold = fusion.threshold(options.fpir, selection.fingers)
    effort.require_level(options.effort)
    if options.top < 1:
        raise RidgelineError(f"top must be at least 1, not {options.top}")
    if not extracted:
        raise RidgelineError("a probe must have at least one print")
    prints = [each for each in extracted if isinstance(each, Features)]
    rejections = tuple(each for each in extracted if isinstance(each, Rejection))
    reason = "; ".join(each.reason if len(extracted) == 1 else f"{each.source}: {each.reason}" for each in rejections)
    if not prints:
        status = Status.UNUSABLE if any(each.status is Status.UNUSABLE for each in rejections) else Status.UNREADABLE
        return Identification(name, status, reason, rejections=rejections, milliseconds=stopwatch.milliseconds())

    with stopwatch.stage("rerank"):
        scores = Scores(snapshot, prints, threshold)
    if options.exhaustive or selection.prints <= WITHOUT_INDEX:
        votes = []
        with stopwatch.stage("rerank"):
            for some in batches((stored for stored in prints_in(snapshot, selection) if stored not in without), 1000):
                scores.add_all(some)
    else:
        with stopwatch.stage("index"):
            votes = _vote(snapshot, selection, scanner or Scanner(), scores, options)
        _rerank(scores, votes, options.top, without, stopwatch)
    with stopwatch.stage("decide"):
        candidates, reached = scores.candidates(options.top), len(scores.at_threshold())
        inconsistencies = check_person(load_model(snapshot.model), name, prints, scores.repeats)
    nobody = "no subject has those attributes" if snapshot.catalogue.prints else "the gallery is empty"
    share = selection.prints / snapshot.catalogue.prints if snapshot.catalogue.prints else 1.0
    return Identification(
        probe=name,
        status=Status.NO_MATCH if not reached else Status.MATCH if candidates[0].match else Status.CONFLICT,
        reason=reason or (None if selection.prints else nobody),
        candidates=candidates,
        more_matches=reached > options.top,
        threshold=threshold,
        searched=Searched(PATTERNS, True, share, sum(each.scanned for each in votes), len(scores)),
        prints=tuple(
            ProbePrint(each.source, each.finger, each.pattern, each.quality, each.dpi, each.dpi_from, each.box)
            for each in prints
        ),
        rejections=rejections,
        milliseconds=stopwatch.milliseconds(),
        inconsistencies=tuple(inconsistencies),
    )


def _vote(
    snapshot: Snapshot, selection: Selection, scanner: Scanner, scores: Scores, options: SearchOptions
) -> list[Votes]:
    """Scan the index with each of the probe's prints. The clearest gets a whole search, and the others less."""
    prints, votes = scores.prints, {}
    for rank, number in enumerate(_in_turns([each.quality for each in prints], scores.fingers.tolist())):
        probe = prints[number]
        plan = effort.plan(options.effort, selection.prints, len(probe.template.anchors), rank, len(prints))
        query = make_query(snapshot, selection, scanner, probe, plan, options)
        votes[number] = Votes(snapshot, scanner, probe, query, plan)
    return [votes[number] for number in range(len(prints))]


def _in_turns(qualities: Sequence[int], fingers: Sequence[int]) -> list[int]:
    """Prints' indexes: each finger's clearest, from the clearest down, then each finger's next, and so on."""
    turns, taken = {}, Counter[int]()
    for number in sorted(range(len(qualities)), key=lambda each: -qualities[each]):
        taken[fingers[number]] += 1
        turns[number] = taken[fingers[number]]
    return sorted(turns, key=turns.__getitem__)


def _rerank(
    scores: Scores, votes: list[Votes], top: int, without: Collection[StoredPrint], stopwatch: Stopwatch
) -> None:
    """Score each probe print against its part of the shortlist, and confirm the leaders."""
    more, confirmed = 0, set[str]()
    while True:
        with stopwatch.stage("index"):
            pairs = shortlist(votes, top, more, without)
        with stopwatch.stage("rerank"):
            scores.add(pairs)
            confirm(scores, confirmed)
            reached = len(scores.at_threshold())
        if reached > top or reached <= more + SPARE_PLACES:
            return
        more = reached
