"""Keeping a gallery in order: merging, purging and checking."""

from ridgeline.gallery import checking, merging
from ridgeline.gallery.snapshot import GalleryView
from ridgeline.gallery.sweep import sweep
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline_schemas.results import CheckReport, Compaction


def compact(gallery: OpenGallery) -> Compaction:
    """Merge segments, and remove deleted prints and the leavings of stopped writers from the disk."""
    before = gallery.folder.catalogue()
    with gallery.runner.progress(None, "prints rewritten") as advance:
        merging.compact(gallery.view, advance)
    after, purged = gallery.folder.catalogue(), before.rows - before.prints
    return Compaction(len(before.segments), len(after.segments), after.prints, purged)


def check(gallery: OpenGallery) -> CheckReport:
    """Verify every file, and rebuild damaged indexes. A new view makes sure that all is read from the disk."""
    with gallery.runner.progress(gallery.folder.catalogue().rows, "checking") as advance:
        return checking.check(GalleryView(gallery.folder), lambda model: load(model).quantiser, advance)


def keep_up(gallery: OpenGallery, purge: bool) -> bool:
    """Do one round of a service's background work. Returns whether old files are left, for their readers."""
    merging.merge_if_due(gallery.view)
    if purge:
        merging.purge(gallery.view)
    return bool(sweep(gallery.folder))


def release_old_files(gallery: OpenGallery) -> None:
    """Move an idle process to the latest snapshot, since its mappings would keep removed files on the disk."""
    with gallery.view.latest():
        pass
