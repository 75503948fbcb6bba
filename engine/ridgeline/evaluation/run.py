"""Running an evaluation and logging its raw results."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline.evaluation.protocol import Protocol
from ridgeline.gallery.commits import Prepared, commit
from ridgeline.gallery.draft import Draft, print_id
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.snapshot import GalleryView, Snapshot
from ridgeline.inputs.prints import PrintInput
from ridgeline.inputs.sources import Sources
from ridgeline.logs import Row, RunLog, search_row
from ridgeline.model import Model
from ridgeline.pipeline import Features, Pipeline, pipeline_for
from ridgeline.search.router import identify
from ridgeline.timing import Stopwatch
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Rejection

REFUSED = -1.0
RANKS = 20

Track = Callable[[Iterable[Any], int, str], Iterable[Any]]
"""Wraps a long loop, given its length and name, to show progress."""


def untracked(items: Iterable[Any], total: int, name: str) -> Iterable[Any]:
    return items


@dataclass(frozen=True)
class Examined:
    given: PrintInput  # without its image
    found: Features | Rejection
    stopwatch: Stopwatch


def examine_all(pipeline: Pipeline, sources: Sources, track: Track = untracked) -> list[Examined]:
    """Finger positions are hidden."""
    examined: list[Examined] = []
    for given in track(sources, len(sources), "extracting"):
        if not examined:
            pipeline.extract(given)  # The first call loads compiled code, which is no stage's time.
        stopwatch = Stopwatch()
        found = pipeline.extract(replace(given, finger=0), stopwatch)
        examined.append(Examined(replace(given, image=b""), found, stopwatch))
    return examined


def evaluate(
    sources: Sources, model: Model, options: SearchOptions, log: RunLog, track: Track = untracked
) -> list[Rejection]:
    pipeline = pipeline_for(model)
    prints = examine_all(pipeline, sources, track)
    protocol = Protocol.of([each.given.finger_name for each in prints], [each.given.impression for each in prints])
    if not len(protocol.probes) and not any(each.given.pattern for each in prints):
        raise RidgelineError(
            "nothing to evaluate: no finger has two impressions and no print has a pattern; "
            "give a manifest or shards with a 'subject' column"
        )
    rejections = [each.found for each in prints if isinstance(each.found, Rejection)]
    log.append("rejections", map(vars, rejections))
    log.append("prints", (_print_row(number, each) for number, each in enumerate(prints)))
    if len(protocol.probes):
        pairs = protocol.pairs()
        scores = [
            score_pair(pipeline, prints[i].found, prints[j].found) for i, j in track(pairs, len(pairs), "comparing")
        ]
        mated = protocol.fingers[pairs[:, 0]] == protocol.fingers[pairs[:, 1]]
        log.append_columns(
            "comparisons", {"probe": pairs[:, 0], "enrolled": pairs[:, 1], "mated": mated, "score": np.array(scores)}
        )
        with TemporaryDirectory() as folder:
            snapshot = enrol_by_finger(GalleryFolder(Path(folder)), model, [prints[i] for i in protocol.enrolled])
            probes = track(protocol.probes, len(protocol.probes), "searching")
            log.append("searches", (_search(snapshot, prints[i], options) for i in probes))
    return rejections


def enrol_by_finger(folder: GalleryFolder, model: Model, prints: Sequence[Examined]) -> Snapshot:
    """A gallery, without images, in which each finger is a subject of its own."""
    folder.create(model)
    view = GalleryView(folder)
    with folder.workspace() as workspace:
        draft = Draft(workspace, pipeline_for(model))
        for each in prints:
            if isinstance(each.found, Features):
                name = each.given.finger_name
                draft.add(print_id(name, 0, each.found.template.stored), name, each.found, None)
        commit(view, Prepared(draft.finish(), model.digest))
    with view.latest() as snapshot:
        return snapshot


def score_pair(pipeline: Pipeline, first: Features | Rejection, second: Features | Rejection) -> float:
    if isinstance(first, Features) and isinstance(second, Features):
        return pipeline.score(first.template, second.template)
    return REFUSED


def _print_row(number: int, each: Examined) -> Row:
    row = {
        "print": number,
        "source": each.given.source,
        "finger": each.given.finger_name,
        "true_pattern": each.given.pattern,
    }
    return row | (
        {"pattern": each.found.pattern, "quality": each.found.quality} if isinstance(each.found, Features) else {}
    )


def _search(snapshot: Snapshot, probe: Examined, options: SearchOptions) -> Row:
    """Searches twice. The second covers all classes, as a stranger's would, so it shows what a stranger would score."""
    finger, options = probe.given.finger_name, replace(options, top=RANKS)
    wide = identify(snapshot, finger, [probe.found], replace(options, all_classes=True), Stopwatch())
    found = identify(snapshot, probe.given.source, [probe.found], options, probe.stopwatch)
    mate = next((each.score for each in found.candidates if each.subject == finger), None)
    return search_row(found) | {
        "finger": finger,
        "mate_score": mate,
        "mate_rank": None if mate is None else sum(each.score >= mate for each in found.candidates),  # A tie is a miss.
        "stranger_score": next((each.score for each in wide.candidates if each.subject != finger), REFUSED),
    }
