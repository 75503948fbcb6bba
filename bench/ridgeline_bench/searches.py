"""Enrolling and searching lists of prints, on all cores, for the benchmarks of accuracy."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from ridgeline.inputs.captures import Capture
from ridgeline.inputs.probes import Probe
from ridgeline.inputs.sources import Sources
from ridgeline.model.files import Model
from ridgeline.operations.enrolling import ingest
from ridgeline.operations.galleries import OpenGallery
from ridgeline.operations.searching import search
from ridgeline.runtime.parallel import slices
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Identification
from ridgeline_workers.cli.runner import CommandRunner

RUNNER = CommandRunner(may_use_ray=False)
SHARE = 50


@contextmanager
def gallery_of(model: Model, prints: list[Capture]) -> Iterator[OpenGallery]:
    """Enrol prints in a temporary gallery."""
    with TemporaryDirectory() as scratch, OpenGallery(Path(scratch), RUNNER) as gallery:
        gallery.folder.create(model)
        ingest(gallery, Sources([prints]))
        yield gallery


def search_all(gallery: OpenGallery, probes: list[list[Capture]], options: SearchOptions) -> list[Identification]:
    """Search with each list of one person's prints."""
    with RUNNER.pool(sum(map(len, probes))) as pool:
        shares = slices([Probe(prints[0].subject, prints) for prints in probes], SHARE)
        return list(chain.from_iterable(pool.map(partial(search, gallery, options), shares)))
