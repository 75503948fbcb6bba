"""What a migration's second gallery still lacks of the first, and what it holds that the first has lost since.

Prints are told apart by their *version*: a number that extraction does not change, but a new stated dpi does.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ridgeline.gallery.commits import Change, locked
from ridgeline.gallery.records import StoredPrint
from ridgeline.gallery.segment import Segment
from ridgeline.gallery.snapshot import GalleryView, Snapshot

PRINT = np.dtype([("subject_key", "u8"), ("version", "u8")])


def reconcile(first: GalleryView, second: GalleryView) -> np.ndarray:
    """Delete from the second the prints that the first no longer has. Returns those that the second lacks, as PRINT."""
    with locked(second) as new, first.latest() as old:
        wanted, held = _prints(old), _prints(new)
        if stale := list(find(new, held[~np.isin(held["version"], wanted["version"])])):
            change = Change(new, (stored.subject for stored, _ in stale))
            for stored, _ in stale:
                del change.held[stored.subject][stored.print_id]
            change.publish()
    return wanted[~np.isin(wanted["version"], held["version"])]


def find(snapshot: Snapshot, prints: np.ndarray) -> Iterator[tuple[StoredPrint, int]]:
    """Those of these prints that a snapshot has, each with its version."""
    keys, versions = np.unique(prints["subject_key"]), set(prints["version"].tolist())
    for segment in snapshot.segments:
        rows = np.array(segment.rows_of(keys), int)
        for row, version in zip(rows.tolist(), _versions(segment, rows).tolist(), strict=True):
            if version in versions:
                yield StoredPrint(segment, row), version


def _prints(snapshot: Snapshot) -> np.ndarray:
    found = [np.empty(0, PRINT)]
    for segment in snapshot.segments:
        rows = np.flatnonzero(segment.live)
        found.append(np.rec.fromarrays((segment.subject_keys[rows], _versions(segment, rows)), PRINT))
    return np.concatenate(found)


def _versions(segment: Segment, rows: np.ndarray) -> np.ndarray:
    stated = pc.equal(segment.column("dpi_from").take(rows), pa.scalar("stated")).to_numpy(zero_copy_only=False)
    return segment.tie_breakers[rows] ^ (segment.column("dpi").to_numpy()[rows] * stated).view(np.uint64)
