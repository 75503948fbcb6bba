"""Identification: whose fingers are these? And verification of a claim: are they this subject's?"""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from ridgeline.errors import RidgelineError, UnreadableError
from ridgeline.gallery.partitions import Partitions, among
from ridgeline.gallery.view import GalleryState
from ridgeline.inputs.captures import Capture, parse_subject
from ridgeline.inputs.exchange import unpack
from ridgeline.inputs.images import Piece
from ridgeline.inputs.probes import MOST_PRINTS, TOO_MANY, Probe, Probes
from ridgeline.inputs.sources import Sources
from ridgeline.logs.writing import search_row
from ridgeline.model.files import Model
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.operations.subjects import enrolled, in_encounter
from ridgeline.prints.features import Features
from ridgeline.prints.positions import RIGHT_SLAP, SLAPS
from ridgeline.runtime.parallel import batches, slices
from ridgeline.runtime.timing import Stopwatch
from ridgeline.search.holders import Holders, Step
from ridgeline_schemas.registry import Action
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Claim, Identification, Rejection, Status

PROBES_A_SHARE = 8


def identify(gallery: OpenGallery, probe: Probe, options: SearchOptions) -> Identification:
    """Search with one person's prints. If the runner has several free workers, they share the extraction."""
    runner, found = gallery.runner, None
    if runner.free_workers() > 1 and _is_several(captures := _captures(probe)):
        found = _identify_together(gallery, probe.name, captures, options)
    return _logged(gallery, found or runner.compute(search, gallery, options, [probe])[0])


def identify_all(gallery: OpenGallery, sources: Sources, options: SearchOptions) -> Iterator[Identification]:
    """Search with each subject of the sources. Results come in order, as they are ready."""
    probes, runner = Probes(sources), gallery.runner
    with runner.pool(2 * len(probes)) as pool:  # A search takes twice as long as an extraction.
        found = chain.from_iterable(pool.map(partial(search, gallery, options), batches(probes, PROBES_A_SHARE)))
        yield from (_logged(gallery, each) for each in runner.track(found, len(probes), "searching"))


def identify_subject(
    gallery: OpenGallery, subject: str, options: SearchOptions, encounter: str | None = None
) -> Identification:
    """Search with an enrolled subject's own prints, or with one encounter's, for anyone else who has them."""
    return _logged(
        gallery, gallery.runner.compute(_search_enrolled, gallery, parse_subject(subject), options, encounter)
    )


def verify_claim(gallery: OpenGallery, subject: str, probe: Probe, fmr: float, threshold: float | None = None) -> Claim:
    """Compare one person's prints with a subject's stored templates. Raises NotEnrolledError if there are none."""
    from ridgeline.search.claims import check_claim

    with gallery.view.latest() as state:
        own, extractor = enrolled(state, subject), load(state.model).extractor
        extracted = list(chain(*extractor.extract_all(_captures(probe))))
        claim = check_claim(state, own, _within_limit(probe.name, extracted), fmr, threshold)
        gallery.record(Action.VERIFY, [own[0].subject], status=claim.status, score=claim.score)
        return claim


def search(gallery: OpenGallery, options: SearchOptions, probes: list[Probe]) -> list[Identification]:
    """Extract and search each probe, in this process. The caller logs them."""
    results = []
    for probe in probes:
        stopwatch = Stopwatch()
        with gallery.view.latest() as state:
            with stopwatch.stage("decode"):
                captures = _captures(probe)
            extracted = list(chain(*load(state.model).extractor.extract_all(captures, stopwatch)))
            results.append(_search_in(state, gallery, probe.name, extracted, options, stopwatch))
    return results


def warm_up(gallery: OpenGallery, partitions: Partitions = None) -> None:
    """Search for a generated stranger's finger and slap, which loads everything that any search needs."""
    from ridgeline.generator.output import PrintSet

    class OnlyThese(Holders):
        def ask[Item](self, state: GalleryState, step: Step[Item], asked: Iterable[str], /) -> list[Item]:
            return gallery.holders.ask(state, step, among(asked, partitions))

    [finger], restricted = PrintSet(0, range(1), 1, range(1, 2)).prints(), copy(gallery)
    restricted.holders, restricted.audited = OnlyThese(), False
    search(restricted, SearchOptions(), [Probe("", [finger, replace(finger, finger=RIGHT_SLAP)])])


def open_partitions(gallery: OpenGallery, partitions: list[str]) -> None:
    """Verify and map these partitions' indexes ahead of any search, and release all other partitions."""
    gallery.view.keep_only(partitions)
    with gallery.view.latest() as state:
        for snapshot in map(state.snapshot, among(state.partitions, partitions)):
            for segment in snapshot.segments:
                list(map(segment.index, segment.patterns))


def _captures(probe: Probe) -> list[Capture]:
    captures = [each for row in probe.rows[: MOST_PRINTS + 1] for each in unpack(row)]
    return captures if len(captures) <= MOST_PRINTS else [replace(captures[0], fault=UnreadableError(TOO_MANY))]


def _is_several(captures: list[Capture]) -> bool:
    return len(captures) > 1 or any(each.finger in SLAPS for each in captures)


def _identify_together(
    gallery: OpenGallery, name: str, captures: list[Capture], options: SearchOptions
) -> Identification | None:
    """Have the workers split the captures and extract the fingers, and one search. None if the model has changed."""
    runner, stopwatch = gallery.runner, Stopwatch()
    with gallery.view.latest() as state:
        with stopwatch.stage("decode"):
            pieces = list(chain(*runner.compute_each(partial(_split, state.model), captures)))
        with stopwatch.stage("extract"):
            shares = slices(pieces, -(-len(pieces) // max(runner.free_workers(), 1)))
            extracted = list(chain(*runner.compute_each(partial(_extract, state.model), shares)))
    return runner.compute(_search_extracted, gallery, state.catalogue.model, name, extracted, options, stopwatch)


def _split(model: Model, given: Capture) -> list[Piece | Rejection]:
    return next(load(model).extractor.split_some([given], Stopwatch()))[0]


def _extract(model: Model, pieces: list[Piece | Rejection]) -> list[Features | Rejection]:
    return load(model).extractor.extract_pieces(pieces)


def _search_extracted(gallery: OpenGallery, digest: str, *search: Any) -> Identification | None:
    with gallery.view.latest() as state:
        return _search_in(state, gallery, *search) if state.catalogue.model == digest else None


def _search_in(
    state: GalleryState,
    gallery: OpenGallery,
    name: str,
    extracted: list[Features | Rejection],
    options: SearchOptions,
    stopwatch: Stopwatch,
) -> Identification:
    from ridgeline.search.router import Router

    found = Router(state, gallery.holders).identify(name, _within_limit(name, extracted), options, stopwatch)
    return _audited(gallery, found)


def _within_limit(name: str, extracted: list[Features | Rejection]) -> list[Features | Rejection]:
    if len(extracted) > MOST_PRINTS:
        return [Rejection(extracted[0].source, name, Status.UNREADABLE, TOO_MANY)]
    return extracted


def _search_enrolled(
    gallery: OpenGallery, subject: str, options: SearchOptions, encounter: str | None
) -> Identification:
    from ridgeline.search.person import as_probe
    from ridgeline.search.router import Router

    with gallery.view.latest() as state:
        own = enrolled(state, subject, dormant=True) if encounter is None else in_encounter(state, subject, encounter)
        if not (prints := [each for each in own if not (each.is_dormant if encounter is None else each.is_document)]):
            raise RidgelineError(f"the subject {subject!r} has no active print to search with")
        found = Router(state, gallery.holders).identify(
            subject, as_probe(prints), options, Stopwatch(), own[0].subject_key
        )
        return _audited(gallery, found, own[0].subject)


def _audited(gallery: OpenGallery, found: Identification, *searched_with: str) -> Identification:
    """The entry names the subjects who reach the threshold."""
    reached = (each.subject for each in found.candidates if each.score >= (found.threshold or 0))
    gallery.record(Action.IDENTIFY, (*searched_with, *reached), status=found.status)
    return found


def _logged(gallery: OpenGallery, found: Identification) -> Identification:
    gallery.log.append("searches", [search_row(found)])
    return found
