"""Raw scores between different fingers, to calibrate on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.evaluation.protocol import sample_pairs
from ridgeline.generator.population import generate
from ridgeline.model.loaded import LoadedModel

STRANGERS_SEED = 1_000_003  # added to a seed, to keep these prints apart from those that users generate


@dataclass(frozen=True)
class Impostors:
    prints: np.ndarray  # (n, 2) indexes of the prints compared
    raw: np.ndarray
    conditions: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Impostors:
        return Impostors(self.prints[rows], self.raw[rows], self.conditions[rows])


def compare_strangers(loaded: LoadedModel, prints: Sequence[tuple[np.ndarray, str]], most: int = 200_000) -> Impostors:
    """Compare prints of different fingers, each given as (image at 500 dpi, finger). Past `most`, pairs are sampled."""
    templates = {}
    for number, (image, _) in enumerate(prints):
        try:
            templates[number] = loaded.extractor.template(loaded.extractor.reader(image))
        except UnusableError:
            continue
    numbers = np.arange(len(prints))
    pairs = [
        (i, j)
        for i, j in sample_pairs(numbers, numbers, 2 * most).tolist()
        if i < j and i in templates and j in templates and prints[i][1] != prints[j][1]
    ]
    compared = [loaded.extractor.matcher.compare(templates[i], templates[j])[:2] for i, j in pairs]
    return Impostors(
        np.array(pairs), np.array([each[0] for each in compared]), np.array([each[1] for each in compared])
    )


def generated_prints(fingers: int, seed: int) -> list[tuple[np.ndarray, str]]:
    return [(each.image, each.subject) for each in generate(STRANGERS_SEED + seed, range(fingers), 1, (1,))]
