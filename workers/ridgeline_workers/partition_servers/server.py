"""A partition server: the Ray actor on one node, with a process for each core. Each can work on any partition."""

import os
import pickle
from functools import partial
from pathlib import Path

from ridgeline.gallery.view import GalleryView
from ridgeline.operations import searching
from ridgeline.operations.galleries import OpenGallery
from ridgeline.runtime.parallel import slices
from ridgeline_workers.keeper import Keeper
from ridgeline_workers.processes import ServiceRunner


class PartitionServer:
    def __init__(self, path: Path, cores: int) -> None:
        self._runner = ServiceRunner(cores)
        self._gallery = OpenGallery(path, self._runner)
        self._keeper, self._started = Keeper(self._gallery, self._runner), False

    def alive(self) -> None:
        pass

    def hold(self, partitions: list[str]) -> None:
        """Have every process open these partitions as they now are, and release all others."""
        if not self._started:
            warm_up = partial(searching.warm_up, self._gallery)
            self._runner.compute_each(warm_up, [partitions] * self._runner.count)
            self._started = True
        self._runner.in_each_worker(partial(searching.open_partitions, self._gallery, partitions))

    def keep_up(self, partitions: list[str]) -> None:
        """Merge and purge these partitions, if it is time to."""
        if os.access(self._gallery.path, os.W_OK):
            self._keeper.keep_up(partitions)

    def take_step(self, question: bytes, partitions: list[str]) -> list[bytes]:
        """Take a step of a search in these partitions, on all free cores. Only the processes unpickle it."""
        shares = slices(partitions, -(-len(partitions) // max(self._runner.free_workers(), 1)))
        return self._runner.compute_each(partial(_take_step, self._gallery.view, question), shares)


def _take_step(view: GalleryView, question: bytes, partitions: list[str]) -> bytes:
    catalogue, step = pickle.loads(question)
    with view.as_of(catalogue) as state:  # The router is reading that catalogue, so its files stay.
        return pickle.dumps([step(state, name) for name in partitions])
