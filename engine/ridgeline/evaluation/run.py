"""Running an evaluation and logging its raw results."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline.evaluation.protocol import Protocol
from ridgeline.gallery.commits import PreparedSegment, commit
from ridgeline.gallery.draft import Draft, print_id
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.snapshot import GalleryView, Snapshot
from ridgeline.inputs.prints import PrintInput
from ridgeline.inputs.sources import Sources
from ridgeline.logs.writing import Row, RunLog, search_row
from ridgeline.model.files import Model
from ridgeline.model.loaded import LoadedModel, load_model
from ridgeline.prints.features import Features
from ridgeline.runtime.parallel import Runner, slices
from ridgeline.runtime.timing import Stopwatch
from ridgeline.search.router import identify
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Rejection

REFUSED = -1.0
RANKS = 20
PRINTS_A_SHARE, PAIRS_A_SHARE = 25, 5000


@dataclass(frozen=True)
class TimedPrint:
    given: PrintInput  # without its image
    found: Features | Rejection
    stopwatch: Stopwatch


def extract_timed(model: Model, sources: Sources) -> list[TimedPrint]:
    """Extract prints one by one, as a search would, and with their positions hidden."""
    examined = []
    for given in sources:
        stopwatch = Stopwatch()
        found = load_model(model).extractor.extract(replace(given, finger=0), stopwatch)
        examined.append(TimedPrint(replace(given, image=b""), found, stopwatch))
    return examined


def evaluate(sources: Sources, model: Model, options: SearchOptions, log: RunLog, runner: Runner) -> list[Rejection]:
    """Extract, compare and search a labelled set, and log the raw results. Returns the prints that were refused."""
    with runner.pool(2 * len(sources)) as pool:

        def gathered(name: str, total: int, work: Callable[[Any], list], shares: Iterable[object]) -> list:
            return list(runner.track(chain.from_iterable(pool.map(work, shares)), total, name))

        prints = gathered(
            "extracting", len(sources), partial(extract_timed, model), sources.read_in_shares(PRINTS_A_SHARE)
        )
        protocol = Protocol.of([each.given.finger_name for each in prints], [each.given.impression for each in prints])
        if not len(protocol.probes) and not any(each.given.pattern for each in prints):
            raise RidgelineError(
                "nothing to evaluate: no finger has two impressions and no print has a pattern; "
                "give a manifest or shards with a 'subject' column"
            )
        rejections = [each.found for each in prints if isinstance(each.found, Rejection)]
        log.append("rejections", map(vars, rejections))
        log.append("prints", (_print_row(number, each) for number, each in enumerate(prints)))
        if not len(protocol.probes):
            return rejections
        pairs = protocol.pairs()
        shares = ((part, {i: prints[i].found for i in np.unique(part)}) for part in slices(pairs, PAIRS_A_SHARE))
        scores = np.array(gathered("comparing", len(pairs), partial(_score_pairs, model), shares))
        mated = protocol.fingers[pairs[:, 0]] == protocol.fingers[pairs[:, 1]]
        log.append_columns("comparisons", probe=pairs[:, 0], enrolled=pairs[:, 1], mated=mated, score=scores)
        with TemporaryDirectory() as folder:
            view = _enrol_by_finger(GalleryFolder(Path(folder)), model, [prints[i] for i in protocol.enrolled])
            probes, search = [prints[i] for i in protocol.probes], partial(_search_all, view, options)
            log.append("searches", gathered("searching", len(probes), search, slices(probes, PRINTS_A_SHARE)))
    return rejections


def _enrol_by_finger(folder: GalleryFolder, model: Model, prints: Sequence[TimedPrint]) -> GalleryView:
    """A gallery, without images, in which each finger is a subject of its own."""
    folder.create(model)
    view = GalleryView(folder)
    with folder.workspace() as workspace:
        draft = Draft(workspace, load_model(model).quantiser)
        for each in prints:
            if isinstance(each.found, Features):
                name = each.given.finger_name
                draft.add(print_id(name, 0, each.found.template.stored), name, each.found, None)
        commit(view, PreparedSegment(draft.finish(), model.digest))
    return view


def score_pair(loaded: LoadedModel, first: Features | Rejection, second: Features | Rejection) -> float:
    if isinstance(first, Features) and isinstance(second, Features):
        return loaded.scorer.score(first.template, second.template)
    return REFUSED


def _score_pairs(model: Model, share: tuple[np.ndarray, dict[int, Features | Rejection]]) -> list[float]:
    loaded, (pairs, prints) = load_model(model), share
    return [score_pair(loaded, prints[i], prints[j]) for i, j in pairs.tolist()]


def _search_all(view: GalleryView, options: SearchOptions, probes: list[TimedPrint]) -> list[Row]:
    with view.latest() as snapshot:
        return [_search(snapshot, probe, options) for probe in probes]


def _print_row(number: int, each: TimedPrint) -> Row:
    row = {
        "print": number,
        "source": each.given.source,
        "finger": each.given.finger_name,
        "true_pattern": each.given.pattern,
    }
    return row | (
        {"pattern": each.found.pattern, "quality": each.found.quality} if isinstance(each.found, Features) else {}
    )


def _search(snapshot: Snapshot, probe: TimedPrint, options: SearchOptions) -> Row:
    """Search with one probe, and give its log row. Any other finger's best score shows what a stranger would get."""
    finger, options = probe.given.finger_name, replace(options, top=RANKS)
    found = identify(snapshot, probe.given.source, [probe.found], options, probe.stopwatch)
    mate = next((each.score for each in found.candidates if each.subject == finger), None)
    return search_row(found) | {
        "finger": finger,
        "mate_score": mate,
        "mate_rank": None if mate is None else sum(each.score >= mate for each in found.candidates),  # A tie is a miss.
        "stranger_score": next((each.score for each in found.candidates if each.subject != finger), REFUSED),
    }
