"""The training corpus: many views of made-up and real fingers, each put through the real extractor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.extraction.classifier import centred_flow
from ridgeline.extraction.frequency import TYPICAL_PERIOD
from ridgeline.extraction.reader import Reading, RidgeReader
from ridgeline.extraction.vectors import local_vectors
from ridgeline.generator.flow import FingerFlow
from ridgeline.generator.impression import ROLLED_SHAPE, SHAPE
from ridgeline.generator.skin import Skin, grow_skin
from ridgeline.matching.minutiae import LEAST_MINUTIAE
from ridgeline.prints.geometry import positions
from ridgeline.training import loop
from ridgeline.training.labelled import LabelledPrint
from ridgeline.training.views import CALM_SHARE, RealPrint, fragment, mishandle, slipped, view
from ridgeline_schemas.patterns import PATTERNS, Pattern

VIEWS_OF_GENERATED = 3
FAMILY = 4  # generated fingers
SCALES = (0.76, 1.12)  # from a child's ridges to a large man's
FRAGMENT_SHARE = 0.15
# Strangers look most alike at the fingertip, where plain ridges run together past a few minutiae. So some families
# show little else, with fewer minutiae and wider ridges than most.
TIP_SHARE, TIP_CALM_SHARE, TIP_SCALES = 0.2, 0.6, (0.9, 1.35)
LEAST_LOOP = (2.0, 0.4)  # ridges from core to delta, since their own do not count; and how much examiners differ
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

    @property
    def inputs(self) -> dict[str, np.ndarray]:
        """Its local vectors, as the projection takes them."""
        return {"ranks": self.ranks, "context": self.context.astype(np.float32) / CONTEXT_SCALE}


def build_corpus(
    readers: Sequence[RidgeReader], real: Sequence[LabelledPrint], generated: int, views_of_real: int, seed: int
) -> list[View]:
    """Extract views of generated fingers, and of each real print: untouched and damaged, each also mirrored.

    The readers take turns at random. The last should be the best, since it labels the real prints.
    """
    of_real = loop.collect(partial(_real_views, readers, real, views_of_real, seed), len(real))
    of_generated = loop.collect(partial(_generated_views, readers, len(real), seed), generated)
    return [each for views in of_real + of_generated for each in views]


def as_examined(rng: np.random.Generator, flow: FingerFlow, pattern: Pattern) -> Pattern:
    """The class that an examiner would give. A loop with no looping ridge to count is a tented arch."""
    is_loop = pattern in (Pattern.LEFT_LOOP, Pattern.RIGHT_LOOP)
    return Pattern.TENTED_ARCH if is_loop and flow.ridge_span() < rng.normal(*LEAST_LOOP) * TYPICAL_PERIOD else pattern


def _generated_views(readers: Sequence[RidgeReader], first_source: int, seed: int, number: int) -> list[View]:
    """The fingers of a family are twins: strangers with one flow and ridge spacing."""
    shared, rng = np.random.default_rng((seed, 0, number // FAMILY)), np.random.default_rng((seed, 1, number))
    pattern = PATTERNS[shared.choice(len(PATTERNS), p=GENERATED_SHARES)]
    tips = shared.random() < TIP_SHARE
    scale = shared.uniform(*(TIP_SCALES if tips else SCALES))
    calm = shared.random() < (TIP_CALM_SHARE if tips else CALM_SHARE)
    skin = grow_skin(shared, pattern, rng, calm)
    label = LabelledPrint(np.empty(0), str(number), "", as_examined(rng, skin.formula, pattern))
    views = (
        _damaged(rng, readers, skin, label, first_source + number, False, tips and rng.random() < 0.8, scale)
        for _ in range(VIEWS_OF_GENERATED)
    )
    return [each for each in views if each]


def _real_views(
    readers: Sequence[RidgeReader], real: Sequence[LabelledPrint], count: int, seed: int, number: int
) -> list[View]:
    rng = np.random.default_rng((seed, 2, number))
    label = real[number]
    try:
        reading = readers[-1](label.image)
        reflection = readers[0](reading.image[:, ::-1].copy())
    except UnusableError:
        return []
    truth = reading.field.minutiae
    reflected = truth * (-1, 1, -1, 1) + (reading.image.shape[1] - 1, 0, np.pi, 0)
    source = RealPrint(reading.image, reading.field)
    views = [
        _view(replace(reading, origin=(0, 0)), truth, label, number, False, True),
        _view(reflection, reflected, label, number, True, True),
        *(
            _damaged(rng, readers, source, label, number, bool(i % 2), rng.random() < TIP_SHARE)
            for i in range(2 * count)
        ),
    ]
    return [each for each in views if each]


def _damaged(
    rng: np.random.Generator,
    readers: Sequence[RidgeReader],
    source: Skin | RealPrint,
    label: LabelledPrint,
    number: int,
    mirrored: bool,
    tip: bool,
    scale: float = 1,
) -> View | None:
    shape, hardship = ROLLED_SHAPE if not tip and rng.random() < 0.15 else SHAPE, rng.random() * (0.7 if tip else 1)
    seen = view(rng, source, shape, 30, hardship, mirrored, scale * rng.lognormal(0, 0.025), any_angle=0.1, tip=tip)
    image = slipped(rng, seen.image) if rng.random() < (0.1 if shape == SHAPE else 0.5) else seen.image
    image = fragment(rng, image) if not tip and rng.random() < FRAGMENT_SHARE else image
    truth = source.minutiae if isinstance(source, Skin) else source.field.minutiae
    try:
        reading = readers[int(rng.integers(len(readers)))](mishandle(rng, image))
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
