"""Merging and purging in the background, in a process of its own, for as long as a gallery is served."""

import time
from functools import partial

from ridgeline.gallery.partitions import Partitions
from ridgeline.operations import upkeep
from ridgeline.operations.galleries import OpenGallery
from ridgeline.runtime.children import Children
from ridgeline_schemas.catalogue import Catalogue
from ridgeline_workers.processes import ServiceRunner

PURGE_SECONDS, PURGE_SHARE = 3, 0.05  # A purge rewrites whole segments, so it gets only this share of the time.


class Keeper:
    def __init__(self, gallery: OpenGallery, runner: ServiceRunner) -> None:
        self._gallery, self._runner, self._process = gallery, runner, Children("the merging process")
        self._tidy: Catalogue | None = None
        self._next_purge = 0.0

    def keep_up(self, partitions: Partitions) -> None:
        """Do one round, if these partitions have changed since the last."""
        folder, started = self._gallery.folder, time.monotonic()
        held = folder.totals(partitions)
        copies = folder.migration.totals(partitions).segments if folder.migration.exists() else ()
        purge = started >= self._next_purge and any(entry.deletions for entry in held.segments + copies)
        if purge or held != self._tidy:
            files_left = self._process.call(upkeep.keep_up, self._gallery, partitions, purge)
            self._tidy = None if files_left else held
            self._runner.in_each_worker(release := partial(upkeep.release_old_files, self._gallery))
            self._runner.in_each_committer(release)
        if purge:
            self._next_purge = started + max(PURGE_SECONDS, (time.monotonic() - started) / PURGE_SHARE)

    def close(self) -> None:
        self._process.close()
