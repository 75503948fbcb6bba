"""Keeping a server on every node of the cluster, and the partitions spread over those that answer."""

import time
import uuid
from dataclasses import dataclass, replace
from typing import Any

from ridgeline.errors import RidgelineError, WorkerError
from ridgeline.gallery.folder import GalleryFolder
from ridgeline_workers.partition_servers.client import PULSE, ClusterHolders, ask_if_alive
from ridgeline_workers.partition_servers.placement import place
from ridgeline_workers.partition_servers.server import PartitionServer

ANSWER_SECONDS, START_SECONDS, PLACING_SECONDS = 3, 300, 1.0
# Each call at once is a thread, and Ray kills a server whose threads take ten seconds to start. So there are only as
# many as keep its processes busy, beside one each for `hold` and `keep_up`.
STEPS_A_CORE, OTHER_CALLS = 2, 2


@dataclass
class _Server:
    name: str
    actor: Any
    opening: Any = None  # its latest call of `hold`
    keeping: Any = None  # and of `keep_up`
    opened: bool = False


class Supervisor:
    """Runs a server on each node that has CPUs. The servers end with this process."""

    def __init__(self, folder: GalleryFolder, address: str, replicas: int) -> None:
        self._folder = folder
        self._servers: dict[str, _Server] = {}
        self._failure: object = "no node of the cluster has CPUs"
        self._looked_at = 0.0
        self.holders = ClusterHolders(address, f"ridgeline-{uuid.uuid4().hex}", (), replicas)

    def start(self) -> None:
        """Returns once the cluster has a server, and all its servers have opened their partitions."""
        deadline = time.monotonic() + START_SECONDS
        while not self.look():
            if isinstance(self._failure, RidgelineError) or time.monotonic() > deadline:
                raise WorkerError(f"the servers could not be started: {self._failure}")
            time.sleep(0.2)

    def latest_holders(self) -> ClusterHolders:
        if time.monotonic() > self._looked_at + PLACING_SECONDS:
            self.look()
        return self.holders

    def look(self) -> bool:
        """Start a server on each new node, and tell each which partitions to hold. Returns whether all is well."""
        import ray

        nodes = {node["NodeID"]: node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")}
        self._servers = {key: self._servers.get(key) or self._launch(ray, node) for key, node in nodes.items()}
        calls = {ask_if_alive(server.actor): server for server in self._servers.values()}
        ray.wait(list(calls), num_returns=len(calls), timeout=ANSWER_SECONDS)
        answering = [server for call, server in calls.items() if self._succeeded(ray, call)]
        # While a new server opens its partitions, routers still ask those who had them.
        placings = self._place(tuple(sorted(server.name for server in answering))), self._place(self.holders.nodes)
        for server in answering:
            if _has_ended(ray, server.opening):
                server.opened |= server.opening is not None and self._succeeded(ray, server.opening)
                own = {name for holders in placings for name in holders if server.name in holders[name]}
                server.opening = server.actor.hold.remote(sorted(own))
        serving = tuple(sorted(server.name for server in answering if server.opened))
        self.holders, self._looked_at = replace(self.holders, nodes=serving), time.monotonic()
        return 0 < len(serving) == len(nodes)

    def keep_up(self) -> None:
        """Have each partition's first holder merge and purge it. Raises what went wrong there the last time."""
        import ray

        holders, ended = self._place(self.holders.nodes), []
        for server in self._servers.values():
            if server.name in self.holders.nodes and _has_ended(ray, server.keeping):
                ended += [server.keeping] if server.keeping else []
                server.keeping = server.actor.keep_up.remote([e for e in holders if holders[e][0] == server.name])
        if not all(self._succeeded(ray, call) for call in ended):
            raise WorkerError(f"a node could not merge its partitions: {self._failure}")

    def _place(self, nodes: tuple[str, ...]) -> dict[str, list[str]]:
        return place(self._folder.catalogue().partition_names, nodes, self.holders.replicas)

    def _launch(self, ray: Any, node: dict[str, Any]) -> _Server:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        name, cores = f"{node['NodeManagerAddress']}/{node['NodeID'][:8]}", int(node["Resources"]["CPU"])
        threads = {"max_concurrency": STEPS_A_CORE * cores + OTHER_CALLS, "concurrency_groups": {PULSE: 1}}
        kind = ray.remote(num_cpus=0, max_restarts=-1, **threads)(PartitionServer)
        here = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        named = kind.options(name=name, namespace=self.holders.namespace, scheduling_strategy=here)
        return _Server(name, named.remote(self._folder.path, cores))

    def _succeeded(self, ray: Any, call: Any) -> bool:
        try:
            ray.get(call, timeout=0)
        except ray.exceptions.RayError as error:
            self._failure = getattr(error, "cause", None) or error
            return False
        return True


def _has_ended(ray: Any, call: Any) -> bool:
    return call is None or bool(ray.wait([call], timeout=0)[0])
