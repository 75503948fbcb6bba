"""How well the fingers of slaps are found and named, and what that costs."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.generator.population import generate_slaps
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.exchange import unpack
from ridgeline.inputs.images import Decoded, decode
from ridgeline.logs.writing import Row
from ridgeline.model.files import Model
from ridgeline.model.loaded import load_model
from ridgeline.prints.features import Features
from ridgeline.prints.hands import Fingertip
from ridgeline.prints.positions import SLAPS
from ridgeline.segmentation.segmenter import WHOLE, Segmenter
from ridgeline_bench import sets
from ridgeline_bench.searches import RUNNER

SEED = 5_000_011
RIGHT, LEFT, THUMBS = (2, 3, 4, 5), (10, 9, 8, 7), (6, 1)
CARD, AMPUTATED = "formats/type-4-tpcard.an2", "formats/type-14-amp-nqm-utf8.an2"
# Each real slap's file and position, and its fingertips from left to right. a070's middle one is nearly all cut off.
REAL = (
    ("slaps/a002.png", 13, RIGHT),
    ("slaps/a107.png", 13, RIGHT),
    ("slaps/a070.png", 14, LEFT),
    ("slaps/a089.png", 14, LEFT),
    ("slaps/sample_01.png", 15, THUMBS),
    ("formats/a001.wsq", 13, RIGHT),
    (CARD, 13, RIGHT),
    (CARD, 14, LEFT),
    (AMPUTATED, 14, (10, 8, 7)),
    (AMPUTATED, 15, THUMBS),
)
TURNS = (-45, -20, 20, 45)  # degrees
OUTCOMES = ("right", "unnamed", "misnamed", "missed", "other_things")


def slaps(data: Path, model: Model, hands: int) -> Iterator[Row]:
    segmenter = load_model(model).extractor.segmenter
    real = [(given := _real(data, name, position), decode(given.read()), fingers) for name, position, fingers in REAL]
    for labelled in (True, False):
        counts = {"real": Counter[str](), "real, turned": Counter[str]()}
        for given, image, fingers in real:
            given = given if labelled else replace(given, finger=0, hints=None)
            counts["real"] += _by_order(_find(segmenter, given, image), fingers)
            for angle in TURNS:
                turned = _find(segmenter, replace(given, hints=None), _turned(image, angle))
                counts["real, turned"] += _by_order(turned, fingers)
        yield from (_row(name, labelled, each) for name, each in counts.items())
    with RUNNER.pool(10 * hands) as pool:
        people = list(pool.map(partial(_generated, model), range(-(-hands // len(SLAPS)))))
    for labelled in (True, False):
        yield _row("generated", labelled, sum((each[labelled] for each in people), Counter()))


def costs(data: Path, model: Model) -> Iterator[Row]:
    """The card's slap fingers against its rolled ones, and the time to segment beside that to extract."""
    loaded = load_model(model)
    extractor, card = loaded.extractor, unpack(Capture("card", data / CARD, ""))
    prints = [each for found in extractor.extract_all(card) for each in found if isinstance(each, Features)]
    for cut in (each for each in prints if each.box):
        rolled = next(each for each in prints if each.finger == cut.finger and not each.box)
        yield {
            "measure": f"score of the card's finger {cut.finger}",
            "value": loaded.scorer.score(cut.template, rolled.template),
        }
    made = [generate_slaps(SEED, person, 1) for person in range(10)]
    kinds = {
        "real slaps": [(given := _real(data, *each[:2]), decode(given.read())) for each in REAL],
        "generated 4-4-2 sets": [
            (Capture("", b"", "", at), Decoded(each[at].image, None)) for each in made for at in SLAPS
        ],
        "single fingers": [
            (each, decode(each.read())) for name in ("minex", "sd4") for each in list(sets.open_set(data, name))[:50]
        ],
    }
    for name, captures in kinds.items():
        extractor.segmenter(*captures[0])
        started = time.perf_counter()
        pieces = [piece for each in captures for piece in extractor.segmenter(*each)]
        cut_at = time.perf_counter()
        extractor.extract_pieces(pieces)
        share = (cut_at - started) / (time.perf_counter() - cut_at)
        yield {"measure": f"segmenting, as a share of extracting: {name}", "value": round(share, 3)}


def _real(data: Path, name: str, position: int) -> Capture:
    return replace(unpack(Capture(name, data / name, "", position))[0], source=name)


def _find(segmenter: Segmenter, given: Capture, image: Decoded) -> list[Fingertip]:
    try:
        return segmenter.find(given, image) or []
    except UnusableError:
        return []


def _turned(image: Decoded, degrees: float) -> Decoded:
    side = int(np.hypot(*image.pixels.shape))
    motion = cv2.getRotationMatrix2D(np.divide(image.pixels.shape[::-1], 2).tolist(), degrees, 1)
    motion[:, 2] += (side - np.array(image.pixels.shape[::-1])) / 2
    paper = (float(np.median(image.pixels)),)
    return Decoded(cv2.warpAffine(image.pixels, motion, (side, side), flags=cv2.INTER_CUBIC, borderValue=paper), None)


def _by_order(found: list[Fingertip], fingers: tuple[int, ...]) -> Counter[str]:
    """Judge by names alone, since the real slaps have no true boxes. Names that are in their order count as right."""
    names, counts = [each.finger for each in found], Counter[str](hands=1)
    right = [each for each in names if each in fingers]
    counts["right" if right == [each for each in fingers if each in right] else "misnamed"] += len(right)
    counts.update("misnamed" if each else "unnamed" for each in names if each not in fingers)
    counts["missed"], counts["other_things"] = max(len(fingers) - len(names), 0), max(len(names) - len(fingers), 0)
    return counts


def _generated(model: Model, person: int) -> dict[bool, Counter[str]]:
    """A fingertip counts if most of it is in the image, and is found if a box's centre is in its middle half."""
    segmenter, counts = load_model(model).extractor.segmenter, {True: Counter[str](), False: Counter[str]()}
    for position, slap in generate_slaps(SEED, person, 1, whole=False).items():
        for labelled, count in counts.items():
            found = _find(segmenter, Capture("", b"", "", position * labelled), Decoded(slap.image, None))
            if not found and not labelled and len(slap.fingertips) == 1:  # A lone thumb is rightly left whole.
                continue
            count["hands"] += 1
            for tip in slap.fingertips:
                whole = tip.share_within(slap.image.shape) >= WHOLE
                own = next((each for each in found if tip.radius(np.array(each.centre)) < (0.5 if whole else 1)), None)
                found = [each for each in found if each is not own]
                if own and own.finger not in (0, tip.finger):
                    count["misnamed"] += 1
                elif whole:
                    count["missed" if not own else "right" if own.finger else "unnamed"] += 1
            count["other_things"] += len(found)
    return counts


def _row(name: str, labelled: bool, counts: Counter[str]) -> Row:
    tips = sum(counts[each] for each in OUTCOMES[:-1])
    row = {"slaps": name, "labelled": labelled, "images": counts["hands"], "fingertips": tips}
    return row | {each: counts[each] for each in OUTCOMES} | {"share_right": round(counts["right"] / tips, 4)}
