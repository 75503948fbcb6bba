"""Ingestion: workers read their own shares and write segments; the driver, which never holds an image, commits them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ridgeline.gallery import writer
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.inputs.sources import Run, Sources, in_runs
from ridgeline_schemas.results import IngestReport
from ridgeline_workers import cluster

_snapshots: dict[Path, Snapshot] = {}


def ingest(folder: GalleryFolder, sources: Sources, workers: int | None, segment_rows: int) -> Iterator[IngestReport]:
    """Yields a report after each commit. The gallery must exist."""
    workers = cluster.worker_count(workers, len(sources))
    shares = sources.split(cluster.share_size(len(sources), workers, segment_rows))
    try:
        for prepared in cluster.in_order(partial(_prepare, folder), shares, workers):
            yield writer.commit(_latest(folder), prepared)
    finally:
        _snapshots.pop(folder.path, None)


def _prepare(folder: GalleryFolder, share: list[Run]) -> writer.Prepared:
    return writer.prepare(_latest(folder), in_runs(share))


def _latest(folder: GalleryFolder) -> Snapshot:
    """A process keeps what it has read of the gallery from one share to the next."""
    _snapshots[folder.path] = Snapshot(folder, _snapshots.get(folder.path))
    return _snapshots[folder.path]
