"""Removing the files that no reader or writer can still need."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ridgeline.gallery.folder import INCOMING_LOCK, WORKSPACE_LOCK, GalleryFolder, parse_catalogue
from ridgeline.runtime.files import try_lock
from ridgeline_schemas.catalogue import CATALOGUE_FILE, Catalogue


def sweep(folder: GalleryFolder) -> set[str]:
    """Remove unneeded files. Returns the segments that were kept only because a reader still uses them."""
    # Files are only moved while commits wait. They go when the workspace does.
    with folder.workspace() as bin_, folder.lock():
        current, earlier = folder.catalogue(), list(_still_read(folder))
        entries = {entry for catalogue in (current, *earlier) for entry in catalogue.segments}
        names, models = {entry.name for entry in entries}, {catalogue.model for catalogue in (current, *earlier)}
        deletions = {entry.deletions for entry in entries}
        unwanted = [
            *(path for path in folder.segments.glob("*/deleted-*") if path.name not in deletions),
            *(path for path in folder.segments.glob("*") if path.name not in names),
            *(path for path in folder.models.glob("*") if path.name not in models),
        ]
        with folder.lock(INCOMING_LOCK):
            unwanted += filter(_abandoned, folder.incoming.glob("*"))
        for number, path in enumerate(unwanted):
            with suppress(FileNotFoundError):  # A writer that is ending removes its own workspace.
                path.rename(bin_ / str(number))
    return names - {entry.name for entry in current.segments}


def _still_read(folder: GalleryFolder) -> Iterator[Catalogue]:
    """The retired catalogues that a reader has locked. The others are removed."""
    current = (folder.path / CATALOGUE_FILE).stat()
    for path in folder.retired.glob("*"):
        with path.open("r+b") as file:
            # A commit that died half way has left a second name for the current one.
            if os.path.samestat(path.stat(), current) or try_lock(file):
                path.unlink()
            else:
                yield parse_catalogue(path, file.read())


def _abandoned(workspace: Path) -> bool:
    try:
        with (workspace / WORKSPACE_LOCK).open("r+b") as file:
            return try_lock(file)
    except (FileNotFoundError, NotADirectoryError):
        return True
