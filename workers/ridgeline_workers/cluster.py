"""Running one function over many shares of work, in this process or on Ray."""

import logging
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from ridgeline import offline
from ridgeline.errors import WorkerError
from ridgeline.processors import available_processors
from ridgeline_workers import node

Share = TypeVar("Share")
Result = TypeVar("Result")

WORTH_RAY = 1200  # prints: fewer are done in this process before Ray would have paid for its start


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
            if not (cpus := int(ray.cluster_resources().get("CPU", 0))):
                raise WorkerError(f"the Ray cluster at {address} has no node with CPUs")
            yield Workers(asked or cpus, ray)
        return
    cores = available_processors()
    count = (cores if prints >= WORTH_RAY and cores > 1 else 0) if asked is None else asked
    if not count:
        yield Workers()
        return
    with offline.private_home() as home:
        own = {"num_cpus": count, "object_store_memory": node.OBJECT_STORE_BYTES, "_temp_dir": str(home)}
        with _connected(**offline.RAY_OPTIONS, **own) as ray:
            yield Workers(count, ray)


@contextmanager
def joined(address: str) -> Iterator[Any]:
    """As a driver of a running cluster. A driver needs a node on its machine, so one without CPUs may be started."""
    address = node.reach(address)[0]
    import ray

    with ExitStack() as stack:
        if not node.has_node(address):
            stack.enter_context(node.running_node(cpus=0, join=address))
        try:
            stack.enter_context(_connected(address=address))
        except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
            raise WorkerError(f"cannot join the Ray cluster at {address}: {error}") from None
        yield ray


@contextmanager
def _connected(**options: object) -> Iterator[Any]:
    import ray

    on_termination = signal.getsignal(signal.SIGTERM)
    ray.init(**options, log_to_driver=False, logging_level=logging.ERROR)
    try:
        signal.signal(signal.SIGTERM, on_termination)  # Ray puts in a handler of its own.
        yield ray
    finally:
        ray.shutdown()


def _call(work: Callable[[Share], Result], share: Share) -> Result:
    return work(share)
