"""Ingestion: workers read their own shares and write segments; the driver, which never holds an image, commits them."""

from collections.abc import Iterator

from ridgeline.gallery import enrolment
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.snapshot import GalleryView
from ridgeline.inputs.sources import Sources
from ridgeline_schemas.results import IngestReport
from ridgeline_workers import cluster


def ingest(
    folder: GalleryFolder,
    sources: Sources,
    workers: int | None,
    address: str | None = None,
    segment_rows: int | None = None,
) -> Iterator[IngestReport]:
    """Yields a report after each commit. The gallery must exist."""
    with cluster.workers(workers, len(sources), address) as pool:
        shares = sources.split(pool.share_size(len(sources), segment_rows or enrolment.SEGMENT_ROWS))
        yield from enrolment.enrol(GalleryView(folder), shares, pool.map)
