"""The training corpus: many views of made-up and real fingers, each put through the real extractor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.extraction.classifier import centred_flow
from ridgeline.extraction.reader import Reading, RidgeReader
from ridgeline.extraction.vectors import local_vectors
from ridgeline.generator.impression import ROLLED_SHAPE, SHAPE
from ridgeline.generator.skin import Skin, grow_skin
from ridgeline.matching.minutiae import LEAST_MINUTIAE
from ridgeline.prints.geometry import positions
from ridgeline.training import loop
from ridgeline.training.labelled import LabelledPrint
from ridgeline.training.views import RealPrint, mishandle, slipped, view
from ridgeline_schemas.patterns import PATTERNS, Pattern

VIEWS_OF_GENERATED = 3
CONTEXT_SCALE = 40  # The context is held as int8, to fit millions of minutiae in memory.
GENERATED_SHARES = (0.09, 0.086, 0.255, 0.255, 0.2, 0.11, 0.004)


@dataclass(frozen=True)
class View:
    group: str  # Fingers are known to differ only within a group. Generated ones have the group "".
    finger: str
    source: int  # the skin or real image
    mirrored: bool  # which makes it another finger
    untouched: bool
    pattern: Pattern | None
    minutiae: np.ndarray
    origins: np.ndarray  # for each minutia, which of the source's it is, or -1
    ranks: np.ndarray
    context: np.ndarray
    waves: np.ndarray
    flow: np.ndarray


def build_corpus(
    reader: RidgeReader, real: Sequence[LabelledPrint], generated: int, views_of_real: int, seed: int
) -> list[View]:
    """Extract views of generated fingers, and of each real print: untouched and damaged, each also mirrored."""
    of_real = loop.collect(partial(_real_views, reader, real, views_of_real, seed), len(real))
    of_generated = loop.collect(partial(_generated_views, reader, len(real), seed), generated)
    return [each for views in of_real + of_generated for each in views]


def _generated_views(reader: RidgeReader, first_source: int, seed: int, number: int) -> list[View]:
    rng = np.random.default_rng((seed, 1, number))
    pattern = PATTERNS[rng.choice(len(PATTERNS), p=GENERATED_SHARES)]
    label = LabelledPrint(np.empty(0), str(number), "", pattern)
    skin, scale = grow_skin(rng, pattern), rng.uniform(0.8, 1.1)
    views = (_damaged(rng, reader, skin, label, first_source + number, False, scale) for _ in range(VIEWS_OF_GENERATED))
    return [each for each in views if each]


def _real_views(reader: RidgeReader, real: Sequence[LabelledPrint], count: int, seed: int, number: int) -> list[View]:
    rng = np.random.default_rng((seed, 2, number))
    label = real[number]
    try:
        reading = reader(label.image)
        reflection = reader(reading.image[:, ::-1].copy())
    except UnusableError:
        return []
    truth = reading.field.minutiae
    reflected = truth * (-1, 1, -1, 1) + (reading.image.shape[1] - 1, 0, np.pi, 0)
    source = RealPrint(reading.image, reading.field)
    views = [
        _view(replace(reading, origin=(0, 0)), truth, label, number, False, True),
        _view(reflection, reflected, label, number, True, True),
        *(_damaged(rng, reader, source, label, number, bool(i % 2)) for i in range(2 * count)),
    ]
    return [each for each in views if each]


def _damaged(
    rng: np.random.Generator,
    reader: RidgeReader,
    source: Skin | RealPrint,
    label: LabelledPrint,
    number: int,
    mirrored: bool,
    scale: float = 1,
) -> View | None:
    shape = ROLLED_SHAPE if rng.random() < 0.15 else SHAPE
    seen = view(rng, source, shape, 30, rng.random(), mirrored, scale * rng.lognormal(0, 0.025), any_angle=0.1)
    image = slipped(rng, seen.image) if rng.random() < (0.1 if shape == SHAPE else 0.5) else seen.image
    truth = source.minutiae if isinstance(source, Skin) else source.field.minutiae
    try:
        reading = reader(mishandle(rng, image))
    except UnusableError:
        return None
    return _view(reading, seen.warp.image_minutiae(truth), label, number, mirrored, False)


def _view(
    reading: Reading, truth: np.ndarray, label: LabelledPrint, source: int, mirrored: bool, untouched: bool
) -> View | None:
    minutiae = reading.field.minutiae
    if not reading.usable or min(len(minutiae), len(truth)) < LEAST_MINUTIAE:
        return None
    distance = np.abs(positions(minutiae)[:, None] + complex(*reading.origin) - positions(truth))
    distance += 100 * (np.cos(minutiae[:, None, 2] - truth[:, 2]) < 0.8)
    nearest = distance.argmin(1)
    mutual = (distance.min(1) < 9) & (distance.argmin(0)[nearest] == np.arange(len(minutiae)))
    ranks, context = local_vectors(reading.field, reading.frequencies)
    return View(
        group=label.group,
        finger=label.finger,
        source=source,
        mirrored=mirrored,
        untouched=untouched,
        pattern=label.pattern,
        minutiae=minutiae,
        origins=np.where(mutual, nearest, -1),
        ranks=ranks,
        context=np.clip(np.rint(context * CONTEXT_SCALE), -127, 127).astype(np.int8),
        waves=reading.waves,
        flow=centred_flow(reading.field.flow),
    )
