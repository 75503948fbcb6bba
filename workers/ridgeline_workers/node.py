"""Starting one node of a Ray cluster.

`ray start` finds the machine's address by way of a public DNS address, and asks cloud metadata addresses where it runs.
This starts the same processes without either, through Ray's own class for a node: one reason why its version is pinned.
"""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ridgeline.errors import RidgelineError, WorkerError
from ridgeline.runtime import offline

OBJECT_STORE_BYTES = 100 << 20  # Only file names, counts and templates pass through it.
HEAD_SECONDS = 120  # to wait for a head that is still starting
# A node that stops answering is given up in about ten seconds, where Ray would wait for a minute.
HEALTH = {"health_check_period_ms": 1000, "health_check_timeout_ms": 3000, "health_check_failure_threshold": 3}


@contextmanager
def running_node(cpus: int, join: str | None, host: str | None = None, port: int = 0) -> Iterator[Any]:
    """Run a node while the block lasts: the head, at `port`, or one that joins it."""
    token, own = os.environ.get("RAY_AUTH_TOKEN"), "127.0.0.1"
    if not token:
        raise RidgelineError("set RAY_AUTH_TOKEN to one long secret on every node; whoever has it can run code on them")
    role: dict[str, object] = {"gcs_server_port": port, "_system_config": HEALTH, "no_monitor": True}
    if join:
        join, own = reach(join, HEAD_SECONDS)
        role = {"gcs_address": join}
    with offline.private_home(token) as home:
        from ray._private.node import Node
        from ray._private.parameter import RayParams
        from ray.exceptions import RayError

        parameters = RayParams(
            **role,
            **offline.RAY_NODE_OPTIONS,
            node_ip_address=socket.gethostbyname(host or own),
            num_cpus=cpus,
            object_store_memory=OBJECT_STORE_BYTES,
            temp_dir=str(home),
            min_worker_port=0,
            max_worker_port=0,
        )
        try:
            node = Node(parameters, head=not join, shutdown_at_exit=False, spawn_reaper=True)
        except (ConnectionError, RuntimeError, RayError) as error:
            raise WorkerError(f"the Ray node could not start: {error}") from None
        try:
            yield node
        finally:
            node.kill_all_processes(check_alive=False, allow_graceful=True)


def watch(node: Any) -> None:
    """Wait, and raise when a part of the node ends, so that whatever started it can start it again."""
    while not (dead := node.dead_processes()):
        time.sleep(0.5)
    raise WorkerError(f"Ray's {dead[0][0]} has ended")


def has_node(address: str) -> bool:
    """Whether this machine has a node of that cluster."""
    from ray._private.services import find_gcs_addresses

    return address in find_gcs_addresses()


def reach(address: str, seconds: float = 0) -> tuple[str, str]:
    """A head's address in numbers, and this machine's as the head sees it. Ray would try for minutes in silence."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 65536) or "/" in host:
        raise RidgelineError(f"a Ray cluster's address must be HOST:PORT, not {address!r}")
    deadline = time.monotonic() + seconds
    while True:
        try:
            with socket.create_connection((socket.gethostbyname(host), int(port)), timeout=5) as connection:
                return f"{connection.getpeername()[0]}:{port}", connection.getsockname()[0]
        except OSError as error:
            if time.monotonic() >= deadline:
                raise WorkerError(f"no Ray cluster answers at {address}: {error}") from None
        time.sleep(0.5)
