"""Enrolment, in two steps. Any process can `prepare` a segment without a lock; a commit then makes it count."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from ridgeline.errors import BadPrintError
from ridgeline.gallery import merging
from ridgeline.gallery.commits import PreparedSegment, commit
from ridgeline.gallery.snapshot import GalleryView
from ridgeline.gallery.sweep import sweep
from ridgeline.inputs.captures import Capture, encounter_of, parse_subject
from ridgeline.inputs.sources import Sources
from ridgeline.logs.reading import Logs
from ridgeline.logs.writing import Row
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.operations.preparing import prepare
from ridgeline.runtime.parallel import Pool, slices
from ridgeline_schemas.results import Inconsistency, IngestReport

SEGMENT_ROWS = 1000
CHECKED_TOGETHER = 2000  # subjects
_LATEST_REJECTIONS = """
SELECT source, subject, status, reason, run FROM rejections
QUALIFY row_number() OVER (PARTITION BY source, subject ORDER BY run DESC) = 1
ORDER BY run, regexp_replace(source, '(line|row|record) ([0-9]+).*', ''),
    try_cast(regexp_extract(source, '(line|row|record) ([0-9]+)', 2) AS BIGINT), source
"""


def enrol(gallery: OpenGallery, subject: str, rows: list[Capture]) -> IngestReport:
    """Enrol one subject's captures, in one commit and as one encounter, and check them against all that are theirs."""
    runner, subject = gallery.runner, parse_subject(subject)
    with gallery.folder.workspace() as workspace:
        prepared = runner.compute(_prepare_encounter, gallery.view, workspace, subject, rows)
        report = runner.commit(commit, gallery.view, prepared)
    if not runner.merges_in_background:
        sweep(gallery.folder)
        merging.merge_if_due(gallery.view)
    found = runner.compute(check_subjects, gallery.view, np.fromiter(prepared.subject_keys, np.uint64))
    return _logged(gallery, replace(report, subjects=1, inconsistencies=tuple(found)))


def ingest(gallery: OpenGallery, sources: Sources, segment_rows: int | None = None) -> IngestReport:
    """Enrol many subjects' captures. Workers read their own shares, so this process never holds an image.

    A subject's rows may lie anywhere in the sources, so they are checked against each other once all are enrolled.
    """
    reports, named, runner = [], [np.empty(0, np.uint64)], gallery.runner
    with runner.pool(len(sources)) as pool:
        with runner.progress(len(sources), "ingesting") as advance:
            shares = sources.split(pool.share_size(len(sources), segment_rows or SEGMENT_ROWS))
            for prepared, report in commit_shares(gallery.view, pool, prepare, shares):
                reports.append(_logged(gallery, report))
                named.append(np.fromiter(prepared.subject_keys, np.uint64))
                advance(prepared.rows_read)
        keys = np.unique(np.concatenate(named))
        checked = pool.map(partial(check_subjects, gallery.view), slices(keys, CHECKED_TOGETHER))
        found = sorted(
            chain(*runner.track(checked, -(-len(keys) // CHECKED_TOGETHER), "checking")), key=attrgetter("subject")
        )
    gallery.log.append("inconsistencies", map(vars, found))
    return IngestReport(
        enrolled=sum(report.enrolled for report in reports),
        already_enrolled=sum(report.already_enrolled for report in reports),
        rejections=tuple(each for report in reports for each in report.rejections),
        subjects=len(keys),
        updated=sum(report.updated for report in reports),
        inconsistencies=tuple(found),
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


def _prepare_encounter(view: GalleryView, workspace: Path, subject: str, rows: list[Capture]) -> PreparedSegment:
    contents = []
    for row in rows:
        with suppress(BadPrintError):
            contents.append(row.read())
    encounter = encounter_of(contents)
    rows = [replace(row, subject=subject, encounter=row.encounter or encounter) for row in rows]
    return prepare(view, workspace, Sources([rows]))


def check_subjects(view: GalleryView, keys: np.ndarray) -> list[Inconsistency]:
    """Check the enrolled prints of the subjects with these keys against each other."""
    found = []
    with view.latest() as snapshot:
        for subject, enrolled in snapshot.prints_by_key(keys).items():
            placed = [each for each in enrolled if each.finger]
            if len({each.finger for each in placed}) > 1 or any(each.finger != each.stated_finger for each in placed):
                from ridgeline.search import consistency, router

                found += consistency.check_person(load(snapshot.model), subject, router.as_probe(placed))
    return found


def _logged(gallery: OpenGallery, report: IngestReport) -> IngestReport:
    gallery.log.append("ingests", [report.counts()])
    gallery.log.append("rejections", map(vars, report.rejections))
    gallery.log.append("inconsistencies", map(vars, report.inconsistencies))
    return report
