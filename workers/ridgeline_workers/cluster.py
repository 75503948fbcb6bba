"""Running one function over many shares of work, in this process or on Ray."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ridgeline import offline
from ridgeline.errors import RidgelineError
from ridgeline.processors import available_processors

Share = TypeVar("Share")
Result = TypeVar("Result")

WORTH_RAY = 1200  # prints: fewer are done in this process before Ray would have paid for its start
OBJECT_STORE_BYTES = 100 << 20  # Only file names and counts pass through it.


def worker_count(asked: int | None, prints: int) -> int:
    """0 means this process."""
    if asked is not None:
        return asked
    cores = available_processors()
    return cores if prints >= WORTH_RAY and cores > 1 else 0


def share_size(items: int, workers: int, most: int) -> int:
    """At most `most`, and such that the workers get equally many shares and finish together."""
    lanes = max(workers, 1)
    return -(-items // (lanes * -(-items // (lanes * most))))


def in_order(work: Callable[[Share], Result], shares: Iterable[Share], workers: int) -> Iterator[Result]:
    """Results come in the order of the shares, and only a few shares are under way at a time."""
    if not workers:
        yield from map(work, shares)
        return
    with _local_ray(workers) as ray:
        task, pending = ray.remote(num_cpus=1)(_call), deque[Any]()
        try:
            for share in shares:
                pending.append(task.remote(work, share))
                if len(pending) > 2 * workers:
                    yield ray.get(pending.popleft())
            while pending:
                yield ray.get(pending.popleft())
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except ray.exceptions.RayError as error:
            raise RidgelineError(f"a Ray worker failed: {error}") from None


def _call(work: Callable[[Share], Result], share: Share) -> Result:
    return work(share)


@contextmanager
def _local_ray(workers: int) -> Iterator[Any]:
    with offline.private_home() as home:
        import ray

        ray.init(
            **offline.RAY_OPTIONS,
            num_cpus=workers,
            object_store_memory=OBJECT_STORE_BYTES,
            log_to_driver=False,
            logging_level=logging.ERROR,
            _temp_dir=str(home),
        )
        try:
            yield ray
        finally:
            ray.shutdown()
