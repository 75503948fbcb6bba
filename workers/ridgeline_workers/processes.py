"""How a server runs operations: their heavy parts go to child processes."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from threading import Semaphore
from typing import Any

from ridgeline.runtime.children import Children
from ridgeline.runtime.parallel import Runner

TASK_SECONDS = 300
APART_AT_ONCE = 2
WORKERS_A_COMMITTER = 4  # Commits to different partitions do not wait for each other.


class ServiceRunner(Runner):
    """A worker for each core computes. Commits may wait for a backup, so other processes make them."""

    merges_in_background = True

    def __init__(self, workers: int) -> None:
        self.count, self._queue = workers, ThreadPoolExecutor(workers)
        self._committing = Semaphore(-(-workers // WORKERS_A_COMMITTER))
        self._workers, self._committer = Children("a worker process"), Children("the committing process")
        self._apart, self._loners = Semaphore(APART_AT_ONCE), Children("the process for a long task")
        self._submitted = set[Future]()

    def compute[**Arguments, Item](
        self, work: Callable[Arguments, Item], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Item:
        return self._submit(partial(work, *given, **named)).result()

    def compute_each[Item](self, work: Callable[[Any], Item], shares: Iterable[Any]) -> list[Item]:
        return [future.result() for future in [self._submit(partial(work, share)) for share in shares]]

    def free_workers(self) -> int:
        return self.count - sum(not future.done() for future in list(self._submitted))

    def _submit[Item](self, work: Callable[[], Item]) -> Future[Item]:
        self._submitted.add(future := self._queue.submit(self._workers.call, work, seconds=TASK_SECONDS))
        future.add_done_callback(self._submitted.discard)
        return future

    def commit[**Arguments, Item](
        self, work: Callable[Arguments, Item], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Item:
        with self._committing:
            return self._committer.call(partial(work, *given, **named), seconds=TASK_SECONDS)

    def compute_apart[**Arguments, Item](
        self, work: Callable[Arguments, Item], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Item:
        """Each has a process that ends with it, and so keeps no old file mapped."""
        with self._apart:
            try:
                return self._loners.call(partial(work, *given, **named))
            finally:
                self._loners.end_idle()

    def in_each_worker(self, work: Callable[[], object]) -> None:
        for _ in range(self.count):
            self._queue.submit(self._workers.call, work, seconds=TASK_SECONDS, in_turn=True).result()

    def in_each_committer(self, work: Callable[[], object]) -> None:
        """Those that are busy are passed over."""
        for _ in range(self._committer.idle):
            if self._committing.acquire(blocking=False):
                try:
                    self._committer.call(work, seconds=TASK_SECONDS, in_turn=True)
                finally:
                    self._committing.release()

    def close(self) -> None:
        self._workers.close()
        self._committer.close()
        self._loners.close()
        self._queue.shutdown()
