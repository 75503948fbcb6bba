"""Keeping an index server on every node of the cluster, and the segments spread over those that answer."""

import time
import uuid
from dataclasses import dataclass, replace
from typing import Any

from ridgeline.errors import RidgelineError, WorkerError
from ridgeline.gallery.folder import GalleryFolder
from ridgeline_workers.index_servers.placement import place
from ridgeline_workers.index_servers.scanner import ClusterScanner

ANSWER_SECONDS, START_SECONDS = 3, 300


@dataclass
class _Server:
    name: str
    actor: Any
    opening: Any = None  # its latest call of `hold`
    opened: bool = False


class Supervisor:
    """Runs an index server on each node that has CPUs. The servers end with this process."""

    def __init__(self, folder: GalleryFolder, address: str, replicas: int) -> None:
        self._folder = folder
        self._servers: dict[str, _Server] = {}
        self._failure: object = "no node of the cluster has CPUs"
        self.scanner = ClusterScanner(address, f"ridgeline-{uuid.uuid4().hex}", (), replicas)

    def start(self) -> None:
        """Returns once the cluster has a server, and all its servers have opened their segments."""
        deadline = time.monotonic() + START_SECONDS
        while not self.look():
            if isinstance(self._failure, RidgelineError) or time.monotonic() > deadline:
                raise WorkerError(f"the servers could not be started: {self._failure}")
            time.sleep(0.2)

    def look(self) -> bool:
        """Start a server on each new node, and tell each which segments to hold. Returns whether all is well."""
        import ray

        nodes = {node["NodeID"]: node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")}
        self._servers = {key: self._servers.get(key) or self._launch(ray, node) for key, node in nodes.items()}
        calls = {server.actor.alive.remote(): server for server in self._servers.values()}
        ray.wait(list(calls), num_returns=len(calls), timeout=ANSWER_SECONDS)
        answering = [server for call, server in calls.items() if self._succeeded(ray, call)]
        entries = self._folder.catalogue().segments
        holders = place(entries, tuple(sorted(server.name for server in answering)), self.scanner.replicas)
        for server in answering:
            if server.opening is None or ray.wait([server.opening], timeout=0)[0]:
                server.opened |= server.opening is not None and self._succeeded(ray, server.opening)
                server.opening = server.actor.hold.remote(
                    [each for each in entries if server.name in holders[each.name]]
                )
        serving = tuple(sorted(server.name for server in answering if server.opened))
        self.scanner = replace(self.scanner, nodes=serving)
        return 0 < len(serving) == len(nodes)

    def _launch(self, ray: Any, node: dict[str, Any]) -> _Server:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        from ridgeline_workers.index_servers.server import IndexServer

        name = f"{node['NodeManagerAddress']}/{node['NodeID'][:8]}"
        kind = ray.remote(num_cpus=0, max_restarts=-1, max_concurrency=int(node["Resources"]["CPU"]) + 2)(IndexServer)
        here = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        named = kind.options(name=name, namespace=self.scanner.namespace, scheduling_strategy=here)
        return _Server(name, named.remote(self._folder.segments))

    def _succeeded(self, ray: Any, call: Any) -> bool:
        try:
            ray.get(call, timeout=0)
        except ray.exceptions.RayError as error:
            self._failure = getattr(error, "cause", None) or error
            return False
        return True
