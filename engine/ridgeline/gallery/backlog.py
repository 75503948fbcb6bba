"""What a migration's second gallery still lacks of the first, and what it holds that the first has lost since.

Captures are told apart by their *version*, which the second gallery takes over from the first.
"""

from collections.abc import Iterator

import numpy as np

from ridgeline.gallery.commits import Change, in_partitions
from ridgeline.gallery.partitions import split
from ridgeline.gallery.records import StoredPrint, by_capture
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.gallery.view import GalleryState, GalleryView

CAPTURE = np.dtype([("subject_key", "u8"), ("version", "u8")])


def reconcile(first: GalleryView, second: GalleryView) -> np.ndarray:
    """Delete from the second the captures that the first no longer has. Returns those that it lacks, as CAPTURE."""
    with second.latest() as new:
        held = _captures(new)
    with first.latest() as old:  # This is read later, so that nothing which the second has just gained looks stale.
        wanted = _captures(old)
    stale = held[~np.isin(held["version"], wanted["version"])]
    in_partitions(second, stale["subject_key"], lambda snapshot, own: _drop(second, snapshot, stale[own]))
    return wanted[~np.isin(wanted["version"], held["version"])]


def find(state: GalleryState, captures: np.ndarray) -> Iterator[list[StoredPrint]]:
    """The prints of each of these captures that a gallery has."""
    for name, own in split(state.partitions, captures["subject_key"]).items():
        yield from _find(state.snapshot(name), captures[own])


def _find(snapshot: Snapshot, captures: np.ndarray) -> Iterator[list[StoredPrint]]:
    keys, versions = np.unique(captures["subject_key"]), set(captures["version"].tolist())
    for segment in snapshot.segments:
        prints = (StoredPrint(segment, row) for row in segment.rows_of(keys))
        yield from by_capture(each for each in prints if each.version in versions).values()


def _drop(view: GalleryView, snapshot: Snapshot, captures: np.ndarray) -> None:
    if found := [prints[0] for prints in _find(snapshot, captures)]:
        change = Change(snapshot, (each.subject for each in found))
        for each in found:
            del change.held[each.subject][each.capture_id]
        change.publish(view)


def _captures(state: GalleryState) -> np.ndarray:
    found = [np.empty(0, CAPTURE)]
    for segment in (segment for snapshot in state.snapshots() for segment in snapshot.segments):
        keys, versions = segment.subject_keys[segment.live], segment.versions[segment.live]
        firsts = np.sort(np.unique(versions, return_index=True)[1])
        found.append(np.rec.fromarrays((keys[firsts], versions[firsts]), CAPTURE))
    return np.concatenate(found)
