"""The router's side of a search on a cluster: ask one holder of each partition, and another if that one fails."""

import pickle
import random
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from ridgeline.errors import WorkerError
from ridgeline.gallery.partitions import leading_bits
from ridgeline.gallery.view import GalleryState
from ridgeline.search.holders import Holders, Step
from ridgeline_workers import cluster
from ridgeline_workers.partition_servers.placement import place
from ridgeline_workers.processes import TASK_SECONDS

LATE_SECONDS = 1  # A server that has not answered by then is asked whether it is alive.
PATIENCE, LAST_PATIENCE = 1, 9  # seconds for it to say so, if there is another to ask and if there is none
SHUNNED_SECONDS = 10
PULSE = "pulse"  # a server's thread for saying that it is alive

_failed_at: dict[str, float] = defaultdict(lambda: float("-inf"))
_connections = ExitStack()  # kept until the process ends


@dataclass(frozen=True)
class ClusterHolders(Holders):
    address: str
    namespace: str
    nodes: tuple[str, ...]  # the names of their actors
    replicas: int

    def ask[Item](self, state: GalleryState, step: Step[Item], partitions: Iterable[str]) -> list[Item]:
        """Each partition answers exactly once, or WorkerError is raised."""
        ray, question = _joined(self.address), pickle.dumps((state.catalogue, step))
        holders, waiting = place(state.partitions, self.nodes, self.replicas), list(partitions)
        results, causes = list[Item](), dict[str, str]()
        while waiting:
            shares, calls = _share_out(waiting, holders, causes), {}
            for node, names in shares.items():
                with suppress(ValueError):  # Its actor is gone.
                    calls[node] = self._actor(node).take_step.remote(question, names)
            started, waiting = time.monotonic(), []
            for node, names in shares.items():
                last = any(set(holders[name]) <= {node, *causes} for name in names)
                try:
                    for answer in self._wait(ray, node, calls[node], started, LAST_PATIENCE if last else PATIENCE):
                        results += pickle.loads(answer)
                except (KeyError, ray.exceptions.RayError) as error:
                    raised = error.cause if isinstance(error, ray.exceptions.RayTaskError) else None
                    causes[node] = str(raised) if raised else f"{node} gave no answer"
                    _failed_at[node] = time.monotonic()
                    waiting += names
        return results

    def _wait(self, ray: Any, node: str, call: Any, started: float, patience: float) -> list[bytes]:
        """Wait for an answer for as long as the server shows signs of life: it may be busy, or the step long."""
        timeout = started + LATE_SECONDS - time.monotonic()
        while time.monotonic() < started + TASK_SECONDS:
            with suppress(ray.exceptions.GetTimeoutError):
                return ray.get(call, timeout=max(timeout, 0.01))
            ray.get(ask_if_alive(self._actor(node)), timeout=patience)
            timeout = LATE_SECONDS
        return ray.get(call, timeout=0.01)

    def _actor(self, node: str) -> Any:
        return _actor(self.address, self.namespace, node)


def ask_if_alive(server: Any) -> Any:
    """A call that the server answers however many steps are waiting."""
    return server.alive.options(concurrency_group=PULSE).remote()


def _share_out(partitions: list[str], holders: dict[str, list[str]], failed: dict[str, str]) -> dict[str, list[str]]:
    """Give each partition to the holder that has least to do, of those that have not failed now or lately."""
    shares, now = dict[str, list[str]](), time.monotonic()
    for name in partitions:
        if not (untried := [node for node in holders[name] if node not in failed]):
            cause = "; ".join(failed[node] for node in holders[name]) or "no node is left"
            raise WorkerError(
                f"the node that holds {f'partition {leading_bits(name)}' if name else 'the gallery'} cannot be reached "
                f"and has no replica that can ({cause}), so the gallery was not searched"
            )
        sound = [node for node in untried if now > _failed_at[node] + SHUNNED_SECONDS]
        node = min(sound or untried, key=lambda each: len(shares.get(each, ())) + random.random())
        shares.setdefault(node, []).append(name)
    return shares


@cache
def _joined(address: str) -> Any:
    import ray

    return ray if ray.is_initialized() else _connections.enter_context(cluster.joined(address))


@cache
def _actor(address: str, namespace: str, name: str) -> Any:
    return _joined(address).get_actor(name, namespace)
