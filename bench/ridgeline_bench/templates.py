"""Minutiae templates: calibrating their scores, and measuring them on another maker's."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ridgeline import Gallery
from ridgeline.evaluation.impostors import Impostors
from ridgeline.evaluation.protocol import sample_pairs
from ridgeline.extraction.resolution import to_500_dpi
from ridgeline.inputs import minutiae
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.images import decode, encode
from ridgeline.inputs.sources import Sources
from ridgeline.logs.writing import Row
from ridgeline.model.bare import Kind
from ridgeline.model.files import Model
from ridgeline.model.loaded import LoadedModel
from ridgeline.operations import enrolling
from ridgeline.operations.exporting import templates_of
from ridgeline.operations.galleries import OpenGallery
from ridgeline.prints.features import Features
from ridgeline.prints.geometry import DPI, positions, warped
from ridgeline.prints.template import Template
from ridgeline.training.other_makers import as_another_maker
from ridgeline_bench import peer, processes, sets
from ridgeline_bench.strangers import MISFILED

FVC = tuple(f"fvc2002-db{number}" for number in (1, 2, 3, 4))
CALIBRATED_ON = ("minex", "sd4", "upek", *sets.FIT)
PAIRS = 15_000  # of strangers, for each set, maker and kind of pair
STRANGERS = 600  # prints of socofing
RATES = (0.01, 0.001, 0.0001)
NEAR, TURNED = 10, np.radians(25)  # pixels at 500 dpi and an angle, within which two makers' minutiae are one

Maker = Callable[[Capture], bytes]
Templates = Sequence[Template | None]


def makers(loaded: LoadedModel) -> dict[str, Maker]:
    """Three ways from an image to a template."""
    rng, nbis = np.random.default_rng(0), peer.nbis_extractor()

    def by_nbis(given: Capture) -> bytes:
        found = nbis(encode(to_500_dpi(decode(given.read()).pixels, given.dpi or DPI))).get()
        x, y, degrees = np.array([(each.x(), each.y(), each.angle()) for each in found]).reshape(-1, 3).T
        return minutiae.write([minutiae.MinutiaeView(minutiae.from_standard(x, y, degrees / 360), DPI)])

    def simulated(given: Capture) -> bytes:
        if not isinstance(found := loaded.extractor.extract(given), Features):
            return b""
        other = as_another_maker(rng, found.template.anchors, found.template.waves).minutiae
        return minutiae.write([minutiae.MinutiaeView(other, DPI)])

    def exported(given: Capture) -> bytes:
        return next((each.read() for each, _ in templates_of(loaded.model, given)), b"")

    return {"nbis-py": by_nbis, "simulated": simulated, "exported": exported}


def impostors(loaded: LoadedModel, data: Path, number: int) -> list[tuple[Kind, Impostors]]:
    """Raw scores between different fingers of one of CALIBRATED_ON, for each maker."""
    captures, found = list(sets.open_set(data, CALIBRATED_ON[number])), []
    images, fingers = _extract(loaded, captures), np.array([each.finger_name for each in captures])
    for make in makers(loaded).values():
        bare = _extract(loaded, [Capture("", make(each), "") for each in captures])
        for kind, second in ((Kind.MIXED, images), (Kind.BOTH, bare)):
            pairs = [(i, j) for i, j in _strangers(fingers, kind, PAIRS) if bare[i] and second[j]]
            raw, conditions, *_ = zip(
                *(loaded.extractor.bare.compare(bare[i], second[j]) for i, j in pairs), strict=True
            )
            found.append((kind, Impostors(np.array(pairs), np.array(raw), np.array(conditions))))
    return found


def accuracy(loaded: LoadedModel, data: Path) -> Iterator[Row]:
    """SecuGen's templates of the FVC2002 images against those images and each other, never an impression's own."""
    for name in FVC:
        given = list(sets.open_set(data, f"templates/{name}"))
        bare, images = _extract(loaded, given), _extract(loaded, list(sets.open_set(data, name)))
        fingers = np.array([each.finger_name for each in given])
        for kind, second in ((Kind.MIXED, images), (Kind.BOTH, bare)):
            same = np.argwhere((fingers[:, None] == fingers) & ~np.eye(len(fingers), dtype=bool))
            mates, others = (
                _scores(loaded, bare, second, e) for e in (same, _strangers(fingers, kind, len(given) ** 2))
            )
            missed = float(np.mean(mates <= np.quantile(others, 0.999, method="higher")))
            yield {
                "set": name,
                "pair": kind,
                "missed at FMR 0.1%": round(missed, 4),
                "mates under 50": round(float(np.mean(mates < 50)), 4),
            } | _false_matches(others)


def searches(loaded: LoadedModel, data: Path, among: Path) -> Iterator[Row]:
    """Each real finger's first impression joins a copy of a gallery, and its others search that."""
    for enrolled, probe in (("", "templates/"), ("templates/", ""), ("templates/", "templates/")):
        counts, times = Counter[str](), []
        for name in FVC[:3]:
            firsts = {each.subject: each for each in reversed(list(sets.open_set(data, enrolled + name)))}
            later = groupby(sets.open_set(data, probe + name), attrgetter("subject"))
            with TemporaryDirectory(dir=among.parent) as scratch:
                gallery = Gallery(copy := processes.clone(among, Path(scratch) / "gallery"))
                enrolling.ingest(OpenGallery(copy), Sources([list(firsts.values())]))
                for each in (each for _, own in later for each in islice(own, 1, None)):
                    found = gallery.identify(each.read(), dpi=each.dpi)
                    pair = _extract(loaded, [each, firsts[each.subject]])
                    reached = bool(_scores(loaded, pair, pair, np.array([[0, 1]]))[0] >= (found.threshold or np.inf))
                    matches = Counter(e.subject == each.subject for e in found.candidates if e.match)
                    counts.update(searches=1, reach=int(reached), matched=matches[True], wrong=matches[False])
                    times.append(sum(found.milliseconds.values()))
                del gallery  # Its log is written while the folder is still there.
        kinds = {"enrolled": enrolled[:-1] or "images", "probes": probe[:-1] or "images"}
        yield kinds | counts | {"median ms": round(float(np.median(times)))}


def strangers(loaded: LoadedModel, data: Path) -> Iterator[Row]:
    """socofing, which no calibration has seen, through each maker. Its people with shared fingers are left out."""
    captures = [each for each in sets.open_set(data, "socofing") if each.subject not in set().union(*MISFILED)][
        :STRANGERS
    ]
    images, fingers = _extract(loaded, captures), np.array([each.finger_name for each in captures])
    for name, make in makers(loaded).items():
        bare = _extract(loaded, [Capture("", make(each), "") for each in captures])
        for kind, second in ((Kind.MIXED, images), (Kind.BOTH, bare)):
            others = _scores(loaded, bare, second, _strangers(fingers, kind, 4 * PAIRS))
            yield {"set": f"socofing, {name}", "pair": kind} | _false_matches(others)


def agreement(loaded: LoadedModel, data: Path) -> Iterator[Row]:
    """How SecuGen's minutiae lie to the exported ones of the same image, with no registration.

    SecuGen's were taken from the image resized to their frame, so the exported ones are brought to that frame.
    """
    for name in FVC:
        misses, total = [], 0
        for image, template in zip(sets.open_set(data, name), sets.open_set(data, f"templates/{name}"), strict=True):
            [theirs] = minutiae.read_views(template.read())
            total += len(theirs.minutiae)
            for exported, _ in templates_of(Model.find(), image):
                [ours] = minutiae.read_views(exported.read())
                misses += _misses(theirs.minutiae, warped(ours.minutiae, np.diag(np.divide(theirs.size, ours.size))))
        apart, turn = np.abs(np.array(misses)).T
        yield {
            "set": name,
            "of theirs found": round(len(misses) / total, 3),
            "median pixels": round(float(np.median(apart)), 1),
            "median degrees": round(float(np.degrees(np.median(turn))), 1),
        }


def _misses(theirs: np.ndarray, ours: np.ndarray) -> list[tuple[complex, float]]:
    """For each of theirs that we have too, how far ours is off in place and in angle."""
    offsets = positions(theirs)[:, None] - positions(ours)
    nearest = np.abs(offsets).argmin(1)
    apart, turn = offsets[np.arange(len(theirs)), nearest], np.angle(np.exp(1j * (theirs[:, 2] - ours[nearest, 2])))
    return [(a, t) for a, t in zip(apart, turn, strict=True) if abs(a) < NEAR and abs(t) < TURNED]


def _extract(loaded: LoadedModel, captures: list[Capture]) -> Templates:
    found = (prints[0] for prints in loaded.extractor.extract_all(captures))
    return [each.template if isinstance(each, Features) else None for each in found]


def _strangers(fingers: np.ndarray, kind: Kind, most: int) -> np.ndarray:
    """Two bare prints make one pair, in whichever order."""
    pairs = sample_pairs(np.arange(len(fingers)), np.arange(len(fingers)), most * (1 + (kind is Kind.BOTH)))
    return pairs[(fingers[pairs[:, 0]] != fingers[pairs[:, 1]]) & ((pairs[:, 0] < pairs[:, 1]) | (kind is Kind.MIXED))]


def _scores(loaded: LoadedModel, first: Templates, second: Templates, pairs: np.ndarray) -> np.ndarray:
    return np.array([loaded.scorer.score(a, b) if (a := first[i]) and (b := second[j]) else -1 for i, j in pairs])


def _false_matches(scores: np.ndarray) -> Row:
    return {"strangers": len(scores)} | {
        f"asked {each:g}": int(np.sum(scores >= -10 * np.log10(each))) for each in RATES
    }
