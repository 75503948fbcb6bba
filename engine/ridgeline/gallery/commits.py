"""Changing what a gallery holds. Each change is judged under the commit lock against the state that it replaces."""

import shutil
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, groupby

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ridgeline.errors import GalleryError
from ridgeline.gallery.records import StoredPrint, by_capture
from ridgeline.gallery.segment import Segment
from ridgeline.gallery.segment_writer import FinishedSegment
from ridgeline.gallery.snapshot import GalleryView, Snapshot
from ridgeline.runtime.files import flush
from ridgeline_schemas.catalogue import SegmentEntry
from ridgeline_schemas.gallery import DELETIONS
from ridgeline_schemas.results import Deletion, IngestReport, Rejection, Status


@dataclass(frozen=True)
class PreparedSegment:
    segment: FinishedSegment
    model: str  # the digest of the model that made it
    already_enrolled: int = 0
    rejections: tuple[Rejection, ...] = ()
    subject_keys: frozenset[int] = frozenset()  # of everyone whom its rows named
    rows_read: int = 0


@contextmanager
def locked(view: GalleryView) -> Iterator[Snapshot]:
    view.folder.catalogue()  # No lock file is left in a folder that is not a gallery.
    with view.folder.lock(), view.latest() as snapshot:
        yield snapshot


def commit(view: GalleryView, prepared: PreparedSegment) -> IngestReport:
    """Add a prepared segment to the gallery, but for the captures that other writers have enrolled meanwhile."""
    report = IngestReport(0, prepared.already_enrolled, prepared.rejections)
    if prepared.segment.rows:
        report = _admit(view, prepared)
    if not (report.enrolled or report.updated):
        shutil.rmtree(prepared.segment.folder)
    return report


def _admit(view: GalleryView, prepared: PreparedSegment) -> IngestReport:
    enrolled, updated, already, rejections = 0, 0, prepared.already_enrolled, list(prepared.rejections)
    new = Segment(prepared.segment.folder.parent, prepared.segment.entry)
    rows = (StoredPrint(new, row) for row in range(new.entry.rows))
    arrivals = [list(prints) for _, prints in groupby(rows, lambda each: each.version)]
    with locked(view) as snapshot:
        if snapshot.catalogue.model != prepared.model:
            raise GalleryError(f"{view.folder.path} was moved to another model meanwhile; enrol these prints again")
        change = Change(snapshot, new.column("subject").to_pylist())
        for prints in arrivals:
            first, held = prints[0], change.held[prints[0].subject]
            twins = held.get(first.capture_id)
            if not twins and (clash := _namesake(first, (each[0] for each in held.values()))):
                rejections.append(clash)
            elif not twins or _stated_dpis(prints) - {each.dpi for each in twins}:
                held[first.capture_id] = prints
                enrolled += len(prints)
            else:
                already += len(twins)
                if first.attributes.items() - twins[0].attributes.items():
                    held[first.capture_id] = prints
                    updated += len(prints)
        if enrolled or updated:
            change.publish(new)
    return IngestReport(enrolled, already, tuple(rejections), updated=updated)


def _stated_dpis(prints: Iterable[StoredPrint]) -> set[float]:
    return {each.dpi for each in prints if each.dpi_from == "stated"}


def delete(view: GalleryView, subjects: Iterable[str]) -> list[Deletion]:
    """Mark subjects' prints as deleted, in an unfinished migration too."""
    subjects = list(subjects)
    with locked(view) as snapshot:
        ids = snapshot.stored_ids(subjects)
        change = Change(snapshot, ids.values())
        deletions = [
            Deletion(subject, sum(map(len, change.held.pop(stored, {}).values()))) for subject, stored in ids.items()
        ]
        if view.folder.migration.exists():
            delete(GalleryView(view.folder.migration), ids.values())
        if any(each.deleted for each in deletions):
            change.publish()
    return deletions


class Change:
    """A change to some subjects' prints. Edit `held`, which has each one's prints by capture, and then `publish`."""

    def __init__(self, snapshot: Snapshot, subjects: Iterable[str]) -> None:
        self._snapshot, subjects = snapshot, set(subjects)
        known = snapshot.prints_of(subjects)
        self.held = {name: by_capture(known[name]) for name in subjects}
        self._prints_before, self._counts_before = self._prints(), self._counts()

    def publish(self, new: Segment | None = None) -> None:
        arrivals = {StoredPrint(new, row) for row in range(new.entry.rows)} if new else set()
        dropped = defaultdict(list)
        for each in (self._prints_before | arrivals) - self._prints():
            dropped[each.segment].append(each.row)
        segments = [*self._snapshot.segments, new] if new else self._snapshot.segments
        entries = tuple(without_rows(each, dropped[each]) for each in segments)
        folder, catalogue = self._snapshot.folder, self._snapshot.catalogue
        totals = {
            name: getattr(catalogue, name) + count - self._counts_before[name] for name, count in self._counts().items()
        }
        if new:
            folder.admit(new.folder)
        folder.publish(replace(catalogue, segments=entries, **totals))

    def _prints(self) -> set[StoredPrint]:
        return {each for captures in self.held.values() for prints in captures.values() for each in prints}

    def _counts(self) -> dict[str, int]:
        fingers = [[each.finger for each in chain(*held.values())] for held in self.held.values() if held]
        return {
            "subjects": len(fingers),
            "fingers": sum(len(set(each)) for each in fingers),
            "prints": sum(map(len, fingers)),
            "filler": sum(each.image_row is None for each in self._prints()),
        }


def without_rows(segment: Segment, rows: list[int]) -> SegmentEntry:
    if not rows:
        return segment.entry
    path = segment.folder / f"deleted-{uuid.uuid4().hex}.parquet"
    deleted = np.union1d(np.flatnonzero(~segment.live), rows)
    pq.write_table(pa.table([deleted], schema=DELETIONS), path, write_page_checksum=True)
    flush(path, segment.folder)
    return replace(segment.entry, deletions=path.name)


def _namesake(arrival: StoredPrint, held: Iterable[StoredPrint]) -> Rejection | None:
    """Reject a print if a file of its name in another folder is enrolled, since that may be someone else's."""
    folder = arrival.named_from
    other = folder and next((each for each in held if each.named_from not in (None, folder)), None)
    if not other:
        return None
    reason = (
        f"a file of the same name in another folder ({other.named_from}) is already enrolled; "
        "use a manifest to say whose prints these are"
    )
    return Rejection(arrival.source, arrival.subject, Status.UNREADABLE, reason)
