"""Enrolling and searching lists of prints, on all cores, for the benchmarks of accuracy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from ridgeline.gallery.enrolment import enrol
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.snapshot import GalleryView
from ridgeline.inputs.prints import PrintInput
from ridgeline.inputs.sources import Sources
from ridgeline.model import Model
from ridgeline.search.probes import Probe
from ridgeline.search.router import search
from ridgeline.spreading import slices
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Identification
from ridgeline_workers import cluster

SHARE = 50


@contextmanager
def gallery_of(model: Model, prints: list[PrintInput]) -> Iterator[GalleryView]:
    """A temporary one."""
    with TemporaryDirectory() as scratch:
        view = GalleryView(GalleryFolder(Path(scratch)))
        view.folder.create(model)
        with cluster.processes(None, len(prints)) as pool:
            list(enrol(view, Sources([prints]).split(pool.share_size(len(prints), len(prints))), pool.map))
        yield view


def search_all(
    gallery: GalleryView, probes: Sequence[list[PrintInput]], options: SearchOptions
) -> list[Identification]:
    """Each probe is a list of one person's prints."""
    with cluster.processes(None, sum(map(len, probes))) as pool:
        return list(chain.from_iterable(pool.map(partial(_search, gallery, options), slices(probes, SHARE))))


def _search(gallery: GalleryView, options: SearchOptions, probes: list[list[PrintInput]]) -> list[Identification]:
    return [search(gallery, Probe(prints[0].subject, prints), options) for prints in probes]
