"""Packing prints into Parquet shards."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ridgeline.errors import BadPrintError
from ridgeline.inputs.captures import Capture, rejection
from ridgeline.inputs.shards import write_shard
from ridgeline_schemas.results import Rejection


def pack(
    prints: Iterable[Capture], folder: Path, shard_rows: int, attributes: Sequence[str] = ()
) -> tuple[int, list[Rejection]]:
    """Copy images, undecoded, into shards. Returns the number of shards, and the rows that could not be read."""
    rejections = []

    def readable() -> Iterator[Capture]:
        for given in prints:
            try:
                yield replace(given, image=given.read())
            except BadPrintError as error:
                rejections.append(rejection(given, error))

    remaining, shards = readable(), 0
    for shards, first in enumerate(remaining, 1):
        write_shard(
            folder / f"prints-{shards:05d}.parquet",
            itertools.chain([first], itertools.islice(remaining, shard_rows - 1)),
            attributes,
        )
    return shards, rejections
