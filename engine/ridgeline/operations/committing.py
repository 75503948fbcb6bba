"""Committing a long job's shares as they are ready, and merging segments on the way."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ridgeline.gallery import merging
from ridgeline.gallery.commits import PreparedSegment, commit
from ridgeline.gallery.sweep import sweep_all
from ridgeline.gallery.view import GalleryView
from ridgeline.ledger.entries import Entry
from ridgeline.operations.preparing import gather
from ridgeline.runtime.parallel import Pool
from ridgeline_schemas.results import IngestReport

Make = Callable[[GalleryView, Path, Any], PreparedSegment]


class Done(NamedTuple):
    report: IngestReport
    subject_keys: frozenset[int] = frozenset()  # of everyone whom the share's rows named
    rows_read: int = 0


def commit_shares(
    view: GalleryView, pool: Pool, make: Make, shares: Iterable[Any], entry: Entry | None = None
) -> Iterator[Done]:
    """Have the pool `make` each share. This process commits them, unless the gallery is divided.

    There, prints wait until each partition has about a share's worth. Then each commits and merges, in a worker.
    """
    sweep_all(view.folder)
    with view.folder.workspace() as workspace:
        waiting, count = defaultdict[tuple[str, str], list[Path]](list), 0

        def commit_waiting() -> Iterator[Done]:
            yield from map(Done, pool.map(partial(_commit_sorted, view, workspace, entry), list(waiting.items())))
            while waiting:
                for path in waiting.popitem()[1]:
                    path.unlink()

        for prepared in pool.map(partial(make, view, workspace), shares):
            if isinstance(prepared.segment, dict):
                report = IngestReport(0, prepared.already_enrolled, prepared.rejections)
                for name, path in prepared.segment.items():
                    waiting[name, prepared.model].append(path)
                count += bool(prepared.segment)
            else:
                report = commit(view, prepared, entry)
            yield Done(report, prepared.subject_keys, prepared.rows_read)
            merging.merge_if_due(view, [""], more_to_come=True)
            if count >= max(len(waiting), 1):
                yield from commit_waiting()
                count = 0
        if waiting:
            yield from commit_waiting()
    if names := view.folder.catalogue().partitions:
        list(pool.map(partial(merging.merge_if_due, view), ([name] for name in names)))
    else:
        merging.merge_if_due(view)


def _commit_sorted(
    view: GalleryView, workspace: Path, entry: Entry | None, share: tuple[tuple[str, str], list[Path]]
) -> IngestReport:
    (partition, model), files = share
    report = commit(view, PreparedSegment(gather(view, workspace, files), model), entry)
    merging.merge_if_due(view, [partition], more_to_come=True)
    return report
