"""Searching for many probes on all cores. Ray would take longer to start than most batches take."""

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from ridgeline.children import Children
from ridgeline.gallery.snapshot import GalleryView
from ridgeline.processors import available_processors
from ridgeline.search.probes import Probe, Probes
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Identification
from ridgeline_workers.cluster import ahead

PROBES_A_WORKER = 20  # Fewer do not pay for its start.
PROBES_A_CALL = 8


def identify_all(
    view: GalleryView, probes: Probes, options: SearchOptions, workers: int | None
) -> Iterator[Identification]:
    """In the order of the probes."""
    workers = min(available_processors(), len(probes) // PROBES_A_WORKER) if workers is None else workers
    if workers < 2:
        yield from (_search(view, [probe], options)[0] for probe in probes)
        return
    remaining = iter(probes)
    shares = iter(lambda: list(itertools.islice(remaining, PROBES_A_CALL)), [])
    with closing(Children("a search worker")) as children, ThreadPoolExecutor(workers) as threads:
        calls = (threads.submit(children.call, _search, view, share, options) for share in shares)
        for call in ahead(calls, 2 * workers):
            yield from call.result()


def _search(view: GalleryView, probes: list[Probe], options: SearchOptions) -> list[Identification]:
    from ridgeline.search import router  # A process that only hands out probes does not load the model.

    return [router.search(view, probe, options) for probe in probes]
