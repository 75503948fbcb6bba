"""Moving a gallery to another model or format.

The stored images are extracted again into a second gallery inside the first, which takes its place once it has caught
up. Until then the first is searched and written as ever, and a stopped migration goes on from what the second holds.
"""

import os
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ridgeline.errors import GalleryError
from ridgeline.gallery import enrolment, merging
from ridgeline.gallery.commits import Change, Prepared, locked
from ridgeline.gallery.draft import Draft
from ridgeline.gallery.files import flush
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.segment import Segment
from ridgeline.gallery.snapshot import GalleryView, Snapshot, Stored
from ridgeline.gallery.sweep import sweep
from ridgeline.model import Model
from ridgeline.spreading import Spread, batches, slices
from ridgeline.timing import Advance, unwatched
from ridgeline_schemas.manifest import FORMAT
from ridgeline_schemas.results import MigrationReport, Rejection

MIGRATION_LOCK = "migration.lock"
LAST_FEW = 50  # prints that are caught up with while commits wait
_PRINT = np.dtype([("subject_key", "u8"), ("stamp", "u8")])
_KEPT = ("subject", "named_from", "enrolled_at")


@dataclass(frozen=True)
class _Lost(Rejection):
    stamp: int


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

        def catch_up(spread: Spread) -> int:
            nonlocal extracted
            missing = _reconcile(view, second, lost)
            shares = slices(missing, share_size)
            for report in enrolment.enrol(second, shares, spread, partial(_prepare, view)):
                lost.update({each.stamp: each for each in report.rejections if isinstance(each, _Lost)})
                extracted += report.enrolled
                advance(report.enrolled + report.rejected)
            return len(missing)

        while catch_up(spread) > LAST_FEW:
            pass
        with folder.lock(merging.MERGE_LOCK), locked(view) as old:
            catch_up(map)
            new = folder.migration.manifest()
            if new.prints + len(lost) != old.manifest.prints:
                raise GalleryError(f"{new.prints + len(lost)} of {old.manifest.prints} prints are accounted for")
            swapped = drop_unusable or not lost
            if swapped:
                _swap(old, second)
        if swapped:
            _remove_second(folder)
    rejections = tuple(Rejection(each.source, each.subject, each.status, each.reason) for each in lost.values())
    return MigrationReport(swapped, model.spec.name, new.prints, extracted, rejections)


def _reconcile(view: GalleryView, second: GalleryView, lost: dict[int, Rejection]) -> np.ndarray:
    """Forget the prints that the gallery no longer has. Returns those that are still to be extracted."""
    with view.latest() as old, locked(second) as new:
        wanted, held = _prints(old), _prints(new)
        failed = np.fromiter(lost, np.uint64)
        for stamp in failed[~np.isin(failed, wanted["stamp"])].tolist():
            del lost[stamp]
        if stale := list(_find(new, held[~np.isin(held["stamp"], wanted["stamp"])])):
            change = Change(new, (stored.value("subject") for stored, _ in stale))
            for stored, _ in stale:
                del change.held[stored.value("subject")][stored.value("print_id")]
            change.publish()
    return wanted[~np.isin(wanted["stamp"], np.concatenate((held["stamp"], failed)))]


def _stamps(segment: Segment, rows: np.ndarray) -> np.ndarray:
    """A number for each record that extraction does not change, but a new stated dpi does."""
    stated = pc.equal(segment.column("dpi_from").take(rows), pa.scalar("stated")).to_numpy(zero_copy_only=False)
    return segment.tie_breakers[rows] ^ (segment.column("dpi").to_numpy()[rows] * stated).view(np.uint64)


def _prints(snapshot: Snapshot) -> np.ndarray:
    found = [np.empty(0, _PRINT)]
    for segment in snapshot.segments:
        rows = np.flatnonzero(segment.live)
        found.append(np.rec.fromarrays((segment.subject_keys[rows], _stamps(segment, rows)), _PRINT))
    return np.concatenate(found)


def _find(snapshot: Snapshot, prints: np.ndarray) -> Iterator[tuple[Stored, int]]:
    keys, stamps = np.unique(prints["subject_key"]), set(prints["stamp"].tolist())
    for segment in snapshot.segments:
        rows = np.array(segment.rows_of(keys), int)
        for row, stamp in zip(rows.tolist(), _stamps(segment, rows).tolist(), strict=True):
            if stamp in stamps:
                yield Stored(segment, row), stamp


def _prepare(view: GalleryView, second: GalleryView, workspace: Path, share: np.ndarray) -> Prepared:
    with second.latest() as new, view.latest() as old:
        draft, lost = Draft(workspace, new.pipeline), []
        for batch in batches(_find(old, share), enrolment.LOOK_UP_ROWS):
            prints = [stored.as_given() for stored, _ in batch]
            for (stored, stamp), given, found in zip(batch, prints, new.pipeline.extract_all(prints), strict=True):
                if isinstance(found, Rejection):
                    lost.append(_Lost(**vars(found), stamp=stamp))
                else:
                    kept = {name: stored.value(name) for name in _KEPT}
                    draft.add(stored.value("print_id"), features=found, image=given.read(), **kept)
    return Prepared(draft.finish(), new.manifest.model, 0, tuple(lost))


def _swap(old: Snapshot, second: GalleryView) -> None:
    """The caller holds the commit lock. Files are linked, so the second gallery is whole until this is done."""
    folder = old.folder
    with second.latest() as new:
        if new.manifest.model != old.manifest.model:
            folder.keep_model(second.folder.model(new.manifest))
        entries = tuple(replace(each.entry, name=uuid.uuid4().hex) for each in new.segments)
        for segment, entry in zip(new.segments, entries, strict=True):
            flush(shutil.copytree(segment.folder, folder.segments / entry.name, copy_function=os.link), folder.segments)
        folder.publish(replace(new.manifest, segments=entries))


def _remove_second(folder: GalleryFolder) -> None:
    with folder.workspace() as bin_, folder.lock():
        if folder.migration.path.exists():
            folder.migration.path.rename(bin_ / "migration")
    sweep(folder)
