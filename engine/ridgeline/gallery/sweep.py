"""Removing the files that no reader or writer can still need."""

import os
from collections.abc import Iterator
from contextlib import suppress

from ridgeline.gallery.folder import INCOMING_LOCK, GalleryFolder, is_abandoned
from ridgeline.gallery.partition_folder import PartitionFolder, parse_catalogue
from ridgeline.gallery.partitions import Partitions, among
from ridgeline.runtime.files import try_lock
from ridgeline_schemas.catalogue import CATALOGUE_FILE, Catalogue


def sweep(gallery: GalleryFolder, partition: str = "") -> set[str]:
    """Remove the unneeded files of a partition, or the gallery's own. Returns the folders that a reader still uses."""
    folder = gallery.partition(partition)
    # Files are only moved while commits wait. They go when the workspace does.
    with gallery.workspace() as bin_, folder.lock(), gallery.lock_beside(partition, shared=True):
        needed = [folder.catalogue(), *_still_read(folder)]
        needed += [each.proposed for each in needed if each.proposed]
        folders = [{*(entry.name for entry in each.segments), *each.partitions} for each in needed]
        names, deletions = set().union(*folders), {entry.deletions for each in needed for entry in each.segments}
        unwanted = [
            *(path for path in folder.segments.glob("*/deleted-*") if path.name not in deletions),
            *(path for path in folder.segments.glob("*") if path.name not in names),
        ]
        if not partition:
            unwanted += (path for path in gallery.models.glob("*") if all(path.name != each.model for each in needed))
            with gallery.lock(INCOMING_LOCK):
                unwanted += filter(is_abandoned, gallery.incoming.glob("*"))
        for number, path in enumerate(unwanted):
            with suppress(FileNotFoundError):  # A writer that is ending removes its own workspace.
                path.rename(bin_ / str(number))
    return names - folders[0]


def sweep_all(gallery: GalleryFolder, partitions: Partitions = None) -> set[str]:
    """The same for these partitions. The gallery's own files stop every commit, so those who name some leave them."""
    with gallery.reading() as catalogue:
        kept = [sweep(gallery, name) for name in among(catalogue.partitions, partitions)]
    return set().union(*kept, sweep(gallery) if not partitions or "" in partitions else ())


def _still_read(folder: PartitionFolder) -> Iterator[Catalogue]:
    """The retired catalogues that a reader has locked. The others are removed."""
    current = (folder.path / CATALOGUE_FILE).stat()
    for path in folder.retired.glob("*"):
        with path.open("r+b") as file:
            # A commit that died half way has left a second name for the current one.
            if os.path.samestat(path.stat(), current) or try_lock(file):
                path.unlink()
            else:
                yield parse_catalogue(path, file.read())
