"""Which nodes hold which segments. Every process works this out for itself, and gets the same answer."""

from functools import lru_cache

import xxhash

from ridgeline_schemas.catalogue import SegmentEntry

SLACK = 1.15  # A node takes no more once it would pass the mean load by this much, if another can.


@lru_cache(4)
def place(entries: tuple[SegmentEntry, ...], nodes: tuple[str, ...], replicas: int) -> dict[str, list[str]]:
    """The nodes that hold each segment, by rendezvous hashing, so that a new segment or lost node moves few others."""
    load, holders = dict.fromkeys(nodes, 0), {}
    most = SLACK * sum(entry.rows for entry in entries) * min(replicas, len(nodes)) / max(len(nodes), 1)
    for entry in sorted(entries, key=lambda entry: (-entry.rows, entry.name)):
        ranks = {
            node: (max(load[node] + entry.rows, most), xxhash.xxh3_64_intdigest((node + entry.name).encode()))
            for node in nodes
        }
        holders[entry.name] = sorted(nodes, key=ranks.__getitem__)[:replicas]
        for node in holders[entry.name]:
            load[node] += entry.rows
    return holders
