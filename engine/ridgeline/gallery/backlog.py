"""What a migration's second gallery still lacks of the first, and what it holds that the first has lost since.

Captures are told apart by their *version*, which the second gallery takes over from the first.
"""

from collections.abc import Iterator

import numpy as np

from ridgeline.gallery.commits import Change, locked
from ridgeline.gallery.records import StoredPrint, by_capture
from ridgeline.gallery.snapshot import GalleryView, Snapshot

CAPTURE = np.dtype([("subject_key", "u8"), ("version", "u8")])


def reconcile(first: GalleryView, second: GalleryView) -> np.ndarray:
    """Delete from the second the captures that the first no longer has. Returns those that it lacks, as CAPTURE."""
    with locked(second) as new, first.latest() as old:
        wanted, held = _captures(old), _captures(new)
        if stale := [prints[0] for prints in find(new, held[~np.isin(held["version"], wanted["version"])])]:
            change = Change(new, (each.subject for each in stale))
            for each in stale:
                del change.held[each.subject][each.capture_id]
            change.publish()
    return wanted[~np.isin(wanted["version"], held["version"])]


def find(snapshot: Snapshot, captures: np.ndarray) -> Iterator[list[StoredPrint]]:
    """The prints of each of these captures that a snapshot has."""
    keys, versions = np.unique(captures["subject_key"]), set(captures["version"].tolist())
    for segment in snapshot.segments:
        prints = (StoredPrint(segment, row) for row in segment.rows_of(keys))
        yield from by_capture(each for each in prints if each.version in versions).values()


def _captures(snapshot: Snapshot) -> np.ndarray:
    found = [np.empty(0, CAPTURE)]
    for segment in snapshot.segments:
        keys, versions = segment.subject_keys[segment.live], segment.column("version").to_numpy()[segment.live]
        firsts = np.sort(np.unique(versions, return_index=True)[1])
        found.append(np.rec.fromarrays((keys[firsts], versions[firsts]), CAPTURE))
    return np.concatenate(found)
