"""One search, from a probe's features to a decision. Every interface goes through `identify`."""

from collections import Counter
from collections.abc import Collection, Sequence

from ridgeline.errors import RidgelineError
from ridgeline.gallery.records import StoredPrint
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.inputs.probes import MOST_PRINTS
from ridgeline.prints.features import Features
from ridgeline.runtime.parallel import batches
from ridgeline.runtime.timing import Stopwatch
from ridgeline.search import effort, fusion
from ridgeline.search.scan import Scanner
from ridgeline.search.scoring import Scores
from ridgeline.search.shortlist import Votes
from ridgeline_schemas.patterns import PATTERNS
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Identification, ProbePrint, Rejection, Searched, Status

WITHOUT_INDEX = 32  # A gallery of so few prints is re-ranked whole.
FOLLOWED_UP = 3  # leading subjects whose other prints are compared too; each match after the first adds one
SPARE_PLACES = 2  # If more subjects than this match, the shortlist grows by as many, so that they hide no weaker match.


def as_probe(enrolled: Collection[StoredPrint]) -> list[Features]:
    """Enrolled prints, to search with. Of too many, each position gives its best, then its next best, and so on."""
    turns, taken = {}, Counter[int]()
    for stored in sorted(enrolled, key=lambda each: (-each.quality, each.tie_breaker)):
        taken[stored.finger] += 1
        turns[stored] = taken[stored.finger]
    return [each.features() for each in sorted(turns, key=turns.__getitem__)[:MOST_PRINTS]]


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
    threshold = fusion.threshold(options.fpir, snapshot.catalogue.fingers)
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
    if options.exhaustive or snapshot.catalogue.prints <= WITHOUT_INDEX:
        votes = []
        with stopwatch.stage("rerank"):
            for some in batches((stored for stored in snapshot.prints() if stored not in without), 1000):
                scores.add_all(some)
    else:
        with stopwatch.stage("index"):
            votes = [Votes(snapshot, scanner or Scanner(), each, options) for each in prints]
        _rerank(scores, votes, options.top, without, stopwatch)
    with stopwatch.stage("decide"):
        candidates, reached = scores.candidates(options.top), len(scores.at_threshold())
    return Identification(
        probe=name,
        status=Status.NO_MATCH if not reached else Status.MATCH if candidates[0].match else Status.CONFLICT,
        reason=reason or (None if snapshot.catalogue.prints else "the gallery is empty"),
        candidates=candidates,
        more_matches=reached > options.top,
        threshold=threshold,
        searched=Searched(PATTERNS, True, 1.0, sum(each.scanned for each in votes), len(scores)),
        prints=tuple(
            ProbePrint(each.source, each.finger, each.pattern, each.quality, each.dpi, each.dpi_from) for each in prints
        ),
        rejections=rejections,
        milliseconds=stopwatch.milliseconds(),
    )


def _rerank(
    scores: Scores, votes: list[Votes], top: int, without: Collection[StoredPrint], stopwatch: Stopwatch
) -> None:
    """Score each probe print against its shortlist, and then all of them against every print of the leaders."""
    more = 0
    while True:
        with stopwatch.stage("index"):
            pairs = [(probe, stored) for probe, each in enumerate(votes) for stored in each.shortlist(more, without)]
        with stopwatch.stage("rerank"):
            scores.add(pairs)
        with stopwatch.stage("decide"):
            reached = len(scores.at_threshold())
        if reached > top or reached <= more + SPARE_PLACES:
            break
        more = reached
    with stopwatch.stage("rerank"):
        leaders = scores.ranking()[: FOLLOWED_UP + max(reached - 1, 0)]
        scores.add_all([stored for subject in leaders for stored in scores.enrolled[subject]])
