"""Moving a gallery to another model or format.

The stored images are extracted again into a second gallery inside the first, which takes its place once it has caught
up. Until then the first is searched and written as ever, and a stopped migration goes on from what the second holds.
"""

import os
import shutil
import uuid
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np

from ridgeline.errors import GalleryError, UnreadableError, UnusableError
from ridgeline.gallery import backlog, journal, merging
from ridgeline.gallery.commits import PreparedSegment, commit
from ridgeline.gallery.folder import MIGRATION_LOCK, GalleryFolder
from ridgeline.gallery.partition_folder import MERGE_LOCK, PartitionFolder
from ridgeline.gallery.partitions import leading_bits, new_name
from ridgeline.gallery.records import StoredPrint, as_given
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.gallery.sorting import new_draft
from ridgeline.gallery.sweep import sweep
from ridgeline.gallery.view import GalleryView
from ridgeline.inputs.captures import Capture, rejection
from ridgeline.ledger.entries import Entry
from ridgeline.model.files import Model
from ridgeline.operations import enrolling
from ridgeline.operations.committing import commit_shares
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.operations.preparing import LOOK_UP_ROWS, extract_captures, in_one_segment
from ridgeline.prints.features import Features
from ridgeline.runtime.files import flush, replace_file
from ridgeline.runtime.parallel import Pool, ReportProgress, batches, slices
from ridgeline_schemas.catalogue import FORMAT, Catalogue
from ridgeline_schemas.registry import Action
from ridgeline_schemas.results import IngestReport, MigrationReport, Rejection, Status

COPIED_FILE = "templates-copied"  # in the second gallery, if its templates are the first's
LAST_FEW = 10  # captures that may be extracted while commits wait


@dataclass(frozen=True)
class _Order:
    model: Model
    keep_templates: bool
    drop_unusable: bool
    entry: Entry


@dataclass(frozen=True)
class _Lost(Rejection):
    version: int


def migrate(gallery: OpenGallery, model: Model | None, again: bool, drop_unusable: bool) -> MigrationReport:
    """Extract the stored images with this model, or the gallery's own, if that or the format is new or `again` is set.

    If the model is its own and `again` is not set, the templates are kept, and only indexed anew. If some
    print cannot be extracted, the gallery stays as it is, unless `drop_unusable` accepts the loss.
    """
    catalogue, own = gallery.folder.totals(), gallery.model()
    model = model or own
    if not again and (catalogue.format, catalogue.model) == (FORMAT, model.digest):
        return _unchanged(gallery)
    log, entry = gallery.log, gallery.entry(Action.MIGRATE, model=model.digest)
    order = _Order(model, not again and model.digest == own.digest, drop_unusable, entry)
    with gallery.runner.pool(catalogue.prints) as pool, gallery.runner.progress(catalogue.prints, "extracting") as done:
        report = _migrate(gallery.view, order, pool, done)
    log.append("rejections", map(vars, report.rejections))
    return report


def abandon(gallery: OpenGallery) -> MigrationReport:
    """Discard the work of a stopped migration."""
    with gallery.folder.exclusive(MIGRATION_LOCK, "migration or division"):
        _remove_second(gallery.folder)
    return _unchanged(gallery)


def _unchanged(gallery: OpenGallery) -> MigrationReport:
    return MigrationReport(False, (info := gallery.info()).model, info.prints, 0)


def _migrate(view: GalleryView, order: _Order, pool: Pool, advance: ReportProgress) -> MigrationReport:
    folder = view.folder
    with folder.exclusive(MIGRATION_LOCK, "migration or division"):
        second, lost, extracted = _second_gallery(folder, order), dict[int, Rejection](), 0
        prepare, dropped = partial(_prepare, view, order), list[Rejection]()
        advance(second.folder.totals().prints)

        def missing() -> np.ndarray:
            lacking, failed = backlog.reconcile(view, second), np.fromiter(lost, np.uint64)
            for version in failed[~np.isin(failed, lacking["version"])].tolist():
                del lost[version]
            return lacking[~np.isin(lacking["version"], failed)]

        def count(report: IngestReport) -> None:
            nonlocal extracted
            lost.update({each.version: each for each in report.rejections if isinstance(each, _Lost)})
            dropped.extend(each for each in report.rejections if not isinstance(each, _Lost))
            extracted += 0 if order.keep_templates else report.enrolled
            advance(report.enrolled + report.rejected)

        while True:
            shares = slices(lacking := missing(), pool.share_size(len(lacking), enrolling.SEGMENT_ROWS))
            for done in commit_shares(second, pool, prepare, shares):
                count(done.report)
            with folder.lock(MERGE_LOCK), folder.lock():
                if len(last := missing()) > LAST_FEW:
                    continue
                with second.folder.workspace() as workspace:
                    count(commit(second, in_one_segment(second, workspace, prepare(second, workspace, last))))
                new = second.folder.totals()
                if unaccounted := len(missing()):
                    raise GalleryError(f"{unaccounted} captures are not accounted for")
                if swapped := order.drop_unusable or not lost:
                    losers = tuple(each.subject for each in (*lost.values(), *dropped))
                    _swap(folder, second, replace(order.entry, subjects=losers, at=datetime.now(UTC)))
                break
        if swapped:
            _remove_second(folder)
            merging.purge(view)  # It may have been copying someone while they were erased.
    rejections = tuple(
        Rejection(each.source, each.subject, each.status, each.reason) for each in (*lost.values(), *dropped)
    )
    return MigrationReport(swapped, order.model.spec.name, new.prints, extracted, rejections)


def _second_gallery(folder: GalleryFolder, order: _Order) -> GalleryView:
    """Make it, with the same partitions as the first, unless a stopped run has left one that will do."""
    second = folder.migration
    if second.exists() and (
        second.catalogue().model != order.model.digest or (second.path / COPIED_FILE).exists() > order.keep_templates
    ):
        _remove_second(folder)
    second.create(order.model)
    if order.keep_templates:
        replace_file(second.path / COPIED_FILE, b"")
    with second.lock(), second.workspace() as workspace:
        if (names := folder.catalogue().partitions) and not (empty := second.catalogue()).partitions:
            for name in names:
                (workspace / name).mkdir()
                PartitionFolder(workspace / name).publish(empty)
                shutil.rmtree(second.segments / name, ignore_errors=True)
            second.admit(*(workspace / name for name in names))
            second.publish(replace(empty, partitions=names))
    return GalleryView(second)


def _prepare(
    view: GalleryView, order: _Order, second: GalleryView, workspace: Path, share: np.ndarray
) -> PreparedSegment:
    with second.latest() as new, view.latest() as old:
        model = load(new.model)
        draft, lost = new_draft(workspace, model.quantiser, new.partitions), list[Rejection]()
        for batch in batches(backlog.find(old, share), LOOK_UP_ROWS):
            captures = [_as_given(held, order.keep_templates) for held in batch]
            results = (
                map(_kept, captures, batch, strict=True) if order.keep_templates else extract_captures(model, captures)
            )
            for held, given, found in zip(batch, captures, results, strict=True):
                prints, first = [each for each in found if isinstance(each, Features)], held[0]
                loss = _loss(given, found, len(held)) if len(prints) < len(held) else None
                if loss and not (prints and order.drop_unusable):
                    lost.append(_Lost(**vars(loss), version=first.version))
                else:
                    draft.add(first.capture_id, given, prints, first.version)
                    lost += [loss] if loss else []
    return PreparedSegment(draft.finish(), new.catalogue.model, 0, tuple(lost))


def _loss(given: Capture, found: list[Features | Rejection], before: int) -> Rejection:
    """Why a capture gives fewer prints than before."""
    refused = next((each for each in found if isinstance(each, Rejection)), None)
    if refused and refused.status is Status.UNREADABLE and not given.fault:
        # It was decoded once and its bytes are sound, so the fault is this machine's.
        raise GalleryError(f"a sound image of {given.subject} cannot be decoded here: {refused.reason}")
    return refused or rejection(given, UnusableError(f"only {len(found)} of its {before} fingers are found again"))


def _kept(given: Capture, prints: list[StoredPrint]) -> list[Features | Rejection]:
    return [rejection(given, given.fault)] if given.fault else [each.features() for each in prints]


def _as_given(prints: list[StoredPrint], may_be_filler: bool) -> Capture:
    try:
        return replace(as_given(prints), fault=None) if may_be_filler else as_given(prints)
    except GalleryError as error:
        return Capture(prints[0].source, b"", prints[0].subject, fault=UnreadableError(str(error)))


def _swap(folder: GalleryFolder, second: GalleryView, entry: Entry) -> None:
    """The caller holds the commit lock. Files are linked, so the second gallery is whole until this is done."""
    journal.settle_all(folder)
    with second.latest() as new, folder.workspace() as workspace:
        if new.catalogue.model != folder.catalogue().model:
            folder.keep_model(new.model)
        if not new.catalogue.partitions:
            journal.publish(folder, "", _linked(new.snapshot(""), folder, workspace), entry)
            return
        names = tuple(new_name(leading_bits(name)) for name in new.partitions)
        for name, snapshot in zip(names, new.snapshots(), strict=True):
            (partition := PartitionFolder(workspace / name)).path.mkdir()
            partition.publish(_linked(snapshot, partition, workspace))
        folder.admit(*(workspace / name for name in names))
        journal.publish(folder, "", replace(new.catalogue, partitions=names), entry)


def _linked(snapshot: Snapshot, into: PartitionFolder, workspace: Path) -> Catalogue:
    """Link a snapshot's segments into another folder, under new names. Returns its catalogue with those."""
    entries = tuple(replace(each.entry, name=uuid.uuid4().hex) for each in snapshot.segments)
    for segment, entry in zip(snapshot.segments, entries, strict=True):
        flush(shutil.copytree(segment.folder, workspace / entry.name, copy_function=os.link))
    into.admit(*(workspace / entry.name for entry in entries))
    return replace(snapshot.catalogue, segments=entries)


def _remove_second(folder: GalleryFolder) -> None:
    with folder.workspace() as bin_, folder.lock(MERGE_LOCK), folder.lock():
        if folder.migration.path.exists():
            folder.migration.path.rename(bin_ / "migration")
    sweep(folder)
