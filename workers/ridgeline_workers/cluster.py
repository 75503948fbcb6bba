"""Running one function over many shares of work, in this process, in child processes or on Ray."""

import logging
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Any

from ridgeline.errors import WorkerError
from ridgeline.runtime import offline
from ridgeline.runtime.children import Children
from ridgeline.runtime.parallel import Pool
from ridgeline.runtime.processors import available_processors
from ridgeline_workers import node

log = logging.getLogger(__name__)

# A job's size is in prints to extract, or what takes as long.
PRINTS_A_PROCESS = 40  # Fewer do not pay for its start.
WORTH_RAY = 3000  # Ray takes seconds to start, which a smaller job would notice.
ATTEMPTS = 4  # at a share whose worker dies, as Ray makes


@contextmanager
def workers(asked: int | None, prints: int, address: str | None = None) -> Iterator[Pool]:
    """A pool on the cluster at `address`; or on a private Ray, if asked for or worth starting; or of processes."""
    if address:
        with joined(address) as ray:
            if not (cpus := int(ray.cluster_resources().get("CPU", 0))):
                raise WorkerError(f"the Ray cluster at {address} has no node with CPUs")
            yield Pool(asked or cpus, partial(_on_ray, ray, asked or cpus))
    elif asked or (asked is None and prints >= WORTH_RAY and available_processors() > 1):
        count = asked or available_processors()
        with offline.private_home() as home:
            own = {"num_cpus": count, "object_store_memory": node.OBJECT_STORE_BYTES, "_temp_dir": str(home)}
            with _connected(**offline.RAY_OPTIONS, **own) as ray:
                yield Pool(count, partial(_on_ray, ray, count))
    else:
        with processes(asked, prints) as pool:
            yield pool


@contextmanager
def processes(asked: int | None, prints: int) -> Iterator[Pool]:
    """A pool of child processes, or of this one if there would be only one."""
    count = min(available_processors(), prints // PRINTS_A_PROCESS) if asked is None else asked
    if count < 2:
        yield Pool()
        return
    threads = ThreadPoolExecutor(count)
    with closing(Children("a worker process")) as children:
        try:
            yield Pool(count, partial(_on_children, children, threads, count))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


@contextmanager
def joined(address: str) -> Iterator[Any]:
    """Join a running cluster as a driver. That needs a node on this machine, so one without CPUs may be started."""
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

    ray._private.worker.print_to_stdstream = _warn
    on_termination = signal.getsignal(signal.SIGTERM)
    ray.init(**options, log_to_driver=False, logging_level=logging.ERROR)
    try:
        signal.signal(signal.SIGTERM, on_termination)  # Ray puts in a handler of its own.
        yield ray
    finally:
        ray.shutdown()


def _warn(notice: dict[str, Any], ignore_prefix: bool) -> None:
    """Log one of Ray's notices, such as of a worker's death. Ray would print it among the results, with no setting."""
    for line in notice["lines"]:
        log.warning("Ray: %s", line)


def _on_ray[Share, Result](
    ray: Any, count: int, work: Callable[[Share], Result], shares: Iterable[Share]
) -> Iterator[Result]:
    task = ray.remote(num_cpus=1, max_retries=ATTEMPTS - 1)(_call)
    try:
        yield from map(ray.get, _ahead((task.remote(work, share) for share in shares), 2 * count))
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
    except ray.exceptions.RayError as error:
        raise WorkerError(f"a Ray worker failed: {error}") from None


def _on_children[Share, Result](
    children: Children, threads: Executor, count: int, work: Callable[[Share], Result], shares: Iterable[Share]
) -> Iterator[Result]:
    def attempt(share: Share) -> Result:
        for _ in range(ATTEMPTS - 1):
            with suppress(WorkerError):
                return children.call(work, share)
        return children.call(work, share)

    return (call.result() for call in _ahead((threads.submit(attempt, share) for share in shares), 2 * count))


def _ahead[Result](started: Iterable[Result], count: int) -> Iterator[Result]:
    """Yields each item once `count` later ones have been drawn."""
    pending = deque[Result]()
    for each in started:
        pending.append(each)
        if len(pending) > count:
            yield pending.popleft()
    yield from pending


def _call[Share, Result](work: Callable[[Share], Result], share: Share) -> Result:
    return work(share)
