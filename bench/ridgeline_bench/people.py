"""Searches with all of a person's fingers in a large gallery: their cost beside one finger's, and whom they lose."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ridgeline import Gallery
from ridgeline.generator.noise import noise
from ridgeline.generator.output import PrintSet
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.images import decode, encode
from ridgeline.inputs.sources import Sources
from ridgeline.logs.writing import Row
from ridgeline.model.loaded import load_model
from ridgeline.operations.enrolling import ingest
from ridgeline.operations.galleries import OpenGallery
from ridgeline.prints.features import Features
from ridgeline.prints.geometry import blur
from ridgeline.prints.positions import other_hand
from ridgeline.runtime.timing import Stopwatch
from ridgeline.search.router import Router
from ridgeline_bench import processes, sets
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Rejection

STRANGERS = PrintSet(2_000_003, range(30), 10, range(1, 2))
Prints = list[Features | Rejection]


def people(path: Path, data: Path) -> list[Row]:
    """minex's people are enrolled in a copy of the gallery. Times leave out extraction, and are on one core."""
    with TemporaryDirectory(dir=path.parent) as scratch:
        return processes.on_one_core(_people, processes.clone(path, Path(scratch) / "gallery"), data)


def _people(path: Path, data: Path) -> list[Row]:
    gallery, minex, rng = OpenGallery(path), list(sets.open_set(data, "minex")), np.random.default_rng(0)
    first, second = ([each for each in minex if each.impression == n] for n in (1, 2))
    enrolled = {each.finger_name for each in first}
    second = [each for each in second if each.finger_name in enrolled]
    strangers, own = list(_by_person(gallery, STRANGERS.prints()).values()), _by_person(gallery, second)
    smudges = _by_person(gallery, (_smudged(rng, each) for each in second))
    for each in sets.open_set(data, "minex", "enrol.csv").labels():
        Gallery(path).delete(each.subject)
    mirrored = list(_by_person(gallery, map(sets.mirrored, second)).values())
    ten = [
        [*real, *(e for e in made if _finger(e) in (5, 10))] for real, made in zip(mirrored, strangers, strict=False)
    ]
    rows = []
    for name, everyone in (("generated strangers", strangers), ("mirrored minex and two generated", ten)):
        rows.append(_row(gallery, f"{name}, one finger", (("", [each]) for prints in everyone for each in prints)))
        rows.append(_row(gallery, f"{name}, ten fingers", (("", prints) for prints in everyone)))
        rows.append(_row(gallery, f"{name}, ten with no positions", (("", _placed(p, [0] * 10)) for p in everyone)))

    ingest(gallery, Sources([first]))
    alone = [(subject, n) for subject, prints in own.items() for n in range(len(prints))]
    probes = {
        "as taken": own.items(),
        "hands swapped": ((s, _placed(p, (other_hand(_finger(each)) for each in p))) for s, p in own.items()),
        "fingers shuffled": ((s, _placed(p, rng.permutation(10) + 1)) for s, p in own.items() for _ in range(8)),
        "no positions": ((s, _placed(p, [0] * 10)) for s, p in own.items()),
        "smudges but for the clearest finger": ((s, _but(smudges[s], p, _clearest(p))) for s, p in own.items()),
        "the clearest finger alone": ((s, [p[_clearest(p)]]) for s, p in own.items()),
        "smudges but for each finger in turn": ((s, _but(smudges[s], own[s], n)) for s, n in alone),
        "each finger alone": ((s, [own[s][n]]) for s, n in alone),
    }
    rows += [_row(gallery, f"minex people, {name}", some) for name, some in probes.items()]

    for subject in own:
        Gallery(path).delete(subject)
    ingest(gallery, Sources([[replace(each, subject=each.finger_name) for each in first]]))
    among = []
    for number, (subject, n) in enumerate(alone):
        others = [each for each in strangers[number % len(strangers)] if _finger(each) != _finger(own[subject][n])]
        among.append((f"{subject}/{_finger(own[subject][n])}", [own[subject][n], *others]))
    rows.append(_row(gallery, "subjects of one minex finger, by it alone", ((s, p[:1]) for s, p in among)))
    rows.append(_row(gallery, "subjects of one minex finger, among ten", among))
    return [*rows, _row(gallery, "the same with no positions", ((s, _placed(p, [0] * 10)) for s, p in among))]


def _row(gallery: OpenGallery, name: str, probes: Iterable[tuple[str, Prints]]) -> Row:
    with gallery.view.latest() as state:
        results = [Router(state).identify(subject, prints, SearchOptions(), Stopwatch()) for subject, prints in probes]
    searched = [each for each in results if each.prints]
    return {
        "prints": gallery.info().prints,
        "probe": name,
        "probes": len(results),
        "first": sum(any(each.subject == found.probe for each in found.candidates[:1]) for found in results),
        "matched": sum(found.subject == found.probe for found in results),
        "wrong": sum(any(each.match and each.subject != found.probe for each in found.candidates) for found in results),
        "codes": float(np.median([each.searched.codes for each in searched])),
        "compared": float(np.median([each.searched.compared for each in searched])),
        "ms": float(np.median([sum(each.milliseconds.values()) for each in searched])),
    }


def _by_person(gallery: OpenGallery, captures: Iterable[Capture]) -> dict[str, Prints]:
    captures, found = list(captures), defaultdict[str, Prints](list)
    for given, each in zip(captures, chain(*load_model(gallery.model()).extractor.extract_all(captures)), strict=True):
        found[given.subject].append(each)
    return found


def _smudged(rng: np.random.Generator, given: Capture) -> Capture:
    """The print with its ridges smeared away, but for a few faint patches."""
    pixels = decode(given.read()).pixels.astype(np.float32)
    kept = (noise(rng, pixels.shape, 50) - 1).clip(0, 1)
    smear = blur(pixels, 6) + 12 * noise(rng, pixels.shape, 5)
    return replace(given, image=encode((kept * pixels + (1 - kept) * smear).clip(0, 255).astype(np.uint8)))


def _finger(found: Features | Rejection) -> int:
    return found.finger if isinstance(found, Features) else 0


def _clearest(prints: Prints) -> int:
    return int(np.argmax([each.quality if isinstance(each, Features) else -1 for each in prints]))


def _but(smudges: Prints, prints: Prints, kept: int) -> Prints:
    return [*smudges[:kept], prints[kept], *smudges[kept + 1 :]]


def _placed(prints: Prints, positions: Iterable[int]) -> Prints:
    placed = zip(prints, positions, strict=False)
    return [replace(each, finger=int(position)) if isinstance(each, Features) else each for each, position in placed]
