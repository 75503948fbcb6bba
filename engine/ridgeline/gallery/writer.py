"""Enrolment, in two steps. Any process can `prepare` a segment without a lock; `commit` then makes it count."""

import itertools
import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ridgeline.errors import UnreadableError
from ridgeline.gallery.draft import Draft, print_id
from ridgeline.gallery.files import flush
from ridgeline.gallery.segment import Segment
from ridgeline.gallery.snapshot import Snapshot, Stored
from ridgeline.inputs.prints import PrintInput, rejection
from ridgeline_schemas.gallery import DELETIONS
from ridgeline_schemas.manifest import SegmentEntry
from ridgeline_schemas.results import IngestReport, Rejection, Status

SEGMENT_ROWS = 1000
LOOK_UP_ROWS = 100


@dataclass(frozen=True)
class Prepared:
    segment: SegmentEntry | None
    already_enrolled: int = 0
    rejections: tuple[Rejection, ...] = ()


def prepare(snapshot: Snapshot, prints: Iterable[PrintInput]) -> Prepared:
    """Extract the prints that the gallery lacks into a new segment."""
    draft, already, rejections, prints = Draft(snapshot.folder, snapshot.pipeline), 0, [], iter(prints)
    while batch := list(itertools.islice(prints, LOOK_UP_ROWS)):
        known = itertools.chain(*snapshot.prints_of(given.subject for given in batch).values())
        enrolled_at = {stored.value("print_id"): stored.value("dpi") for stored in known}
        for given in batch:
            try:
                image = given.read()
            except UnreadableError as error:
                rejections.append(rejection(given, error))
                continue
            identity, given = print_id(given.subject, given.finger, image), replace(given, image=image)
            if identity in enrolled_at and given.dpi in (None, enrolled_at[identity]):
                already += 1
            elif isinstance(features := snapshot.pipeline.extract(given), Rejection):
                rejections.append(features)
            else:
                draft.add(identity, given, features)
    return Prepared(draft.finish(), already, tuple(rejections))


def commit(snapshot: Snapshot, prepared: Prepared) -> IngestReport:
    """Judge the new rows against the gallery as it is now, since others may have written, and publish."""
    if not prepared.segment:
        return IngestReport(0, prepared.already_enrolled, prepared.rejections)
    new = Segment(snapshot.folder.segments, prepared.segment)
    subjects = new.column("subject").to_pylist()
    enrolled, already, rejections = 0, prepared.already_enrolled, list(prepared.rejections)
    dropped: dict[Segment, list[int]] = defaultdict(list)
    with snapshot.folder.lock():
        snapshot = snapshot.latest()
        known = snapshot.prints_of(subjects)
        held = defaultdict(dict, {name: {each.value("print_id"): each for each in known[name]} for name in known})
        before = _counts(held)
        for row, subject in enumerate(subjects):
            arrival = Stored(new, row)
            identity = arrival.value("print_id")
            twin = held[subject].get(identity)
            if twin and (arrival.value("dpi_from") != "stated" or arrival.value("dpi") == twin.value("dpi")):
                already += 1
                dropped[new].append(row)
            elif not twin and (clash := _namesake(arrival, held[subject].values())):
                rejections.append(clash)
                dropped[new].append(row)
            else:
                if twin:
                    dropped[twin.segment].append(twin.row)
                held[subject][identity] = arrival
                enrolled += 1
        manifest = snapshot.manifest
        totals = (_counts(held) - before + (manifest.subjects, manifest.fingers, manifest.prints)).tolist()
        entries = tuple(_without(each, dropped[each]) for each in (*snapshot.segments, new))
        snapshot.folder.publish(
            replace(manifest, segments=entries, subjects=totals[0], fingers=totals[1], prints=totals[2])
        )
    return IngestReport(enrolled, already, tuple(rejections))


def combined(reports: Iterable[IngestReport]) -> IngestReport:
    reports = list(reports)
    return IngestReport(
        sum(report.enrolled for report in reports),
        sum(report.already_enrolled for report in reports),
        tuple(each for report in reports for each in report.rejections),
    )


def _namesake(arrival: Stored, held: Iterable[Stored]) -> Rejection | None:
    """Two files that merely share a name, in different folders, are not taken for one person."""
    folder = arrival.value("named_from")
    other = folder and next((each for each in held if each.value("named_from") not in (None, folder)), None)
    if not other:
        return None
    reason = (
        f"a file of the same name in another folder ({other.value('named_from')}) is already enrolled; "
        "use a manifest to say whose prints these are"
    )
    return Rejection(arrival.value("source"), arrival.value("subject"), Status.UNREADABLE, reason)


def _counts(held: dict[str, dict[bytes, Stored]]) -> np.ndarray:
    """Subjects, fingers and prints."""
    fingers = [[stored.value("finger") for stored in prints.values()] for prints in held.values() if prints]
    return np.array((len(fingers), sum(len(set(each)) for each in fingers), sum(map(len, fingers))))


def _without(segment: Segment, rows: list[int]) -> SegmentEntry:
    if not rows:
        return segment.entry
    path = segment.folder / f"deleted-{uuid.uuid4().hex}.parquet"
    deleted = np.union1d(np.flatnonzero(~segment.live), rows)
    pq.write_table(pa.table([deleted], schema=DELETIONS), path, write_page_checksum=True)
    flush(path, segment.folder)
    return replace(segment.entry, deletions=path.name)
