"""The service behind its routes: worker processes, and the work that goes on between requests."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from importlib import import_module
from threading import Event, Lock, Thread
from typing import Any

from ridgeline.children import Children
from ridgeline.errors import RidgelineError, WorkerError
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.snapshot import GalleryView
from ridgeline.inputs.prints import PrintInput
from ridgeline.logs import RunLog
from ridgeline_schemas.manifest import Manifest
from ridgeline_schemas.results import Deletion, Identification, IngestReport
from ridgeline_workers.service.metrics import Metrics
from ridgeline_workers.shards.supervisor import Supervisor

TASK_SECONDS = 300
LOG_SECONDS, UPKEEP_SECONDS, SHARDS_SECONDS = 0.25, 0.5, 1.0
PURGE_SECONDS, PURGE_SHARE = 3, 0.05  # A purge rewrites whole segments, so it gets only this share of the time.

_logger = logging.getLogger(__name__)


class Backend:
    def __init__(self, folder: GalleryFolder, workers: int, shards: Supervisor | None) -> None:
        self.folder, self.workers, self.metrics = folder, workers, Metrics(folder)
        self._view, self._shards = GalleryView(folder), shards
        self._children, self._keeper = Children("a worker process"), Children("the merging process")
        self._threads = ThreadPoolExecutor(workers)
        # Commits wait for a lock that a backup may hold, so a process of their own makes them, one at a time.
        self._committer, self._committing = Children("the committing process"), Lock()
        self._writers = ThreadPoolExecutor(2 * workers)
        self._log = RunLog(folder.logs, "serve", [folder.path], folder.manifest().model, self._unlogged)
        self._said_once = cache(_logger.error)
        self._tidy: Manifest | None = None
        self._next_purge = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        """The block begins once every worker has opened the gallery."""
        with ExitStack() as stack:
            stack.enter_context(self._threads)
            stack.enter_context(self._writers)
            for children in (self._children, self._keeper, self._committer):
                stack.enter_context(closing(children))
            if self._shards:
                self._shards.start()
                stack.enter_context(self._every(SHARDS_SECONDS, self._look_after_shards))
            started = self._writers.submit(self._commit, "let_go")
            list(self._threads.map(lambda _: self._call("warm_up", self._scanner()), range(self.workers)))
            started.result()
            stack.enter_context(self._log)
            stack.enter_context(self._every(LOG_SECONDS, self._log.flush))
            if os.access(self.folder.path, os.W_OK):
                stack.enter_context(self._every(UPKEEP_SECONDS, self._keep_up))
            yield

    async def do(self, task: str, *arguments: object) -> Any:
        """Run a function of `tasks` in a worker."""
        return await asyncio.wrap_future(self._threads.submit(self._call, task, *arguments))

    async def search(self, task: str, *arguments: object) -> Identification:
        started = time.perf_counter()
        found = await self.do(task, self._scanner(), *arguments)
        self.metrics.searched(found, time.perf_counter() - started)
        self._log.note_search(found)
        return found

    async def enrol(self, rows: list[PrintInput]) -> IngestReport:
        def prepare_and_commit() -> IngestReport:
            with self.folder.workspace() as workspace:
                return self._commit("commit", self._threads.submit(self._call, "prepare", workspace, rows).result())

        return await asyncio.wrap_future(self._writers.submit(prepare_and_commit))

    async def delete(self, subject: str) -> Deletion:
        return await asyncio.wrap_future(self._writers.submit(self._commit, "delete", subject))

    def require_ready(self) -> None:
        self.folder.manifest()
        if self._shards and not self._shards.scanner.nodes:
            raise WorkerError("no shard answers")

    def _scanner(self) -> object:
        return self._shards and self._shards.scanner

    def _call(self, task: str, *arguments: object) -> Any:
        return self._children.call(_run, task, self._view, *arguments, seconds=TASK_SECONDS)

    def _commit(self, task: str, *arguments: object) -> Any:
        with self._committing:
            return self._committer.call(_run, task, self._view, *arguments, seconds=TASK_SECONDS)

    def _unlogged(self, cause: str) -> None:
        self._said_once(f"searches are not logged: {cause}")
        self.metrics.background_failures.inc()

    def _look_after_shards(self) -> None:
        assert self._shards
        self._shards.look()
        self.metrics.shards.set(len(self._shards.scanner.nodes))

    def _keep_up(self) -> None:
        manifest, started = self.folder.manifest(), time.monotonic()
        copies = self.folder.migration.manifest().segments if self.folder.migration.exists() else ()
        purge = started >= self._next_purge and any(entry.deletions for entry in manifest.segments + copies)
        if purge or manifest != self._tidy:
            files_left = self._keeper.call(_run, "keep_up", self._view, purge)
            self._tidy = None if files_left else manifest
            for _ in range(self.workers):
                self._threads.submit(self._children.call, _run, "let_go", self._view, in_turn=True).result()
        if purge:
            self._next_purge = started + max(PURGE_SECONDS, (time.monotonic() - started) / PURGE_SHARE)

    @contextmanager
    def _every(self, seconds: float, work: Callable[[], None]) -> Iterator[None]:
        """A failure is reported, and the work is tried again later."""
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


def _run(task: str, *arguments: object) -> Any:
    return getattr(import_module("ridgeline_workers.service.tasks"), task)(*arguments)
