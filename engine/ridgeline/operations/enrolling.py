"""Enrolment, in two steps. Any process can `prepare` a segment without a lock; a commit then makes it count."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path

import numpy as np

from ridgeline.errors import BadPrintError
from ridgeline.gallery import merging
from ridgeline.gallery.commits import PreparedSegment, commit, total
from ridgeline.gallery.partitions import split
from ridgeline.gallery.sweep import sweep_all
from ridgeline.gallery.view import GalleryView
from ridgeline.inputs.captures import Capture, encounter_of, parse_subject
from ridgeline.inputs.sources import Sources
from ridgeline.logs.reading import Logs
from ridgeline.logs.writing import Row
from ridgeline.operations.committing import commit_shares
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.operations.preparing import in_one_segment, prepare
from ridgeline.runtime.parallel import slices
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
    keys = np.fromiter(prepared.subject_keys, np.uint64)
    if not runner.merges_in_background:
        sweep_all(gallery.folder, own := split(gallery.folder.catalogue().partition_names, keys))
        merging.merge_if_due(gallery.view, own)
    found = runner.compute(check_subjects, gallery.view, keys)
    return _logged(gallery, replace(report, subjects=1, inconsistencies=tuple(found)))


def ingest(gallery: OpenGallery, sources: Sources, segment_rows: int | None = None) -> IngestReport:
    """Enrol many subjects' captures. Workers read their own shares, so this process never holds an image.

    A subject's rows may lie anywhere in the sources, so they are checked against each other once all are enrolled.
    """
    reports, named, runner = [], [np.empty(0, np.uint64)], gallery.runner
    with runner.pool(len(sources)) as pool:
        with runner.progress(len(sources), "ingesting") as advance:
            shares = sources.split(pool.share_size(len(sources), segment_rows or SEGMENT_ROWS))
            for done in commit_shares(gallery.view, pool, prepare, shares):
                reports.append(_logged(gallery, done.report))
                named.append(np.fromiter(done.subject_keys, np.uint64))
                advance(done.rows_read)
        keys = np.unique(np.concatenate(named))
        checked = pool.map(partial(check_subjects, gallery.view), slices(keys, CHECKED_TOGETHER))
        found = sorted(
            chain(*runner.track(checked, -(-len(keys) // CHECKED_TOGETHER), "checking")), key=attrgetter("subject")
        )
    gallery.log.append("inconsistencies", map(vars, found))
    return replace(total(reports), subjects=len(keys), inconsistencies=tuple(found))


def rejected(gallery: OpenGallery) -> list[Row]:
    """List each refused row once, with its latest reason, unless its source and subject have been enrolled since."""
    with gallery.view.latest() as state:
        logs = gallery.folder.logs
        rows = Logs(logs).query(_LATEST_REJECTIONS) if (logs / "rejections").exists() else []
        ids = state.stored_ids(row["subject"] for row in rows)
        held = state.prints_of(ids.values())
        sources = {subject: {each.source for each in held[stored]} for subject, stored in ids.items()}
        return [row for row in rows if row["source"] not in sources[row["subject"]]]


def _prepare_encounter(view: GalleryView, workspace: Path, subject: str, rows: list[Capture]) -> PreparedSegment:
    contents = []
    for row in rows:
        with suppress(BadPrintError):
            contents.append(row.read())
    encounter = encounter_of(contents)
    rows = [replace(row, subject=subject, encounter=row.encounter or encounter) for row in rows]
    return in_one_segment(view, workspace, prepare(view, workspace, Sources([rows])))


def check_subjects(view: GalleryView, keys: np.ndarray) -> list[Inconsistency]:
    """Check the enrolled prints of the subjects with these keys against each other."""
    found = []
    with view.latest() as state:
        for subject, enrolled in state.prints_by_key(keys).items():
            placed = [each for each in enrolled if each.finger]
            if len({each.finger for each in placed}) > 1 or any(each.finger != each.stated_finger for each in placed):
                from ridgeline.search import consistency, person

                found += consistency.check_person(load(state.model), subject, person.as_probe(placed))
    return found


def _logged(gallery: OpenGallery, report: IngestReport) -> IngestReport:
    gallery.log.append("ingests", [report.counts()])
    gallery.log.append("rejections", map(vars, report.rejections))
    gallery.log.append("inconsistencies", map(vars, report.inconsistencies))
    return report
