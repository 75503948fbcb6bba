"""Generating a labelled set on all cores."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ridgeline.generator import output
from ridgeline.spreading import slices
from ridgeline_workers import cluster

SHARD_PRINTS = 1000


def generate_set(folder: Path, order: output.Order, parquet: bool, workers: int | None) -> Iterator[int]:
    """Yields how many prints each finished share has."""
    write, rows = partial(output.write_parquet if parquet else output.write_images, folder.absolute()), []
    # A print takes about four times as long to make as to read.
    with cluster.workers(workers, 4 * len(order)) as pool:
        size = pool.share_size(len(order.subjects), max(SHARD_PRINTS * len(order.subjects) // len(order), 1))
        shares = [replace(order, subjects=subjects) for subjects in slices(order.subjects, size)]
        for written, share in zip(pool.map(write, shares), shares, strict=True):
            rows += written
            yield len(share)
    if not parquet:
        output.write_manifest(folder / "manifest.csv", rows)
        output.write_manifest(folder / "enrol.csv", (row for row in rows if row["impression"] == order.impressions[0]))
        if len(order.impressions) > 1:
            output.write_manifest(
                folder / "probe.csv", (row for row in rows if row["impression"] == order.impressions[1])
            )
