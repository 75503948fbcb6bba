"""Moving a gallery to another model or format.

The stored images are extracted again into a second gallery inside the first, which takes its place once it has caught
up. Until then the first is searched and written as ever, and a stopped migration goes on from what the second holds.
"""

import os
import shutil
import uuid
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ridgeline.errors import GalleryError, UnreadableError, UnusableError
from ridgeline.gallery import backlog, merging
from ridgeline.gallery.commits import PreparedSegment, commit, locked
from ridgeline.gallery.draft import Draft
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.records import StoredPrint, as_given
from ridgeline.gallery.snapshot import GalleryView, Snapshot
from ridgeline.gallery.sweep import sweep
from ridgeline.inputs.captures import Capture, rejection
from ridgeline.model.files import Model
from ridgeline.operations import enrolling
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.operations.preparing import LOOK_UP_ROWS
from ridgeline.prints.features import Features
from ridgeline.runtime.files import flush
from ridgeline.runtime.parallel import Pool, ReportProgress, batches, slices
from ridgeline_schemas.catalogue import FORMAT
from ridgeline_schemas.results import IngestReport, MigrationReport, Rejection, Status

MIGRATION_LOCK = "migration.lock"
LAST_FEW = 10  # captures that may be extracted while commits wait


@dataclass(frozen=True)
class _Lost(Rejection):
    version: int


def migrate(gallery: OpenGallery, model: Model | None, again: bool, drop_unusable: bool) -> MigrationReport:
    """Extract the stored images with this model, or the gallery's own, if that or the format is new or `again` is set.

    If some print cannot be extracted, the gallery stays as it is, unless `drop_unusable` accepts the loss.
    """
    catalogue, model = gallery.folder.catalogue(), model or gallery.model()
    if not again and (catalogue.format, catalogue.model) == (FORMAT, model.digest):
        return _unchanged(gallery)
    log = gallery.log
    with gallery.runner.pool(catalogue.prints) as pool, gallery.runner.progress(catalogue.prints, "extracting") as done:
        report = _migrate(gallery.view, model, drop_unusable, pool, done)
    log.append("rejections", map(vars, report.rejections))
    return report


def abandon(gallery: OpenGallery) -> MigrationReport:
    """Discard the work of a stopped migration."""
    with gallery.folder.exclusive(MIGRATION_LOCK, "migration"):
        _remove_second(gallery.folder)
    return _unchanged(gallery)


def _unchanged(gallery: OpenGallery) -> MigrationReport:
    return MigrationReport(False, (info := gallery.info()).model, info.prints, 0)


def _migrate(
    view: GalleryView, model: Model, drop_unusable: bool, pool: Pool, advance: ReportProgress
) -> MigrationReport:
    folder = view.folder
    with folder.exclusive(MIGRATION_LOCK, "migration"):
        if folder.migration.exists() and folder.migration.catalogue().model != model.digest:
            _remove_second(folder)
        folder.migration.create(model)
        second, lost, extracted = GalleryView(folder.migration), dict[int, Rejection](), 0
        prepare, dropped = partial(_prepare, view, drop_unusable), list[Rejection]()
        advance(folder.migration.catalogue().prints)

        def missing() -> np.ndarray:
            lacking, failed = backlog.reconcile(view, second), np.fromiter(lost, np.uint64)
            for version in failed[~np.isin(failed, lacking["version"])].tolist():
                del lost[version]
            return lacking[~np.isin(lacking["version"], failed)]

        def count(report: IngestReport) -> None:
            nonlocal extracted
            lost.update({each.version: each for each in report.rejections if isinstance(each, _Lost)})
            dropped.extend(each for each in report.rejections if not isinstance(each, _Lost))
            extracted += report.enrolled
            advance(report.enrolled + report.rejected)

        while True:
            shares = slices(lacking := missing(), pool.share_size(len(lacking), enrolling.SEGMENT_ROWS))
            for _, report in enrolling.commit_shares(second, pool, prepare, shares):
                count(report)
            with folder.lock(merging.MERGE_LOCK), locked(view) as old:
                if len(last := missing()) > LAST_FEW:
                    continue
                with second.folder.workspace() as workspace:
                    count(commit(second, prepare(second, workspace, last)))
                new = folder.migration.catalogue()
                if unaccounted := len(missing()):
                    raise GalleryError(f"{unaccounted} captures are not accounted for")
                if swapped := drop_unusable or not lost:
                    _swap(old, second)
                break
        if swapped:
            _remove_second(folder)
    rejections = tuple(
        Rejection(each.source, each.subject, each.status, each.reason) for each in (*lost.values(), *dropped)
    )
    return MigrationReport(swapped, model.spec.name, new.prints, extracted, rejections)


def _prepare(
    view: GalleryView, drop_unusable: bool, second: GalleryView, workspace: Path, share: np.ndarray
) -> PreparedSegment:
    with second.latest() as new, view.latest() as old:
        model = load(new.model)
        draft, lost = Draft(workspace, model.quantiser), list[Rejection]()
        for batch in batches(backlog.find(old, share), LOOK_UP_ROWS):
            captures = list(map(_as_given, batch))
            for held, given, found in zip(batch, captures, model.extractor.extract_all(captures), strict=True):
                prints, first = [each for each in found if isinstance(each, Features)], held[0]
                loss = _loss(given, found, len(held)) if len(prints) < len(held) else None
                if loss and not (prints and drop_unusable):
                    lost.append(_Lost(**vars(loss), version=first.version))
                else:
                    draft.add(first.capture_id, given, prints, first.enrolled_at, first.version)
                    lost += [loss] if loss else []
    return PreparedSegment(draft.finish(), new.catalogue.model, 0, tuple(lost))


def _loss(given: Capture, found: list[Features | Rejection], before: int) -> Rejection:
    """Why a capture gives fewer prints than before."""
    refused = next((each for each in found if isinstance(each, Rejection)), None)
    if refused and refused.status is Status.UNREADABLE and not given.fault:
        # It was decoded once and its bytes are sound, so the fault is this machine's.
        raise GalleryError(f"a sound image of {given.subject} cannot be decoded here: {refused.reason}")
    return refused or rejection(given, UnusableError(f"only {len(found)} of its {before} fingers are found again"))


def _as_given(prints: list[StoredPrint]) -> Capture:
    try:
        return as_given(prints)
    except GalleryError as error:
        return Capture(prints[0].source, b"", prints[0].subject, fault=UnreadableError(str(error)))


def _swap(old: Snapshot, second: GalleryView) -> None:
    """The caller holds the commit lock. Files are linked, so the second gallery is whole until this is done."""
    folder = old.folder
    with second.latest() as new:
        if new.catalogue.model != old.catalogue.model:
            folder.keep_model(second.folder.model(new.catalogue))
        entries = tuple(replace(each.entry, name=uuid.uuid4().hex) for each in new.segments)
        for segment, entry in zip(new.segments, entries, strict=True):
            copy = shutil.copytree(segment.folder, folder.segments / entry.name, copy_function=os.link)
            flush(copy, folder.segments)
        folder.publish(replace(new.catalogue, segments=entries))


def _remove_second(folder: GalleryFolder) -> None:
    with folder.workspace() as bin_, folder.lock(merging.MERGE_LOCK), folder.lock():
        if folder.migration.path.exists():
            folder.migration.path.rename(bin_ / "migration")
    sweep(folder)
