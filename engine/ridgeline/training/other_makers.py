"""Minutiae as another maker's extractor might have found them: fewer, some false, and each a little off."""

from typing import NamedTuple

import numpy as np

from ridgeline.extraction import waves
from ridgeline.prints.geometry import positions, warped


class Found(NamedTuple):
    minutiae: np.ndarray
    sources: np.ndarray  # for each, which of Ridgeline's it is, or -1


def as_another_maker(rng: np.random.Generator, minutiae: np.ndarray, wave_map: np.ndarray) -> Found:
    """`minutiae` and `wave_map` are Ridgeline's own, of one image. Each call draws another extractor."""
    flaws, count = rng.random(), len(minutiae)
    kept = minutiae[:, 3] + rng.normal(0, 0.15, count) > rng.uniform(0.15, 0.6)
    kept &= rng.random(count) > 0.3 * flaws * rng.random()
    if rng.random() < 0.4:  # It has given up on one side of the print.
        depth = (positions(minutiae) * np.exp(2j * np.pi * rng.random())).real
        kept &= depth >= np.quantile(depth, 0.4 * rng.random())
    own = minutiae[kept].copy()
    # Makers put an ending at the ridge's tip or in the valley, and a fork likewise.
    along = rng.normal(0, 1.5) + rng.normal(0, 1 + 2.5 * rng.random(), len(own))
    miss = np.exp(1j * own[:, 2]) * (along + 1j * rng.normal(0, 0.8 + flaws, len(own)))
    own[:, 2] += rng.normal(0, 0.05 + 0.1 * rng.random(), len(own)) + np.pi * (rng.random(len(own)) < 0.03 * flaws)
    own[:, :2] += np.c_[miss.real, miss.imag]
    false = _false_minutiae(rng, wave_map, rng.poisson(count * flaws * rng.exponential(0.25)))
    # Its resolution may be wrongly stated, and not alike across and down.
    found = warped(np.concatenate((own, false)), np.diag(rng.lognormal(0, 0.13 if rng.random() < 0.35 else 0.02, 2)))
    return Found(found.astype(np.float32), np.r_[np.flatnonzero(kept), np.full(len(false), -1)])


def _false_minutiae(rng: np.random.Generator, wave_map: np.ndarray, count: int) -> np.ndarray:
    """They lie mostly where the ridges are faint, and point along them."""
    rows, columns = np.nonzero(wave_map)
    chances = 1 / (waves.strengths(wave_map)[rows, columns] + 0.1) ** 2
    chosen = rng.choice(len(rows), min(count, 80), p=chances / chances.sum(dtype=float))
    normals = wave_map[rows, columns][chosen] % waves.NORMALS * np.pi / waves.NORMALS
    directions = normals + np.pi * rng.choice((-0.5, 0.5), len(chosen)) + rng.normal(0, 0.25, len(chosen))
    places = (np.c_[columns[chosen], rows[chosen]] + rng.random((len(chosen), 2))) * waves.STEP
    return np.c_[places, directions, np.ones(len(chosen))]
