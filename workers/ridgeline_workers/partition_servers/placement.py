"""Which nodes hold which partitions. Every process works this out for itself, and gets the same answer."""

from functools import lru_cache

import xxhash

from ridgeline.gallery.partitions import leading_bits, share_of

SLACK = 1.1  # A node takes no more once it would pass the mean load by this much, if another can.


@lru_cache(4)
def place(partitions: tuple[str, ...], nodes: tuple[str, ...], replicas: int) -> dict[str, list[str]]:
    """The nodes that hold each partition, by rendezvous hashing, so that a lost or new node moves few others."""
    load, holders = dict.fromkeys(nodes, 0.0), {}
    most = SLACK * min(replicas, len(nodes)) / max(len(nodes), 1)
    for name in sorted(partitions, key=share_of, reverse=True):
        bits, share = leading_bits(name), share_of(name)
        ranks = {e: (max(load[e] + share, most), xxhash.xxh3_64_intdigest(f"{e} {bits}".encode())) for e in nodes}
        holders[name] = sorted(nodes, key=ranks.__getitem__)[:replicas]
        for node in holders[name]:
            load[node] += share
    return holders
