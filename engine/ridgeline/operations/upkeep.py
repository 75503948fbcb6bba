"""Keeping a gallery in order: merging, purging, dividing and checking."""

from functools import partial

import numpy as np

from ridgeline.errors import GalleryError, RidgelineError
from ridgeline.gallery import checking, merging
from ridgeline.gallery.dividing import divide_partition
from ridgeline.gallery.folder import MIGRATION_LOCK
from ridgeline.gallery.partitions import Partitions, leading_bits, split
from ridgeline.gallery.sweep import sweep, sweep_all
from ridgeline.gallery.view import GalleryView
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline_schemas.catalogue import MOST_PARTITIONS
from ridgeline_schemas.results import CheckReport, Compaction, GalleryInfo

COPIES_AN_EXTRACTION = 50  # prints that are copied in the time that one is extracted


def compact(gallery: OpenGallery) -> Compaction:
    """Merge segments, and remove deleted prints and the leavings of stopped writers from the disk."""
    before = gallery.folder.totals()
    with gallery.runner.progress(None, "prints rewritten") as advance:
        merging.compact(gallery.view, advance)
    after = gallery.folder.totals()
    purged = max((before.rows - before.prints) - (after.rows - after.prints), 0)  # Both count the dormant rows.
    return Compaction(len(before.segments), len(after.segments), after.prints, purged)


def divide(gallery: OpenGallery, partitions: int) -> GalleryInfo:
    """Spread the subjects over so many partitions. Those that are done stay done if it is stopped."""
    if partitions not in (1 << power for power in range(MOST_PARTITIONS.bit_length())):
        raise RidgelineError(f"the partitions must be a power of two, up to {MOST_PARTITIONS}, not {partitions}")
    folder, runner, depth = gallery.folder, gallery.runner, int(partitions).bit_length() - 1
    with folder.exclusive(MIGRATION_LOCK, "migration or division"):
        if folder.migration.path.exists():
            raise GalleryError(f"{folder.path} has an unfinished migration; finish or abandon that first")
        names = (held := folder.totals()).partition_names
        if len(names) > partitions:
            raise GalleryError(f"{folder.path} has {len(names)} partitions already, and they cannot be joined")
        large = [name for name in names if len(leading_bits(name)) < depth]
        with runner.pool(held.prints // COPIES_AN_EXTRACTION if large[1:] else 0) as pool:
            list(runner.track(pool.map(partial(divide_partition, gallery.view, depth), large), len(large), "dividing"))
        sweep(folder)
    return gallery.info()


def check(gallery: OpenGallery) -> CheckReport:
    """Verify every file, and rebuild damaged indexes. A new view makes sure that all is read from the disk."""
    with gallery.runner.progress(gallery.folder.catalogue().rows or None, "checking") as advance:
        return checking.check(GalleryView(gallery.folder), lambda model: load(model).quantiser, advance)


def tidy(gallery: OpenGallery, keys: np.ndarray) -> None:
    """Sweep and merge the partitions of the subjects with these keys, unless that is done in the background."""
    if not gallery.runner.merges_in_background:
        sweep_all(gallery.folder, own := split(gallery.folder.catalogue().partition_names, keys))
        merging.merge_if_due(gallery.view, own)


def keep_up(gallery: OpenGallery, partitions: Partitions, purge: bool) -> bool:
    """Do one round of a service's background work. Returns whether old files are left, for their readers."""
    merging.merge_if_due(gallery.view, partitions)
    if purge:
        merging.purge(gallery.view, partitions)
    kept = sweep_all(gallery.folder, partitions)
    release_old_files(gallery)
    return bool(kept)


def release_old_files(gallery: OpenGallery) -> None:
    gallery.view.catch_up()
