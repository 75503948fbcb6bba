"""The service behind its routes: the open gallery, and the work that goes on between requests."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from threading import Event, Thread

from ridgeline.errors import RidgelineError, WorkerError
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.operations import searching, upkeep
from ridgeline.operations.galleries import OpenGallery
from ridgeline_schemas.results import Identification
from ridgeline_workers.keeper import Keeper
from ridgeline_workers.partition_servers.supervisor import PLACING_SECONDS, Supervisor
from ridgeline_workers.processes import ServiceRunner
from ridgeline_workers.service.metrics import Metrics
from ridgeline_workers.service.osia.outbound import Outbound
from ridgeline_workers.service.osia.tasks import Tasks

UPKEEP_SECONDS, TASK_SECONDS = 0.5, 0.05

_logger = logging.getLogger(__name__)


class Backend:
    def __init__(
        self, folder: GalleryFolder, workers: int, requests: int, servers: Supervisor | None, outbound: Outbound
    ) -> None:
        """`requests` is how many may be under way at once. `servers` hold the partitions, if this is on a cluster."""
        self.metrics, self._runner, self._servers = Metrics(folder), ServiceRunner(workers), servers
        failed = self.metrics.background_failures.inc
        self.gallery = OpenGallery(folder.path, self._runner, "serve", [folder.path], on_log_failure=failed)
        self._threads, self._keeper = ThreadPoolExecutor(requests), Keeper(self.gallery, self._runner)
        self.outbound, self.tasks = outbound, Tasks(self.gallery, outbound)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Start the processes and the background work. The block begins once every worker has opened the gallery."""
        with self.gallery, self._threads, closing(self._runner), closing(self._keeper), ExitStack() as stack:
            if self._servers:
                self._servers.start()
                self._place_partitions()
                stack.enter_context(self._every(PLACING_SECONDS, self._place_partitions))
            starts = [
                self._threads.submit(self._runner.compute, searching.warm_up, self.gallery)
                for _ in range(self._runner.count)
            ]
            for each in (*starts, self._threads.submit(self._runner.commit, upkeep.release_old_files, self.gallery)):
                each.result()
            if os.access(self.gallery.path, os.W_OK):
                stack.enter_context(self._every(UPKEEP_SECONDS, self._keep_up))
                stack.enter_context(closing(self.tasks))
                stack.enter_context(self._every(TASK_SECONDS, self.tasks.keep_up))
            yield

    async def run[**Arguments, Item](
        self, operation: Callable[Arguments, Item], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Item:
        """Run an operation that logs or commits, and hands its heavy parts to the runner, in a thread."""
        return await asyncio.wrap_future(self._threads.submit(operation, *given, **named))

    async def compute[**Arguments, Item](
        self, work: Callable[Arguments, Item], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Item:
        """Run any other operation whole, in a worker."""
        return await self.run(lambda: self._runner.compute(work, *given, **named))

    async def compute_apart[**Arguments, Item](
        self, work: Callable[Arguments, Item], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Item:
        """Run an operation that may take minutes, in a process of its own."""
        return await self.run(lambda: self._runner.compute_apart(work, *given, **named))

    async def timed(self, search: Awaitable[Identification]) -> Identification:
        started, found = time.perf_counter(), await search
        self.metrics.searched(found, time.perf_counter() - started)
        return found

    def require_ready(self) -> None:
        self.gallery.folder.catalogue()
        if self._servers and not self._servers.holders.nodes:
            raise WorkerError("no node answers")

    def _place_partitions(self) -> None:
        assert self._servers
        self._servers.look()
        self.gallery.holders = self._servers.holders
        self.metrics.servers.set(len(self._servers.holders.nodes))

    def _keep_up(self) -> None:
        """On a cluster the nodes merge, and this process only clears away what no partition owns."""
        self.gallery.seal_audit()
        self._keeper.keep_up(() if self._servers else None)
        if self._servers:
            self._runner.in_each_worker(release := partial(upkeep.release_old_files, self.gallery))
            self._runner.in_each_committer(release)
            self._servers.keep_up()

    @contextmanager
    def _every(self, seconds: float, work: Callable[[], None]) -> Iterator[None]:
        """Repeat work in a thread while the block lasts. A failure is reported, and the work is tried again."""
        stop = Event()

        def loop() -> None:
            pause = seconds
            while not stop.wait(pause):
                try:
                    work()
                    pause = seconds
                except Exception as error:
                    if not stop.is_set():
                        expected = isinstance(error, RidgelineError | OSError)
                        _logger.error("background work failed: %s", error, exc_info=not expected)
                    self.metrics.background_failures.inc()
                    pause = min(4 * pause, 60)

        (thread := Thread(target=loop, daemon=True)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join(2)  # A merge is not waited for: one that is cut short loses nothing.
