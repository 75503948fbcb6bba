"""Identification: whose fingers are these?"""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from ridgeline.errors import UnreadableError
from ridgeline.inputs.exchange import unpack
from ridgeline.inputs.prints import parse_subject, rejection
from ridgeline.inputs.probes import MOST_PRINTS, Probe, Probes
from ridgeline.inputs.sources import Sources
from ridgeline.logs.writing import search_row
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.operations.subjects import enrolled
from ridgeline.runtime.parallel import batches
from ridgeline.runtime.timing import Stopwatch
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Identification

PROBES_A_SHARE = 8


def identify(gallery: OpenGallery, probe: Probe, options: SearchOptions) -> Identification:
    """Search with one person's prints."""
    return _logged(gallery, gallery.runner.compute(search, gallery, options, [probe])[0])


def identify_all(gallery: OpenGallery, sources: Sources, options: SearchOptions) -> Iterator[Identification]:
    """Search with each subject of the sources. Results come in order, as they are ready."""
    probes, runner = Probes(sources), gallery.runner
    with runner.pool(2 * len(probes)) as pool:  # A search takes twice as long as an extraction.
        found = chain.from_iterable(pool.map(partial(search, gallery, options), batches(probes, PROBES_A_SHARE)))
        yield from (_logged(gallery, each) for each in runner.track(found, len(probes), "searching"))


def identify_subject(gallery: OpenGallery, subject: str, options: SearchOptions) -> Identification:
    """Search with an enrolled subject's own prints, for anyone else who has them."""
    return _logged(gallery, gallery.runner.compute(_search_enrolled, gallery, parse_subject(subject), options))


def search(gallery: OpenGallery, options: SearchOptions, probes: list[Probe]) -> list[Identification]:
    """Extract and search each probe, in this process and without logging."""
    from ridgeline.search import router

    results = []
    for probe in probes:
        stopwatch = Stopwatch()
        with gallery.view.latest() as snapshot:
            with stopwatch.stage("decode"):
                prints = [each for row in probe.rows[: MOST_PRINTS + 1] for each in unpack(row)]
            extracted = (
                list(load(snapshot.model).extractor.extract_all(prints, stopwatch))
                if len(prints) <= MOST_PRINTS
                else [
                    rejection(prints[0], UnreadableError(f"a probe may have {MOST_PRINTS} prints, and this has more"))
                ]
            )
            results.append(router.identify(snapshot, probe.name, extracted, options, stopwatch, gallery.scanner))
    return results


def _search_enrolled(gallery: OpenGallery, subject: str, options: SearchOptions) -> Identification:
    from ridgeline.search import router

    with gallery.view.latest() as snapshot:
        own = enrolled(snapshot, subject)
        return router.identify(snapshot, subject, router.as_probe(own), options, Stopwatch(), gallery.scanner, set(own))


def _logged(gallery: OpenGallery, found: Identification) -> Identification:
    gallery.log.append("searches", [search_row(found)])
    return found
