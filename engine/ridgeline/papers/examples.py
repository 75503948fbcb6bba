"""Generated prints to fit the papers' classifiers on."""

from collections.abc import Iterator, Sequence

import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.extraction.reader import RidgeReader
from ridgeline.generator.impression import touch
from ridgeline.generator.skin import grow_skin
from ridgeline.papers.centred import SIDE
from ridgeline.papers.core import around_core
from ridgeline_schemas.patterns import Pattern

HARDSHIP = 0.15  # The papers' prints were clean and upright.
TILT = 0.09


def generated_images(patterns: Sequence[Pattern], each: int, seed: int) -> Iterator[tuple[np.ndarray, Pattern]]:
    rng = np.random.default_rng((seed, 5))
    for pattern in list(patterns) * each:
        yield touch(rng, grow_skin(rng, pattern), HARDSHIP, TILT).image, pattern


def squares_of(
    reader: RidgeReader, prints: Iterator[tuple[np.ndarray, Pattern]]
) -> tuple[list[np.ndarray], list[Pattern]]:
    squares, patterns = [], []
    for image, pattern in prints:
        try:
            squares.append(around_core(reader(image), SIDE))
        except UnusableError:
            continue
        patterns.append(pattern)
    return squares, patterns
