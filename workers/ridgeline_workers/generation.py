"""Generating a labelled set on all cores."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from ridgeline.generator import output
from ridgeline.runtime.parallel import Runner, slices

SHARD_PRINTS = 1000


def generate_set(folder: Path, order: output.PrintSet, parquet: bool, runner: Runner) -> None:
    """Write the prints as Parquet shards, or as images with manifests."""
    write, rows = partial(output.write_parquet if parquet else output.write_images, folder.absolute()), []
    # A print takes about four times as long to make as to read, and a slap fifteen.
    with (
        runner.pool(len(order) * (15 if order.slaps else 4)) as pool,
        runner.progress(len(order), "generating") as advance,
    ):
        size = pool.share_size(len(order.subjects), max(SHARD_PRINTS * len(order.subjects) // len(order), 1))
        shares = [replace(order, subjects=subjects) for subjects in slices(order.subjects, size)]
        for written, share in zip(pool.map(write, shares), shares, strict=True):
            rows += written
            advance(len(share))
    if not parquet:
        output.write_manifest(folder / "manifest.csv", rows)
        output.write_manifest(folder / "enrol.csv", (row for row in rows if row["impression"] == order.impressions[0]))
        if len(order.impressions) > 1:
            output.write_manifest(
                folder / "probe.csv", (row for row in rows if row["impression"] == order.impressions[1])
            )
