"""Searching or classifying many prints on all cores. Neither starts Ray, whose start would outlast most batches."""

import itertools
from collections.abc import Iterator
from functools import partial

from ridgeline.gallery.snapshot import GalleryView
from ridgeline.inputs.sources import Sources
from ridgeline.model import Model
from ridgeline.search.probes import Probe, Probes
from ridgeline.spreading import batches
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Classification, Identification
from ridgeline_workers import cluster

PROBES_A_SHARE, PRINTS_A_SHARE = 8, 50


def identify_all(
    view: GalleryView, probes: Probes, options: SearchOptions, workers: int | None
) -> Iterator[Identification]:
    with cluster.processes(workers, 2 * len(probes)) as pool:  # A search takes twice as long as an extraction.
        shares = batches(probes, PROBES_A_SHARE)
        yield from itertools.chain.from_iterable(pool.map(partial(_search, view, options), shares))


def classify_all(model: Model, sources: Sources, workers: int | None) -> Iterator[Classification]:
    with cluster.processes(workers, len(sources)) as pool:
        shares = sources.read_in_shares(PRINTS_A_SHARE)
        yield from itertools.chain.from_iterable(pool.map(partial(_classify, model), shares))


def _search(view: GalleryView, options: SearchOptions, probes: list[Probe]) -> list[Identification]:
    from ridgeline.search import router  # A process that only hands out work does not load the model's libraries.

    return [router.search(view, probe, options) for probe in probes]


def _classify(model: Model, share: Sources) -> list[Classification]:
    from ridgeline.pipeline import pipeline_for

    return pipeline_for(model).classify_all(list(share))
