"""One moment of a whole gallery, with its ledger, held still to be copied."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ridgeline.gallery import journal
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.view import GalleryView
from ridgeline.ledger import recording
from ridgeline.ledger.entries import Entry
from ridgeline_schemas.catalogue import CATALOGUE_FILE


@contextmanager
def frozen(view: GalleryView, entry: Entry) -> Iterator[GalleryFolder]:
    """A copy of the gallery in a workspace, made of hard links. Commits wait only while the ledger is copied."""
    gallery = view.folder
    with gallery.workspace() as workspace:
        copy = GalleryFolder(workspace / "gallery")
        copy.ledger.folder.mkdir(parents=True)
        with ExitStack() as reading:
            with gallery.lock():
                journal.settle_all(gallery)
                recording.record(gallery.ledger, entry)
                state = reading.enter_context(view.latest())
                snapshots = list(state.snapshots())
                for name in {"", *state.partitions}:
                    copy.partition(name).segments.mkdir(parents=True, exist_ok=True)
                    (copy.partition(name).path / CATALOGUE_FILE).hardlink_to(
                        gallery.partition(name).path / CATALOGUE_FILE
                    )
                gallery.ledger.copy_to(copy.ledger.path)
            shutil.copytree(state.model.folder, copy.models / state.catalogue.model, copy_function=os.link)
            for snapshot in snapshots:
                for segment in snapshot.segments:
                    segment.link_into(copy.partition(snapshot.name).segments / segment.entry.name)
        yield copy
