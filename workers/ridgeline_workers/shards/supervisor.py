"""Keeping a shard on every node of the cluster, and the segments spread over those that answer."""

import time
import uuid
from dataclasses import dataclass, replace
from typing import Any

from ridgeline.errors import RidgelineError, WorkerError
from ridgeline.gallery.folder import GalleryFolder
from ridgeline_workers.shards.placement import place
from ridgeline_workers.shards.scanner import ShardScanner

ANSWER_SECONDS, START_SECONDS = 3, 300


@dataclass
class _Shard:
    name: str
    actor: Any
    opening: Any = None  # its latest call of `hold`
    opened: bool = False


class Supervisor:
    """Nodes without CPUs, such as a head or the service's own, get no shard. The shards end with this process."""

    def __init__(self, folder: GalleryFolder, address: str, replicas: int) -> None:
        self._folder = folder
        self._shards: dict[str, _Shard] = {}
        self._failure: object = "no node of the cluster has CPUs"
        self.scanner = ShardScanner(address, f"ridgeline-{uuid.uuid4().hex}", (), replicas)

    def start(self) -> None:
        """Returns once the cluster has a shard, and all its shards have opened their segments."""
        deadline = time.monotonic() + START_SECONDS
        while not self.look():
            if isinstance(self._failure, RidgelineError) or time.monotonic() > deadline:
                raise WorkerError(f"the shards could not be started: {self._failure}")
            time.sleep(0.2)

    def look(self) -> bool:
        """One round. Returns whether all is well."""
        import ray

        nodes = {node["NodeID"]: node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")}
        self._shards = {key: self._shards.get(key) or self._launch(ray, node) for key, node in nodes.items()}
        calls = {shard.actor.alive.remote(): shard for shard in self._shards.values()}
        ray.wait(list(calls), num_returns=len(calls), timeout=ANSWER_SECONDS)
        answering = [shard for call, shard in calls.items() if self._succeeded(ray, call)]
        entries = self._folder.manifest().segments
        holders = place(entries, tuple(sorted(shard.name for shard in answering)), self.scanner.replicas)
        for shard in answering:
            if shard.opening is None or ray.wait([shard.opening], timeout=0)[0]:
                shard.opened |= shard.opening is not None and self._succeeded(ray, shard.opening)
                shard.opening = shard.actor.hold.remote([each for each in entries if shard.name in holders[each.name]])
        serving = tuple(sorted(shard.name for shard in answering if shard.opened))
        self.scanner = replace(self.scanner, nodes=serving)
        return 0 < len(serving) == len(nodes)

    def _launch(self, ray: Any, node: dict[str, Any]) -> _Shard:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        from ridgeline_workers.shards.actor import Shard

        name = f"{node['NodeManagerAddress']}/{node['NodeID'][:8]}"
        kind = ray.remote(num_cpus=0, max_restarts=-1, max_concurrency=int(node["Resources"]["CPU"]) + 2)(Shard)
        here = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        named = kind.options(name=name, namespace=self.scanner.namespace, scheduling_strategy=here)
        return _Shard(name, named.remote(self._folder.segments))

    def _succeeded(self, ray: Any, call: Any) -> bool:
        try:
            ray.get(call, timeout=0)
        except ray.exceptions.RayError as error:
            self._failure = getattr(error, "cause", None) or error
            return False
        return True
