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

from ridgeline.errors import GalleryError, UnreadableError
from ridgeline.gallery import backlog, enrolment, merging
from ridgeline.gallery.commits import Prepared, commit, locked
from ridgeline.gallery.draft import Draft
from ridgeline.gallery.files import flush
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.snapshot import GalleryView, Snapshot, Stored
from ridgeline.gallery.sweep import sweep
from ridgeline.inputs.prints import PrintInput
from ridgeline.model import Model
from ridgeline.spreading import Spread, batches, slices
from ridgeline.timing import Advance, unwatched
from ridgeline_schemas.manifest import FORMAT
from ridgeline_schemas.results import IngestReport, MigrationReport, Rejection, Status

MIGRATION_LOCK = "migration.lock"
LAST_FEW = 10  # prints that may be extracted while commits wait
_KEPT = ("subject", "named_from", "enrolled_at")


@dataclass(frozen=True)
class _Lost(Rejection):
    version: int


def is_due(folder: GalleryFolder, model: Model) -> bool:
    manifest = folder.manifest()
    return (manifest.format, manifest.model) != (FORMAT, model.digest)


def abandon(folder: GalleryFolder) -> None:
    with folder.alone(MIGRATION_LOCK, "migration"):
        _remove_second(folder)


def migrate(
    view: GalleryView,
    model: Model,
    drop_unusable: bool,
    spread: Spread = map,
    share_size: int = enrolment.SEGMENT_ROWS,
    advance: Advance = unwatched,
) -> MigrationReport:
    folder = view.folder
    with folder.alone(MIGRATION_LOCK, "migration"):
        if folder.migration.exists() and folder.migration.manifest().model != model.digest:
            _remove_second(folder)
        folder.migration.create(model)
        second, lost, extracted = GalleryView(folder.migration), dict[int, Rejection](), 0
        advance(folder.migration.manifest().prints)

        def missing() -> np.ndarray:
            lacking, failed = backlog.reconcile(view, second), np.fromiter(lost, np.uint64)
            for version in failed[~np.isin(failed, lacking["version"])].tolist():
                del lost[version]
            return lacking[~np.isin(lacking["version"], failed)]

        def count(report: IngestReport) -> None:
            nonlocal extracted
            lost.update({each.version: each for each in report.rejections if isinstance(each, _Lost)})
            extracted += report.enrolled
            advance(report.enrolled + report.rejected)

        while True:
            for report in enrolment.enrol(second, slices(missing(), share_size), spread, partial(_prepare, view)):
                count(report)
            with folder.lock(merging.MERGE_LOCK), locked(view) as old:
                if len(last := missing()) > LAST_FEW:
                    continue
                with second.folder.workspace() as workspace:
                    count(commit(second, _prepare(view, second, workspace, last)))
                new = folder.migration.manifest()
                if new.prints + len(lost) != old.manifest.prints:
                    raise GalleryError(f"{new.prints + len(lost)} of {old.manifest.prints} prints are accounted for")
                if swapped := drop_unusable or not lost:
                    _swap(old, second)
                break
        if swapped:
            _remove_second(folder)
    rejections = tuple(Rejection(each.source, each.subject, each.status, each.reason) for each in lost.values())
    return MigrationReport(swapped, model.spec.name, new.prints, extracted, rejections)


def _prepare(view: GalleryView, second: GalleryView, workspace: Path, share: np.ndarray) -> Prepared:
    with second.latest() as new, view.latest() as old:
        draft, lost = Draft(workspace, new.pipeline), []
        for batch in batches(backlog.find(old, share), enrolment.LOOK_UP_ROWS):
            prints = [_as_given(stored) for stored, _ in batch]
            for (stored, version), given, found in zip(batch, prints, new.pipeline.extract_all(prints), strict=True):
                if not isinstance(found, Rejection):
                    kept = {name: stored.value(name) for name in _KEPT}
                    draft.add(stored.value("print_id"), features=found, image=given.read(), **kept)
                elif given.fault or found.status is Status.UNUSABLE:
                    lost.append(_Lost(**vars(found), version=version))
                else:  # It was decoded once and its bytes are sound, so the fault is this machine's.
                    raise GalleryError(f"a sound image of {given.subject} cannot be decoded here: {found.reason}")
    return Prepared(draft.finish(), new.manifest.model, 0, tuple(lost))


def _as_given(stored: Stored) -> PrintInput:
    try:
        return stored.as_given()
    except GalleryError as error:
        return PrintInput(stored.value("source"), b"", stored.value("subject"), fault=UnreadableError(str(error)))


def _swap(old: Snapshot, second: GalleryView) -> None:
    """The caller holds the commit lock. Files are linked, so the second gallery is whole until this is done."""
    folder = old.folder
    with second.latest() as new:
        if new.manifest.model != old.manifest.model:
            folder.keep_model(second.folder.model(new.manifest))
        entries = tuple(replace(each.entry, name=uuid.uuid4().hex) for each in new.segments)
        for segment, entry in zip(new.segments, entries, strict=True):
            copy = shutil.copytree(segment.folder, folder.segments / entry.name, copy_function=os.link)
            flush(copy, folder.segments)
        folder.publish(replace(new.manifest, segments=entries))


def _remove_second(folder: GalleryFolder) -> None:
    with folder.workspace() as bin_, folder.lock(merging.MERGE_LOCK), folder.lock():
        if folder.migration.path.exists():
            folder.migration.path.rename(bin_ / "migration")
    sweep(folder)
