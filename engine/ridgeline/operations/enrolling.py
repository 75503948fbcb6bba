"""Enrolment, in two steps. Any process can `prepare` a segment without a lock; a commit then makes it count."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ridgeline.errors import UnreadableError
from ridgeline.gallery import merging
from ridgeline.gallery.commits import PreparedSegment, commit
from ridgeline.gallery.draft import Draft, print_id
from ridgeline.gallery.segment import subject_key
from ridgeline.gallery.snapshot import GalleryView
from ridgeline.gallery.sweep import sweep
from ridgeline.inputs.prints import LONGEST_SUBJECT, PrintInput, parse_subject
from ridgeline.inputs.sources import Sources
from ridgeline.logs.reading import Logs
from ridgeline.logs.writing import Row
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.runtime.parallel import Pool, batches
from ridgeline_schemas.results import IngestReport, Rejection

SEGMENT_ROWS = 1000
LOOK_UP_ROWS = 50
_LATEST_REJECTIONS = """
SELECT source, subject, status, reason, run FROM rejections
QUALIFY row_number() OVER (PARTITION BY source, subject ORDER BY run DESC) = 1
ORDER BY run, regexp_replace(source, '(line|row|record) ([0-9]+).*', ''),
    try_cast(regexp_extract(source, '(line|row|record) ([0-9]+)', 2) AS BIGINT), source
"""


def enrol(gallery: OpenGallery, subject: str, rows: list[PrintInput]) -> IngestReport:
    """Enrol one subject's prints, in one commit."""
    runner, subject = gallery.runner, parse_subject(subject)
    sources = Sources([[replace(row, subject=subject) for row in rows]])
    with gallery.folder.workspace() as workspace:
        report = runner.commit(commit, gallery.view, runner.compute(prepare, gallery.view, workspace, sources))
    if not runner.merges_in_background:
        sweep(gallery.folder)
        merging.merge_if_due(gallery.view)
    return replace(_logged(gallery, report), subjects=1)


def ingest(gallery: OpenGallery, sources: Sources, segment_rows: int | None = None) -> IngestReport:
    """Enrol many subjects' prints. Workers read their own shares, so this process never holds an image."""
    reports, named = [], [np.empty(0, np.uint64)]
    with gallery.runner.pool(len(sources)) as pool, gallery.runner.progress(len(sources), "ingesting") as advance:
        shares = sources.split(pool.share_size(len(sources), segment_rows or SEGMENT_ROWS))
        for prepared, report in commit_shares(gallery.view, pool, prepare, shares):
            reports.append(_logged(gallery, report))
            named.append(np.fromiter(prepared.subject_keys, np.uint64))
            advance(sum(report.counts().values()))
    return IngestReport(
        enrolled=sum(report.enrolled for report in reports),
        already_enrolled=sum(report.already_enrolled for report in reports),
        rejections=tuple(each for report in reports for each in report.rejections),
        subjects=len(np.unique(np.concatenate(named))),
    )


def rejected(gallery: OpenGallery) -> list[Row]:
    """List each refused row once, with its latest reason, unless its source and subject have been enrolled since."""
    with gallery.view.latest() as snapshot:
        logs = gallery.folder.logs
        rows = Logs(logs).query(_LATEST_REJECTIONS) if (logs / "rejections").exists() else []
        ids = snapshot.stored_ids(row["subject"] for row in rows)
        held = snapshot.prints_of(ids.values())
        sources = {subject: {each.source for each in held[stored]} for subject, stored in ids.items()}
        return [row for row in rows if row["source"] not in sources[row["subject"]]]


def commit_shares(
    view: GalleryView, pool: Pool, make: Callable[[GalleryView, Path, Any], PreparedSegment], shares: Iterable[Any]
) -> Iterator[tuple[PreparedSegment, IngestReport]]:
    """Have the pool `make` a segment of each share, and commit each in turn, merging segments on the way."""
    sweep(view.folder)
    with view.folder.workspace() as workspace:
        for prepared in pool.map(partial(make, view, workspace), shares):
            yield prepared, commit(view, prepared)
            merging.merge_if_due(view, more_to_come=True)
    merging.merge_if_due(view)


def prepare(view: GalleryView, workspace: Path, sources: Sources) -> PreparedSegment:
    """Extract the prints that the gallery lacks into a new segment."""
    with view.latest() as snapshot:
        model, digest = load(snapshot.model), snapshot.catalogue.model
    draft, already, rejections, named = Draft(workspace, model.quantiser), 0, [], set[int]()
    for batch in batches(sources, LOOK_UP_ROWS):
        with view.latest() as snapshot:
            ids = snapshot.stored_ids(given.subject for given in batch)
            held = snapshot.prints_of(ids.values())
            known_dpi = {each.print_id: each.dpi for each in chain(*held.values())}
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
        for identity, given, found in zip(identities, new, model.extractor.extract_all(new), strict=True):
            if isinstance(found, Rejection):
                rejections.append(found)
            else:
                draft.add(identity, given.subject, found, given.read(), given.named_from)
    return PreparedSegment(draft.finish(), digest, already, tuple(rejections), frozenset(named))


def _logged(gallery: OpenGallery, report: IngestReport) -> IngestReport:
    gallery.log.append("ingests", [report.counts()])
    gallery.log.append("rejections", map(vars, report.rejections))
    return report
