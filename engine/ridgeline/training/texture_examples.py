"""What the texture network learns from: prints on plain and on patterned paper, and patterns alone."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import cv2
import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.extraction import waves
from ridgeline.extraction.field import RIDGE_STEP
from ridgeline.extraction.reader import Reading, RidgeReader
from ridgeline.generator.impression import ROLLED_SHAPE, SHAPE, press
from ridgeline.generator.noise import Shape, log_uniform, noise, scatter
from ridgeline.generator.paper import random_pattern, scan_on_paper
from ridgeline.generator.skin import CENTRE, Skin, grow_skin
from ridgeline.generator.warp import random_warp
from ridgeline.prints.geometry import as_planes, blur, cell_centres, shrink
from ridgeline.training import loop
from ridgeline.training.corpus import GENERATED_SHARES
from ridgeline.training.views import RealPrint, mishandle, slipped, true_field, view
from ridgeline_schemas.patterns import PATTERNS

REAL_SHARE = 0.4

Example = tuple[np.ndarray, np.ndarray]
"""A wave map, and for each of its cells whether it shows the background."""


def make_examples(reader: RidgeReader, real: Sequence[np.ndarray], fingers: int, seed: int) -> list[Example]:
    """Read each finger three times on plain paper and once on a pattern, and a pattern alone for each."""
    return [each for made in loop.collect(partial(_examples, reader, real, seed), fingers) for each in made]


def _examples(reader: RidgeReader, real: Sequence[np.ndarray], seed: int, number: int) -> list[Example]:
    rng = np.random.default_rng((seed, 5, number))
    source: Skin | RealPrint
    if real and rng.random() < REAL_SHARE:
        reading = reader(real[int(rng.integers(len(real)))])
        source = RealPrint(reading.image, reading.field)
    else:
        source = grow_skin(rng, PATTERNS[rng.choice(len(PATTERNS), p=GENERATED_SHARES)])
    examples = []
    for scene in (_plain, _plain, _rolled, _on_paper, _paper_alone):
        image, skin = scene(rng, source)
        with suppress(UnusableError):
            if (reading := reader(mishandle(rng, image))).usable:
                background = np.zeros_like(reading.waves, bool) if skin is None else _unlike(reading, skin)
                examples.append((reading.waves, background))
    return examples


def _plain(rng: np.random.Generator, source: Skin | RealPrint) -> tuple[np.ndarray, None]:
    """Whole prints, and the windows of small sensors."""
    if isinstance(source, RealPrint) and rng.random() < 0.4:
        scale = rng.lognormal(0, 0.15)
        image = cv2.resize(source.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    else:
        shape = ROLLED_SHAPE if rng.random() < 0.3 else SHAPE
        image = view(rng, source, shape, 45, rng.random() ** 2, False, rng.lognormal(0, 0.17), any_angle=0.3).image
        image = slipped(rng, image) if rng.random() < 0.1 else image
    if rng.random() < 0.3:
        height, width = (int(min(rng.uniform(130, 340), side)) for side in image.shape)
        top, left = rng.integers(len(image) - height + 1), rng.integers(image.shape[1] - width + 1)
        image = image[top : top + height, left : left + width]
    return image, None


def _rolled(rng: np.random.Generator, source: Skin | RealPrint) -> tuple[np.ndarray, None]:
    """Ridges out to the image's edge, as a rolled finger has. Where the source has none, its own are reflected."""
    if isinstance(source, Skin):
        warp = random_warp(rng, ROLLED_SHAPE, CENTRE + scatter(rng, 20), rng.normal(0, 0.2), rng.uniform(1, 3))
        image = press(rng, source, warp, ROLLED_SHAPE, np.full(ROLLED_SHAPE, 99, np.float32), rng.random() ** 2).image
        rim = rng.integers(0, 60, 2)
    else:
        image, rim = source.image, (np.array(source.image.shape) * rng.uniform(0.08, 0.2, 2)).astype(int)
    inner = image[rim[0] : len(image) - rim[0], rim[1] : image.shape[1] - rim[1]]
    image = np.pad(inner, rng.integers(0, 100, (2, 2)), "reflect")
    bend = (noise(rng, image.shape, 110) + 1j * noise(rng, image.shape, 110)) * rng.uniform(2, 9)
    image = cv2.remap(
        image, as_planes(cell_centres(image.shape, 1) + bend), None, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT
    )
    scale = rng.lognormal(0.08, 0.1)
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    return slipped(rng, image) if rng.random() < 0.15 else image, None


def _on_paper(rng: np.random.Generator, source: Skin | RealPrint) -> tuple[np.ndarray, np.ndarray]:
    seen = view(rng, source, SHAPE, 20, 0.6 * rng.random(), False, rng.lognormal(0, 0.1), any_angle=0.3)
    margins = (rng.uniform(0, 1, (2, 2)) * rng.choice((0, 40, 100)) * RIDGE_STEP).astype(int) // 8 * 8
    paper = np.percentile(seen.image, 90)
    image = np.pad(np.minimum(seen.image * (255 / max(paper, 1)), 255).astype(np.float32), margins, constant_values=255)
    ridges = true_field(source, seen).ridges * shrink(seen.visible, RIDGE_STEP)
    scanned = scan_on_paper(rng, _sheet(rng, image.shape), image, log_uniform(rng, 0.06, 0.8))
    return scanned, np.pad(ridges, margins // RIDGE_STEP)


def _paper_alone(rng: np.random.Generator, source: Skin | RealPrint) -> tuple[np.ndarray, np.ndarray]:
    shape = tuple((log_uniform(rng, 240, 760) * rng.uniform(0.85, 1.15, 2)).astype(int) // 8 * 8)
    image = scan_on_paper(rng, _sheet(rng, shape), np.full(shape, 255, np.float32), log_uniform(rng, 0.08, 1))
    return image, np.zeros((shape[0] // RIDGE_STEP, shape[1] // RIDGE_STEP), np.float32)


def _sheet(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """A pattern, which now and then has holes or ends short of the image's edge."""
    cover = np.ones(shape, np.uint8)
    if rng.random() < 0.15:
        cover[: rng.integers(shape[0] // 2)] = 0
    for _ in range(rng.poisson(0.25)):
        cv2.circle(cover, rng.uniform(0, shape[::-1]).astype(int).tolist(), int(rng.uniform(20, 120)), 0, -1)
    return random_pattern(rng, shape) * cover


def _unlike(reading: Reading, skin: np.ndarray) -> np.ndarray:
    """The cells of the wave map in which the ridges that were read are not the skin's."""
    read = reading.field.ridges
    left, top = (each // RIDGE_STEP for each in reading.origin)
    skin = np.pad(skin, (0, 8))[top : top + len(read), left : left + read.shape[1]]
    agreement, energy = (blur(shrink(each, waves.STEP // RIDGE_STEP), 1.2) for each in (read * skin, read * read))
    return agreement < 0.4 * energy
