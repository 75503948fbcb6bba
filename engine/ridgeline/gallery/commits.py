"""Changing what a gallery holds. Each change is judged under its partition's lock, against the state it replaces."""

import shutil
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain, compress, groupby

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ridgeline.errors import ConflictError, GalleryError, NotFoundError
from ridgeline.gallery import journal
from ridgeline.gallery.copying import copy_rows
from ridgeline.gallery.partitions import split
from ridgeline.gallery.records import StoredPrint, all_prints, by_capture
from ridgeline.gallery.segment import Segment, keys_of
from ridgeline.gallery.segment_writer import FinishedSegment
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.gallery.sorting import SortedFiles
from ridgeline.gallery.view import GalleryView
from ridgeline.ledger.entries import Entry
from ridgeline.runtime.files import flush
from ridgeline_schemas.catalogue import Catalogue, SegmentEntry
from ridgeline_schemas.gallery import DELETIONS
from ridgeline_schemas.results import IngestReport, Rejection, Status


@dataclass(frozen=True)
class PreparedSegment:
    segment: FinishedSegment | SortedFiles
    model: str  # the digest of the model that made it
    already_enrolled: int = 0
    rejections: tuple[Rejection, ...] = ()
    subject_keys: frozenset[int] = frozenset()  # of everyone whom its rows named
    rows_read: int = 0


@contextmanager
def locked(view: GalleryView, name: str) -> Iterator[Snapshot | None]:
    """Hold a partition's commit lock. Gives its latest snapshot, or None if it has been divided or migrated meanwhile.

    The caller is reading a state of the gallery that has the partition, so its folder is still there.
    """
    with view.folder.partition(name).lock(), view.folder.lock_beside(name, shared=True), view.latest() as state:
        yield state.snapshot(name) if name in state.partitions else None


def in_partitions[Item](
    view: GalleryView, keys: np.ndarray, change: Callable[[Snapshot, np.ndarray], Item]
) -> list[Item]:
    """Lock each partition of these subjects in turn, and call `change` with its snapshot and which of them are its."""
    results, waiting = [], np.ones(len(keys), bool)
    while waiting.any():
        with view.latest() as state:
            for name, own in split(state.partitions, keys).items():
                if (own := own & waiting).any():
                    with locked(view, name) as snapshot:
                        if snapshot:
                            results.append(change(snapshot, own))
                            waiting &= ~own
    return results


def commit(view: GalleryView, prepared: PreparedSegment, entry: Entry | None = None) -> IngestReport:
    """Add a prepared segment to the gallery, but for the captures that other writers have enrolled meanwhile.

    Each partition that changes records the entry, with its own subjects and counts.
    """
    finished = prepared.segment
    assert isinstance(finished, FinishedSegment)
    workspace, new = finished.folder.parent, finished.open()

    def admit(snapshot: Snapshot, own: np.ndarray) -> IngestReport:
        _require_model(snapshot, prepared)
        part = new if own.all() else copy_rows({new: own}, workspace).open()
        return _admit(view, snapshot, part, entry)

    reports = in_partitions(view, new.subject_keys, admit)
    shutil.rmtree(finished.folder, ignore_errors=True)
    return total([IngestReport(0, prepared.already_enrolled, prepared.rejections), *reports])


def put_encounter(view: GalleryView, prepared: PreparedSegment, entry: Entry, replacing: bool) -> None:
    """Add a segment that is one whole encounter. It must be new or, if it is `replacing` one, must not be."""
    assert isinstance(prepared.segment, FinishedSegment)
    rows = all_prints(new := prepared.segment.open())
    subject, name = rows[0].subject, rows[0].encounter

    def put(snapshot: Snapshot, _: np.ndarray) -> None:
        _require_model(snapshot, prepared)
        change = Change(snapshot, [subject])
        others = {identity: own for identity, own in change.held[subject].items() if own[0].encounter != name}
        if replacing and others == change.held[subject]:
            raise NotFoundError(f"the subject {subject!r} has no encounter {name!r}")
        if not replacing and others != change.held[subject]:
            raise ConflictError(f"the subject {subject!r} has an encounter {name!r} already")
        change.held[subject] = others | by_capture(rows)
        change.publish(view, entry, new)

    in_partitions(view, keys_of([subject]), put)


def _require_model(snapshot: Snapshot, prepared: PreparedSegment) -> None:
    if snapshot.catalogue.model != prepared.model:
        raise GalleryError("the gallery was moved to another model meanwhile; enrol these prints again")


def total(reports: list[IngestReport]) -> IngestReport:
    return IngestReport(
        enrolled=sum(each.enrolled for each in reports),
        already_enrolled=sum(each.already_enrolled for each in reports),
        rejections=tuple(chain(*(each.rejections for each in reports))),
        updated=sum(each.updated for each in reports),
        cases=tuple(chain(*(each.cases for each in reports))),
    )


def _admit(view: GalleryView, snapshot: Snapshot, new: Segment, entry: Entry | None) -> IngestReport:
    enrolled, updated, already, rejections, changed = 0, 0, 0, [], []
    change = Change(snapshot, new.column("subject").to_pylist())
    for prints in (list(prints) for _, prints in groupby(all_prints(new), lambda each: each.version)):
        first, held = prints[0], change.held[prints[0].subject]
        twins = held.get(first.capture_id)
        clash = _outdated(first, twins[0]) if twins else _namesake(first, (each[0] for each in held.values()))
        if clash:
            rejections.append(clash)
            continue
        if not twins or _stated_dpis(prints) - {each.dpi for each in twins}:
            enrolled += len(prints) * (not first.is_document)
        else:
            already += len(twins) * (not first.is_document)
            if not first.attributes.items() - twins[0].attributes.items():
                continue
            updated += len(prints)
        held[first.capture_id] = prints
        changed.append(first.subject)
    detail = {"enrolled": enrolled, "updated": updated}
    entry = entry and replace(entry, subjects=tuple(changed), detail=entry.detail | detail, at=datetime.now(UTC))
    cases = change.publish(view, entry, new) if changed else ()
    return IngestReport(enrolled, already, tuple(rejections), updated=updated, cases=cases)


def _stated_dpis(prints: Iterable[StoredPrint]) -> set[float]:
    return {each.dpi for each in prints if each.dpi_from == "stated"}


def delete(view: GalleryView, ids: Iterable[str], entry: Entry | None = None) -> dict[str, int]:
    """Mark the prints of the subjects with these stored ids as deleted, in an unfinished migration too. Counts them."""
    ids = list(ids)
    deleted: dict[str, int] = {}

    def drop(snapshot: Snapshot, own: np.ndarray) -> None:
        change = Change(snapshot, names := set(compress(ids, own)))
        for name in names:  # One who has only documents has those counted.
            rows = list(chain(*change.held.pop(name).values()))
            deleted[name] = sum(not each.is_document for each in rows) or len(rows)
        if view.folder.migration.exists():
            delete(GalleryView(view.folder.migration), names)
        if gone := tuple(sorted(name for name in names if deleted[name])):
            detail = {"prints": sum(map(deleted.__getitem__, gone))}
            change.publish(view, entry and replace(entry, subjects=gone, detail=detail, gone=gone))

    in_partitions(view, keys_of(ids), drop)
    return deleted


class Change:
    """A change to some subjects' prints. Edit `held`, which has each one's prints by capture, and then `publish`."""

    def __init__(self, snapshot: Snapshot, subjects: Iterable[str]) -> None:
        self._snapshot, subjects = snapshot, set(subjects)
        known = snapshot.prints_by_key(keys_of(subjects), dormant=True)
        self.held = {name: by_capture(known[name]) for name in subjects}
        self._prints_before, self._counts_before = self._prints(), self._counts()

    def publish(self, view: GalleryView, entry: Entry | None = None, new: Segment | None = None) -> tuple[int, ...]:
        """Returns the cases that the entry opens. Only a migration's copy and made-up galleries go without one."""
        if entry:
            return journal.publish(view.folder, self._snapshot.name, self.catalogue(new), entry)
        self._snapshot.folder.publish(self.catalogue(new))
        return ()

    def catalogue(self, new: Segment | None) -> Catalogue:
        """Put the change's files in place, and give the catalogue that would make them count."""
        arrivals = set(all_prints(new) if new else ())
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
        return replace(catalogue, segments=entries, **totals)

    def _prints(self) -> set[StoredPrint]:
        return {each for captures in self.held.values() for prints in captures.values() for each in prints}

    def _counts(self) -> dict[str, int]:
        searched = ([e.finger for e in chain(*held.values()) if not e.is_dormant] for held in self.held.values())
        fingers = list(filter(None, searched))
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
    deleted = np.union1d(segment.deleted, rows)
    pq.write_table(pa.table([deleted], schema=DELETIONS), path, write_page_checksum=True)
    flush(path, segment.folder)
    return replace(segment.entry, deletions=path.name)


def _outdated(arrival: StoredPrint, held: StoredPrint) -> Rejection | None:
    """Reject a capture that was prepared before a correction, which it would undo."""
    if set(held.corrections) <= set(arrival.corrections):
        return None
    return Rejection(arrival.source, arrival.subject, Status.UNREADABLE, "it was corrected meanwhile; send it again")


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
