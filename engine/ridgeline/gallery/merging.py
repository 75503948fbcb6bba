"""Merging segments: a search visits each one, so there should be few. A merge also purges deleted prints."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np

from ridgeline.errors import GalleryError
from ridgeline.gallery.backlog import reconcile
from ridgeline.gallery.commits import locked, without_rows
from ridgeline.gallery.copying import copy_live
from ridgeline.gallery.segment import Segment
from ridgeline.gallery.segment_writer import FinishedSegment
from ridgeline.gallery.snapshot import GalleryView
from ridgeline.gallery.sweep import sweep
from ridgeline.runtime.parallel import ReportProgress, no_progress

MERGE_LOCK = "merge.lock"
MOST_ROWS = 1_250_000  # A merge holds one class's index in memory, and a purge rewrites the whole segment.
GROWTH = 2  # A segment is rewritten only with others that have, together, at least 1 / GROWTH of its prints.
MANY, VERY_MANY = 8, 32  # segments
WORTH_MERGING = 1000  # prints, even in two segments
READERS_SECONDS = 600


def merge_if_due(view: GalleryView, more_to_come: bool = False) -> None:
    """Merge the small segments if it is time to, unless another process is merging."""
    with suppress(BlockingIOError), view.folder.lock(MERGE_LOCK, wait=False):
        while _merge(view, partial(_due, more_to_come), no_progress):
            sweep(view.folder)


def purge(view: GalleryView, advance: ReportProgress = no_progress) -> None:
    """Rewrite the segments that have deleted prints, those of an unfinished migration too."""
    with view.folder.lock(MERGE_LOCK):
        with view.latest() as snapshot:
            names = [each.entry.name for each in snapshot.segments if each.entry.deletions]
        for name in names:
            _merge(view, partial(_named, name), advance)
            sweep(view.folder)
        if view.folder.migration.exists():
            reconcile(view, second := GalleryView(view.folder.migration))
            purge(second)
            sweep(second.folder)


def compact(view: GalleryView, advance: ReportProgress = no_progress) -> None:
    """Merge into as few segments as may be, and wait until nothing is left of deleted prints."""
    view.folder.catalogue()
    with view.folder.lock(MERGE_LOCK):
        while _merge(view, _smallest_that_fit, advance):
            sweep(view.folder)
    purge(view, advance)
    deadline, lingering = time.monotonic() + READERS_SECONDS, sweep(view.folder)
    while lingering := lingering & sweep(view.folder):
        if time.monotonic() > deadline:
            raise GalleryError("a search that began earlier still reads the old segments; compact again when it ends")
        time.sleep(0.05)
    if view.folder.migration.exists():
        compact(GalleryView(view.folder.migration))


def _size(segment: Segment) -> int:
    return int(np.count_nonzero(segment.live)) if segment.entry.deletions else segment.entry.rows


def _smallest_that_fit(segments: list[Segment]) -> list[Segment]:
    ordered = sorted(segments, key=_size)
    fitting = ordered[: sum(total <= MOST_ROWS for total in accumulate(map(_size, ordered)))]
    return fitting if len(fitting) > 1 else []


def _named(name: str, segments: list[Segment]) -> list[Segment]:
    return [each for each in segments if each.entry.name == name]


def _due(more_to_come: bool, segments: list[Segment]) -> list[Segment]:
    chosen = _smallest_that_fit(segments)
    total = sum(map(_size, chosen))
    while chosen and _size(chosen[-1]) > GROWTH * (total - _size(chosen[-1])):
        total -= _size(chosen.pop())
    due = len(chosen) >= VERY_MANY if more_to_come else len(chosen) >= MANY or total >= WORTH_MERGING
    return chosen if due else []


def _merge(view: GalleryView, choose: Callable[[list[Segment]], list[Segment]], advance: ReportProgress) -> bool:
    """Merge the segments that `choose` picks, and return whether it picked any. The caller holds the merge lock."""
    with view.latest() as snapshot:
        sources = choose(snapshot.segments)
        if not sources:
            return False
        with view.folder.workspace() as workspace:
            _swap(view, sources, copy_live(sources, workspace, advance))
    return True


def _swap(view: GalleryView, sources: list[Segment], merged: FinishedSegment) -> None:
    with locked(view) as snapshot:
        now = {each.entry.name: each for each in snapshot.segments}
        still_live = np.concatenate([now.pop(each.entry.name).live[each.live] for each in sources])
        entries = [each.entry for each in now.values()]
        if merged.rows:
            deleted_meanwhile = np.flatnonzero(~still_live).tolist()
            entries.append(without_rows(Segment(merged.folder.parent, merged.entry), deleted_meanwhile))
            view.folder.admit(merged.folder)
        view.folder.publish(replace(snapshot.catalogue, segments=tuple(entries)))
