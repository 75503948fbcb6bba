"""Enrolment, in two steps. Any process can `prepare` a segment without a lock; a commit then makes it count.

One person's enrolment is checked between the two. A bulk ingest is not.
"""

from dataclasses import replace
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ridgeline.errors import BadPrintError, RefusedError, RidgelineError
from ridgeline.gallery import arrivals
from ridgeline.gallery.commits import PreparedSegment, commit, total
from ridgeline.gallery.view import GalleryView
from ridgeline.inputs.captures import Capture, encounter_of, parse_subject
from ridgeline.inputs.sources import Sources
from ridgeline.operations.committing import commit_shares
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.operations.preparing import in_one_segment, prepare
from ridgeline.operations.upkeep import tidy
from ridgeline.runtime.parallel import slices
from ridgeline_schemas.registry import Action
from ridgeline_schemas.requests import OnDuplicate, SearchOptions
from ridgeline_schemas.results import Inconsistency, IngestReport

if TYPE_CHECKING:
    from ridgeline.operations.admitting import Findings

SEGMENT_ROWS = 1000
CHECKED_TOGETHER = 2000  # subjects


def enrol(
    gallery: OpenGallery,
    subject: str,
    rows: list[Capture],
    on_duplicate: OnDuplicate | str = OnDuplicate.REFUSE,
    fpir: float = SearchOptions.fpir,
) -> IngestReport:
    """Check one subject's captures, and enrol them in one commit and as one encounter.

    If the check objects, this raises RefusedError or, where that is to be allowed, enrols them and opens a case.
    """
    runner, subject, options = gallery.runner, parse_subject(subject), SearchOptions(fpir=fpir)
    if on_duplicate not in list(OnDuplicate):
        raise RidgelineError(f"on_duplicate must be {' or '.join(OnDuplicate)}, not {on_duplicate!r}")
    with gallery.folder.workspace() as workspace:
        prepared, findings = runner.compute(_prepare_and_check, gallery, workspace, subject, rows, options)
        if isinstance(findings, list):  # It waits here, where it keeps no worker from those whom it waits for.
            arrivals.wait_for(findings)
            findings = runner.compute(_check, gallery, subject, prepared, options)
        if (refusal := findings.refusal) and on_duplicate == OnDuplicate.REFUSE:
            named = refusal.subject, *(each.subject for each in refusal.candidates)
            gallery.record(Action.REFUSE, named, refused=refusal.refused)
            raise RefusedError(refusal)
        entry = gallery.entry(Action.ENROL, allowed=refusal.refused) if refusal else gallery.entry(Action.ENROL)
        report = runner.commit(commit, gallery.view, prepared, replace(entry, opens=findings.openings))
    tidy(gallery, np.fromiter(prepared.subject_keys, np.uint64))
    return _logged(gallery, replace(report, subjects=1, inconsistencies=findings.inconsistencies))


def ingest(gallery: OpenGallery, sources: Sources, segment_rows: int | None = None) -> IngestReport:
    """Enrol many subjects' captures. Workers read their own shares, so this process never holds an image.

    A subject's rows may lie anywhere in the sources, so they are checked against each other once all are enrolled.
    """
    reports, named, runner = [], [np.empty(0, np.uint64)], gallery.runner
    with runner.pool(len(sources)) as pool:
        with runner.progress(len(sources), "ingesting") as advance:
            shares = sources.split(pool.share_size(len(sources), segment_rows or SEGMENT_ROWS))
            for done in commit_shares(gallery.view, pool, prepare, shares, gallery.entry(Action.INGEST)):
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


def _prepare_and_check(
    gallery: OpenGallery, workspace: Path, subject: str, rows: list[Capture], options: SearchOptions
) -> tuple[PreparedSegment, Findings | list[Path]]:
    """The segment, and what the check finds or else the earlier enrolments that it must wait for."""
    from ridgeline.operations.admitting import rivals_of

    rows = [_in_memory(replace(row, subject=subject)) for row in rows]
    encounter = encounter_of(row.read() for row in rows if not row.fault)
    rows = [replace(row, encounter=row.encounter or encounter) for row in rows]
    prepared = in_one_segment(gallery.view, workspace, prepare(gallery.view, workspace, Sources([rows])))
    return prepared, rivals_of(gallery, workspace, prepared) or _check(gallery, subject, prepared, options)


def _check(gallery: OpenGallery, subject: str, prepared: PreparedSegment, options: SearchOptions) -> Findings:
    from ridgeline.operations import admitting

    return admitting.check(gallery, subject, prepared, options)


def _in_memory(row: Capture) -> Capture:
    try:
        return replace(row, image=row.read())
    except BadPrintError as error:
        return replace(row, fault=error.with_traceback(None))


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
