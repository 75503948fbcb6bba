"""Merging segments: a search visits each one, so there should be few. A merge also purges deleted prints."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np

from ridgeline.errors import GalleryError
from ridgeline.gallery import journal
from ridgeline.gallery.backlog import reconcile
from ridgeline.gallery.commits import locked, without_rows
from ridgeline.gallery.copying import copy_rows
from ridgeline.gallery.partition_folder import MERGE_LOCK
from ridgeline.gallery.partitions import Partitions, among
from ridgeline.gallery.segment import Segment
from ridgeline.gallery.segment_writer import FinishedSegment
from ridgeline.gallery.sweep import sweep, sweep_all
from ridgeline.gallery.view import GalleryView
from ridgeline.runtime.parallel import ReportProgress, no_progress

MOST_ROWS = 1_250_000  # A merge holds one class's index in memory, and a purge rewrites the whole segment.
GROWTH = 2  # A segment is rewritten only with others that have, together, at least 1 / GROWTH of its prints.
MANY, VERY_MANY = 8, 32  # segments
WORTH_MERGING = 1000  # prints, even in two segments
READERS_SECONDS = 600


Choose = Callable[[list[Segment]], list[Segment]]


def merge_if_due(view: GalleryView, partitions: Partitions = None, more_to_come: bool = False) -> None:
    """Merge a partition's small segments if it is time to, unless another process is merging there."""
    _in_each(view, partitions, lambda name: _merge_all(view, name, partial(_due, more_to_come)), wait=False)


def purge(view: GalleryView, partitions: Partitions = None, advance: ReportProgress = no_progress) -> None:
    """Rewrite the segments that have deleted prints, those of an unfinished migration too."""

    def rewrite(name: str) -> None:
        spoilt = {each.name for each in view.folder.totals([name]).segments if each.deletions}
        _merge_all(view, name, lambda segments: [each for each in segments if each.entry.name in spoilt][:1], advance)

    if view.folder.migration.exists():
        with view.folder.lock(MERGE_LOCK):
            if view.folder.migration.exists():
                reconcile(view, second := GalleryView(view.folder.migration))
                purge(second)
                sweep_all(second.folder)
    _in_each(view, partitions, rewrite)


def compact(view: GalleryView, advance: ReportProgress = no_progress) -> None:
    """Merge into as few segments as may be, and wait until nothing is left of deleted prints."""
    _in_each(view, None, lambda name: _merge_all(view, name, _smallest_that_fit, advance))
    remove_deleted(view, advance)
    if view.folder.migration.exists():
        compact(GalleryView(view.folder.migration))


def remove_deleted(view: GalleryView, advance: ReportProgress = no_progress) -> None:
    """Purge, and wait until the last reader of the old segments is done and they are removed."""
    journal.catch_up(view.folder)
    purge(view, None, advance)
    deadline, lingering = time.monotonic() + READERS_SECONDS, sweep_all(view.folder)
    while lingering := lingering and lingering & sweep_all(view.folder):
        if time.monotonic() > deadline:
            raise GalleryError("a search that began earlier still reads the old segments; do this again when it ends")
        time.sleep(0.05)


def _in_each(view: GalleryView, partitions: Partitions, work: Callable[[str], None], wait: bool = True) -> None:
    """Do work in each partition, under its merge lock. The parts of one that is divided meanwhile get it too."""
    done = set[str]()
    while True:
        with suppress(BlockingIOError), ExitStack() as stack:
            with view.latest() as state:
                waiting = [name for name in among(state.partitions, partitions) if name not in done]
            if not waiting:
                return
            done.add(name := waiting[0])
            with suppress(FileNotFoundError):  # It has been divided, and its folder removed.
                stack.enter_context(view.folder.partition(name).lock(MERGE_LOCK, wait))
            work(name)


def _size(segment: Segment) -> int:
    return segment.entry.rows - len(segment.deleted)


def _smallest_that_fit(segments: list[Segment]) -> list[Segment]:
    ordered = sorted(segments, key=_size)
    fitting = ordered[: sum(total <= MOST_ROWS for total in accumulate(map(_size, ordered)))]
    return fitting if len(fitting) > 1 else []


def _due(more_to_come: bool, segments: list[Segment]) -> list[Segment]:
    chosen = _smallest_that_fit(segments)
    total = sum(map(_size, chosen))
    while chosen and _size(chosen[-1]) > GROWTH * (total - _size(chosen[-1])):
        total -= _size(chosen.pop())
    due = len(chosen) >= VERY_MANY if more_to_come else len(chosen) >= MANY or total >= WORTH_MERGING
    return chosen if due else []


def _merge_all(view: GalleryView, name: str, choose: Choose, advance: ReportProgress = no_progress) -> None:
    """Merge the segments that `choose` picks, for as long as it picks any. The caller holds the merge lock."""
    while True:
        with view.latest() as state:
            if name not in state.partitions or not (sources := choose(state.snapshot(name).segments)):
                return
            with view.folder.workspace() as workspace:
                _swap(view, name, sources, copy_rows({each: each.live for each in sources}, workspace, advance))
        with view.folder.reading() as catalogue:
            sweep(view.folder, name if name in catalogue.partitions else "")


def _swap(view: GalleryView, name: str, sources: list[Segment], merged: FinishedSegment) -> None:
    with locked(view, name) as snapshot:
        if not snapshot:  # A migration has replaced the partition.
            return
        now = {each.entry.name: each for each in snapshot.segments}
        still_live = np.concatenate([now.pop(each.entry.name).live[each.live] for each in sources])
        entries = [each.entry for each in now.values()]
        if merged.rows:
            deleted_meanwhile = np.flatnonzero(~still_live).tolist()
            entries.append(without_rows(merged.open(), deleted_meanwhile))
            snapshot.folder.admit(merged.folder)
        snapshot.folder.publish(replace(snapshot.catalogue, segments=tuple(entries), proposed=None))
