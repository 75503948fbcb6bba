"""Enrolment, in two steps. Any process can `prepare` a segment without a lock; a commit then makes it count."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ridgeline.errors import UnreadableError
from ridgeline.gallery import merging
from ridgeline.gallery.commits import Prepared, commit
from ridgeline.gallery.draft import Draft, print_id
from ridgeline.gallery.segment import subject_key
from ridgeline.gallery.snapshot import GalleryView
from ridgeline.gallery.sweep import sweep
from ridgeline.inputs.prints import LONGEST_SUBJECT, PrintInput
from ridgeline.spreading import Spread, batches
from ridgeline_schemas.results import IngestReport, Rejection

SEGMENT_ROWS = 1000
LOOK_UP_ROWS = 50


def prepare(view: GalleryView, workspace: Path, prints: Iterable[PrintInput]) -> Prepared:
    """Extract the prints that the gallery lacks into a new segment. They have been through `unpack`."""
    with view.latest() as snapshot:
        pipeline, model = snapshot.pipeline, snapshot.manifest.model
    draft, already, rejections, named = Draft(workspace, pipeline), 0, [], set[int]()
    for batch in batches(prints, LOOK_UP_ROWS):
        with view.latest() as snapshot:
            ids = snapshot.stored_ids(given.subject for given in batch)
            held = snapshot.prints_of(ids.values())
            known_dpi = {each.value("print_id"): each.value("dpi") for each in itertools.chain(*held.values())}
        named.update(map(subject_key, filter(None, ids.values())))
        identities, new = [], []
        for given in (replace(each, subject=ids[each.subject]) for each in batch):
            if len(given.subject) > LONGEST_SUBJECT and not held[given.subject]:
                given = replace(given, fault=UnreadableError(f"the subject has over {LONGEST_SUBJECT} characters"))
            identity = b"" if given.fault else print_id(given.subject, given.finger, given.read())
            if identity in known_dpi and given.dpi in (None, known_dpi[identity]):
                already += 1
            else:
                identities.append(identity)
                new.append(given)
        for identity, given, found in zip(identities, new, pipeline.extract_all(new), strict=True):
            if isinstance(found, Rejection):
                rejections.append(found)
            else:
                draft.add(identity, given.subject, found, given.read(), named_from=given.named_from)
    return Prepared(draft.finish(), model, already, tuple(rejections), frozenset(named))


def enrol(
    view: GalleryView,
    shares: Iterable[Any],
    spread: Spread = map,
    make: Callable[[GalleryView, Path, Any], Prepared] = prepare,
) -> Iterator[IngestReport]:
    """Make a segment of each share and commit it, merging segments on the way.

    Yields a report after each commit. A subject's rows may lie in several shares, so a last report counts the subjects.
    """
    sweep(view.folder)
    named = [np.empty(0, np.uint64)]
    with view.folder.workspace() as workspace:
        for prepared in spread(partial(make, view, workspace), shares):
            named.append(np.fromiter(prepared.subject_keys, np.uint64))
            yield commit(view, prepared)
            merging.tidy(view, more_to_come=True)
    merging.tidy(view)
    yield IngestReport(subjects=len(np.unique(np.concatenate(named))))


def combined(reports: Iterable[IngestReport]) -> IngestReport:
    reports = list(reports)
    return IngestReport(
        sum(report.enrolled for report in reports),
        sum(report.already_enrolled for report in reports),
        tuple(each for report in reports for each in report.rejections),
        sum(report.subjects for report in reports),
    )
