"""An evaluation's searches: who is enrolled, what each probe is, and what the log keeps of its result."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import itemgetter
from typing import Any

from ridgeline.evaluation.protocol import Protocol
from ridgeline.gallery.commits import PreparedSegment, commit
from ridgeline.gallery.draft import Draft, capture_id
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.view import GalleryView
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.sources import Sources
from ridgeline.logs.writing import Row, search_row
from ridgeline.model.files import Model
from ridgeline.model.loaded import load_model
from ridgeline.prints.features import Features
from ridgeline.runtime.timing import Stopwatch
from ridgeline.search.router import Router
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Rejection

REFUSED = -1.0
RANKS = 20


@dataclass(frozen=True)
class Design:
    """How an evaluation searches."""

    options: SearchOptions = field(default_factory=SearchOptions)
    by_person: bool = False  # a probe is all of a person's fingers, and not one
    positions: bool = False  # whether the matcher is told each print's position
    probes: Sources | None = None  # By default, they are each finger's later impressions.


@dataclass(frozen=True)
class TimedPrint:
    given: Capture  # without its image
    found: Features | Rejection
    finger: str | None  # a name that all its impressions share; None for a slap's finger that could not be told
    stopwatch: Stopwatch  # The prints of one capture share theirs.


@dataclass(frozen=True)
class Trial:
    subject: str  # a finger or a person
    prints: list[TimedPrint]
    mated: bool


def arrange(
    prints: Sequence[TimedPrint], protocol: Protocol, design: Design
) -> tuple[dict[str, list[TimedPrint]], list[Trial]]:
    """Each subject's prints to enrol, and the searches to make."""
    if not design.positions:
        prints = [replace(each, found=_hidden(each.found)) for each in prints]
    if not design.by_person:
        enrolled = _grouped((prints[i].finger, prints[i]) for i in protocol.enrolled if prints[i].finger)
        probes = [(each.finger, [each]) for each in map(prints.__getitem__, protocol.probes) if each.finger]
    else:
        if protocol.apart:
            first, later = (_occasions(prints[i] for i in some) for some in (protocol.enrolled, protocol.probes))
        else:
            people = _grouped((occasion[0].given.person, occasion) for occasion in _occasions(prints)).values()
            first, later = [own[0] for own in people], [occasion for own in people for occasion in own[1:]]
        enrolled = _grouped((each.given.person, each) for occasion in first for each in occasion)
        probes = [(occasion[0].given.person, occasion) for occasion in later]
    return enrolled, [Trial(subject, own, subject in enrolled) for subject, own in probes]


def enrol(folder: GalleryFolder, model: Model, subjects: Mapping[str, list[TimedPrint]]) -> GalleryView:
    """A gallery of these prints, without images."""
    folder.create(model)
    view = GalleryView(folder)
    with folder.workspace() as workspace:
        draft = Draft(workspace, load_model(model).quantiser)
        for subject, prints in subjects.items():
            for found in (each.found for each in prints if isinstance(each.found, Features)):
                draft.add(capture_id(subject, found.finger, found.template.stored), Capture("", b"", subject), [found])
        commit(view, PreparedSegment(draft.finish(), model.digest))
    return view


def search_all(view: GalleryView, options: SearchOptions, trials: list[Trial]) -> list[Row]:
    with view.latest() as state:
        return [_search(Router(state), trial, replace(options, top=RANKS)) for trial in trials]


def _occasions(prints: Iterable[TimedPrint]) -> list[list[TimedPrint]]:
    """People's prints as they were taken together, the earliest first.

    An occasion is a stated impression or encounter. Without either, it is each position's first image, or second...
    """
    turns, occasions = Counter[tuple[str, int]](), defaultdict[tuple[int, str, str | None], list](list)
    for _, same_capture in groupby(prints, lambda each: id(each.stopwatch)):
        given = (own := list(same_capture))[0].given
        turns[given.person, given.finger] += 1
        if given.impression is not None:
            occasions[given.impression, given.person, None] += own
        else:
            occasions[0 if given.encounter else turns[given.person, given.finger], given.person, given.encounter] += own
    return [occasions[key] for key in sorted(occasions, key=itemgetter(0))]


def _hidden(found: Features | Rejection) -> Features | Rejection:
    return replace(found, finger=0, stated=0) if isinstance(found, Features) else found


def _grouped[Item](pairs: Iterable[tuple[Any, Item]]) -> dict[str, list[Item]]:
    groups: dict[str, list[Item]] = {}
    for subject, each in pairs:
        groups.setdefault(subject, []).append(each)
    return groups


def _search(router: Router, trial: Trial, options: SearchOptions) -> Row:
    """Search with one probe, and give its log row. Any other subject's best score shows what a stranger would get."""
    stopwatch = Stopwatch.total({each.stopwatch for each in trial.prints})
    found = router.identify(trial.prints[0].given.source, [each.found for each in trial.prints], options, stopwatch)
    candidates = [
        each for each in found.candidates if each.match or each.score < (found.threshold or 0)
    ]  # no conflicts
    mate = next((each.score for each in candidates if each.subject == trial.subject), None)
    return search_row(found) | {
        "finger": trial.subject,
        "mated": trial.mated,
        "mate_score": mate,
        "mate_rank": None if mate is None else sum(each.score >= mate for each in candidates),  # A tie is a miss.
        "stranger_score": next((each.score for each in candidates if each.subject != trial.subject), REFUSED),
    }
