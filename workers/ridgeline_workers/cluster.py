"""Running one function over many shares of work, in this process or on Ray."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from ridgeline import offline
from ridgeline.errors import WorkerError
from ridgeline.processors import available_processors

Share = TypeVar("Share")
Result = TypeVar("Result")

WORTH_RAY = 1200  # prints: fewer are done in this process before Ray would have paid for its start
OBJECT_STORE_BYTES = 100 << 20  # Only file names and counts pass through it.


@dataclass(frozen=True)
class Workers:
    count: int = 0
    ray: Any = None  # Without it, the work is done in this process.

    def share_size(self, items: int, most: int) -> int:
        """At most `most`, and such that the workers get equally many shares and finish together."""
        lanes, items = max(self.count, 1), max(items, 1)
        return -(-items // (lanes * -(-items // (lanes * most))))

    def map(self, work: Callable[[Share], Result], shares: Iterable[Share]) -> Iterator[Result]:
        """Results come in the order of the shares. Ray gives a dead worker's share to another, three times at most."""
        if not self.ray:
            yield from map(work, shares)
            return
        task = self.ray.remote(num_cpus=1)(_call)
        try:
            yield from map(self.ray.get, ahead((task.remote(work, share) for share in shares), 2 * self.count))
        except self.ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except self.ray.exceptions.RayError as error:
            raise WorkerError(f"a Ray worker failed: {error}") from None


def ahead(started: Iterable[Result], count: int) -> Iterator[Result]:
    """Yields each item once `count` later ones have been drawn, so that only so many are under way."""
    pending = deque[Result]()
    for each in started:
        pending.append(each)
        if len(pending) > count:
            yield pending.popleft()
    yield from pending


@contextmanager
def workers(asked: int | None, prints: int, address: str | None = None) -> Iterator[Workers]:
    """Those of the cluster at `address`; or a private Ray's, if asked for or worth starting; or none."""
    if address:
        with joined(address) as ray:
            yield Workers(asked or max(int(ray.cluster_resources().get("CPU", 0)), 1), ray)
        return
    cores = available_processors()
    count = (cores if prints >= WORTH_RAY and cores > 1 else 0) if asked is None else asked
    if not count:
        yield Workers()
        return
    with offline.private_home() as home:
        own = {"num_cpus": count, "object_store_memory": OBJECT_STORE_BYTES, "_temp_dir": str(home)}
        with _connected(**offline.RAY_OPTIONS, **own) as ray:
            yield Workers(count, ray)


@contextmanager
def joined(address: str) -> Iterator[Any]:
    raise NotImplementedError
    yield


@contextmanager
def _connected(**options: object) -> Iterator[Any]:
    import ray

    ray.init(**options, log_to_driver=False, logging_level=logging.ERROR)
    try:
        yield ray
    finally:
        ray.shutdown()


def _call(work: Callable[[Share], Result], share: Share) -> Result:
    return work(share)
