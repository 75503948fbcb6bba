"""Dividing a gallery into more partitions, while it is searched and written.

A partition's prints are copied into its parts with no lock but that on merges. Commits wait only while the last few
are copied and the parts take its place, which the gallery's catalogue records in one step.
"""

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ridgeline.gallery import journal
from ridgeline.gallery.commits import without_rows
from ridgeline.gallery.copying import copy_rows
from ridgeline.gallery.merging import MOST_ROWS, merge_if_due
from ridgeline.gallery.partition_folder import MERGE_LOCK, PartitionFolder
from ridgeline.gallery.partitions import leading_bits, new_name, owners
from ridgeline.gallery.segment_writer import FinishedSegment
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.gallery.sweep import sweep
from ridgeline.gallery.view import GalleryView
from ridgeline.runtime.files import flush
from ridgeline_schemas.catalogue import Catalogue

LAST_FEW = 1000  # prints that may be copied while commits wait
MOST_ROUNDS = 5  # of catching up before that, in case writers keep ahead


def divide_partition(view: GalleryView, depth: int, name: str) -> None:
    """Replace a partition by those whose subjects' keys share `depth` leading bits."""
    gallery, folder = view.folder, view.folder.partition(name)
    with view.latest() as before, gallery.workspace() as workspace:
        if name not in before.partitions:  # An earlier try by a worker that died has done it.
            return
        parts = _Parts(workspace, leading_bits(name), depth)
        with folder.lock(MERGE_LOCK):
            for _ in range(MOST_ROUNDS):
                with view.latest() as state:
                    if parts.copy_new(state.snapshot(name)) <= LAST_FEW:
                        break
            with folder.lock(), view.latest() as state:
                parts.copy_new(snapshot := state.snapshot(name))
                finished = parts.finish(snapshot)
                with gallery.lock_beside(name):
                    journal.settle_all(gallery)
                    now, names = gallery.catalogue(), [each.name for each in finished]
                    gallery.admit(*finished)
                    others = (each for each in now.partitions if each != name)
                    partitions = tuple(sorted([*others, *names]))
                    gallery.publish(Catalogue(now.format, now.model, partitions=partitions, change=now.change))
    sweep(gallery)
    merge_if_due(view, names)


class _Parts:
    """The partitions that are being made of one."""

    def __init__(self, workspace: Path, bits: str, depth: int) -> None:
        self._workspace = workspace
        self._names = [new_name(bits + "".join(more)) for more in product("01", repeat=depth - len(bits))]
        # For each part: its segments, each with the rows that it took from each source, by the source's name.
        self._copies: list[list[tuple[FinishedSegment, dict[str, np.ndarray]]]] = [[] for _ in self._names]
        self._seen: set[str] = set()

    def copy_new(self, snapshot: Snapshot) -> int:
        """Copy the live prints of the segments that have not been seen yet. Returns how many rows those had."""
        new = [each for each in snapshot.segments if each.entry.name not in self._seen]
        ends = np.cumsum([each.entry.rows for each in new], dtype=int)
        groups = ends // ((len(self._names) - 1) * MOST_ROWS)  # so that no part's segment is too large
        for group in np.unique(groups):
            sources = [new[i] for i in np.flatnonzero(groups == group)]
            parts = [np.where(each.live, owners(self._names, each.subject_keys), -1) for each in sources]
            for number, copies in enumerate(self._copies):
                chosen = {source: part == number for source, part in zip(sources, parts, strict=True)}
                if any(map(np.any, chosen.values())):
                    taken = {source.entry.name: np.flatnonzero(rows) for source, rows in chosen.items()}
                    copies.append((copy_rows(chosen, self._workspace), taken))
        self._seen.update(each.entry.name for each in new)
        return int(ends.max(initial=0))

    def finish(self, snapshot: Snapshot) -> list[Path]:
        """Make each part's folder, without the prints that have been deleted since they were copied."""
        now, finished = {each.entry.name: each for each in snapshot.segments}, []
        for name, copies in zip(self._names, self._copies, strict=True):
            folder, entries = PartitionFolder(self._workspace / name), []
            folder.path.mkdir()
            for copy, taken in copies:
                live = np.concatenate([now[source].live[rows] for source, rows in taken.items()])
                entries.append(without_rows(copy.open(), np.flatnonzero(~live).tolist()))
            folder.admit(*(copy.folder for copy, _ in copies))
            catalogue = replace(snapshot.catalogue, segments=tuple(entries), proposed=None)
            folder.publish(replace(catalogue, **_counts(Snapshot(name, folder, catalogue, None))))
            finished.append(folder.path)
        flush(self._workspace)
        return finished


def _counts(snapshot: Snapshot) -> dict[str, Any]:
    keys = snapshot.live_values("subject_keys")
    return {
        "subjects": len(np.unique(keys)),
        "fingers": len(np.unique(keys + snapshot.live_values("fingers"))),
        "prints": len(keys),
        "filler": sum(each.column("image_row").filter(each.live).null_count for each in snapshot.segments),
    }
