"""The router's side of a search on a cluster: ask one holder of each segment, and another if that one fails."""

import random
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ridgeline.errors import GalleryError, WorkerError
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.search.scan import Query, Scanner, ScanResult, nearest
from ridgeline_workers import cluster
from ridgeline_workers.index_servers.placement import place

PATIENCE, LAST_PATIENCE = 2, 10  # seconds for a server to answer, if there is another to ask and if there is none
SHUNNED_SECONDS = 10

_failed_at: dict[str, float] = defaultdict(lambda: -np.inf)
_list_sizes: dict[str, np.ndarray] = {}
_connections = ExitStack()  # kept until the process ends


@dataclass(frozen=True)
class ClusterScanner(Scanner):
    address: str
    namespace: str
    nodes: tuple[str, ...]  # the names of their actors
    replicas: int

    def list_sizes(self, snapshot: Snapshot) -> np.ndarray:
        names = tuple(entry.name for entry in snapshot.catalogue.segments)
        for answer in self._ask(snapshot, set(names) - _list_sizes.keys(), "list_sizes"):
            _list_sizes.update(answer)
        return _total_sizes(names)

    def scan(self, snapshot: Snapshot, query: Query) -> ScanResult:
        names = {entry.name for entry in snapshot.catalogue.segments}
        hits, scanned = zip(*self._ask(snapshot, names, "scan", query), strict=True)
        return ScanResult(nearest(np.hstack([np.vstack(each) for each in hits]), query), sum(scanned))

    def _ask(self, snapshot: Snapshot, names: set[str], method: str, *arguments: object) -> Iterator[Any]:
        """Answers that cover each of the named segments exactly once."""
        ray, entries = _joined(self.address), snapshot.catalogue.segments
        holders, causes = place(entries, self.nodes, self.replicas), dict[str, str]()
        waiting = [part for part in zip(entries, snapshot.first_rows, strict=False) if part[0].name in names]
        while waiting:
            shares, last, now = defaultdict(list), False, time.monotonic()
            for part in waiting:
                untried = [node for node in holders[part[0].name] if node not in causes]
                if not untried:
                    cause = "; ".join(causes[node] for node in holders[part[0].name]) or "no node is left"
                    raise WorkerError(
                        f"the node that holds segment {part[0].name} cannot be reached and has no replica that can "
                        f"({cause}), so the gallery was not searched"
                    )
                sound = [node for node in untried if now > _failed_at[node] + SHUNNED_SECONDS]
                shares[random.choice(sound or untried)].append(part)
                last |= len(untried) == 1
            calls, waiting = {}, []
            for node, parts in shares.items():
                with suppress(ValueError):  # Its actor is gone.
                    calls[node] = getattr(_actor(self.address, self.namespace, node), method).remote(parts, *arguments)
            deadline = time.monotonic() + (LAST_PATIENCE if last else PATIENCE)
            for node, parts in shares.items():
                try:
                    yield ray.get(calls[node], timeout=max(deadline - time.monotonic(), 0.01))
                except (KeyError, ray.exceptions.RayError) as error:
                    raised = getattr(error, "cause", None)
                    causes[node] = str(raised) if isinstance(raised, GalleryError) else f"{node} gave no answer"
                    _failed_at[node] = time.monotonic()
                    waiting += parts


@lru_cache(1)
def _total_sizes(names: tuple[str, ...]) -> np.ndarray:
    for gone in _list_sizes.keys() - names:
        del _list_sizes[gone]
    return np.sum(list(_list_sizes.values()), 0)


@cache
def _joined(address: str) -> Any:
    return _connections.enter_context(cluster.joined(address))


@cache
def _actor(address: str, namespace: str, name: str) -> Any:
    return _joined(address).get_actor(name, namespace)
