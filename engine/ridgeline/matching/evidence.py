"""Everything that two templates show of being one finger, as the vector that a model turns into a score."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ridgeline.extraction import waves
from ridgeline.extraction.vectors import CODE_BITS
from ridgeline.matching import overlap
from ridgeline.matching.minkowski import minkowski
from ridgeline.matching.pairing import CANDIDATES, likely_scale, pair_up
from ridgeline.matching.registration import Registration, grow, move, register
from ridgeline.prints.template import Template
from ridgeline.runtime.kernels import kernel

# The measures of the pairing, in the order in which a fitted score takes them. Those of the overlap follow.
PAIRING_MEASURES = 17
(
    SEED_AGREEMENT,  # over the seed pairs: how well each agrees with the others
    SEED_LIKENESS,  # that times its codes' similarity
    STRONG_SEED_LIKENESS,  # the same, with the most alike counting most
    PAIRS,  # over the pairs that the registration gathers: their number
    FIT,  # how well each fits it
    SURE_FIT,  # that times the minutiae's confidence
    ALIKE_FIT,  # or times the codes' similarity
    VERY_ALIKE_FIT,  # or times what that has over VERY_ALIKE
    BEST_LIKENESS,  # the highest similarity of any
    ELASTIC_MISS,  # pixels by which the registration misses
    RIGID_MISS,  # and by which a rigid motion would
    UNPAIRED,  # confidence of the minutiae with no partner, where the other print is clear
    SURE_UNPAIRED,  # the same, with the surest counting most
    FEWER_UNPAIRED,  # the same, of the print that has less
    FIRST_CONFIDENCE,  # of all the minutiae of the smaller print
    SECOND_CONFIDENCE,  # and of the larger
    ALL_LIKENESS,  # over every two codes: what their similarity has over SOMEWHAT_ALIKE
) = range(PAIRING_MEASURES)
VERY_ALIKE, SOMEWHAT_ALIKE = 0.3, 0.2
AT_A_LOOK = 32  # of the CANDIDATES, if both prints had images. So few find as many mates, in half the time.
LEAST_SCALE_VOTES = 2  # Nearly all mates at another scale have more, and one in eight strangers.


class Overlay(NamedTuple):
    """One print as it lies on the other. The first is the one that `comes_before`."""

    first: Template
    second: Template
    similarity: np.ndarray  # of every two codes
    pairs: np.ndarray
    fit: np.ndarray  # of each pair
    turn: complex
    moved: tuple[np.ndarray, np.ndarray, np.ndarray]  # where the first's ridge cells land
    cells: overlap.Cells


@dataclass(frozen=True)
class Evidence:
    measures: np.ndarray  # float32, none negative
    conditions: np.ndarray  # logarithms of how large and clear the prints and their overlap are
    pairs: np.ndarray  # (k, 2) indexes of paired minutiae, in the order in which the templates were given
    scale: float  # how many times larger the second looks than the first; 1 if their minutiae do not show it
    overlay: Overlay

    @property
    def crossed(self) -> float:
        """The share of the overlap in which the two prints' ridges run across each other."""
        ridges = self.measures[PAIRING_MEASURES:]
        return float(ridges[overlap.CROSSED] / (ridges[overlap.WEIGHT] + 1))


def gather(first: Template, second: Template, order: float) -> Evidence:
    """Pair and register two templates, and measure their likeness. Their order makes no difference."""
    if second.comes_before(first):
        swapped = gather(second, first, order)
        return replace(swapped, pairs=swapped.pairs[:, ::-1], scale=1 / swapped.scale)
    similarity = _similarity(first, second, order)
    seeds, agreement = pair_up(similarity, first.anchors, second.anchors, CANDIDATES)
    registration = register(first.anchors, second.anchors, seeds, agreement)
    pairs, fit = grow(registration, similarity, first.anchors, second.anchors)
    if len(pairs):
        registration = register(first.anchors, second.anchors, pairs, fit + np.float32(0.05))
    moved = move(registration, *overlap.ridge_cells(first.waves))
    cells = overlap.compare_waves(first.waves, second.waves, moved, registration.turn, waves.decoded())
    ridges = cells.sums
    if first.bare:
        ridges[overlap.OF_RIDGES] = 0
    landed = move(registration, first.anchors[:, 0].copy(), first.anchors[:, 1].copy())
    minutiae = _pairing_measures(
        similarity,
        (seeds, agreement),
        (pairs, fit),
        first.anchors,
        second.anchors,
        registration,
        landed,
        second.waves,
        cells.covered,
    )
    conditions = np.concatenate(
        (_sizes(first.anchors, first.waves), _sizes(second.anchors, second.waves), np.log(ridges[:2] + 50))
    )
    scale, votes = likely_scale(similarity, first.anchors, second.anchors)
    measures = np.maximum(np.concatenate((minutiae, ridges)), 0)
    overlay = Overlay(first, second, similarity, pairs, fit, registration.turn, moved, cells)
    return Evidence(measures, conditions, pairs, scale if votes >= LEAST_SCALE_VOTES else 1, overlay)


def seed_likeness(first: Template, second: Template, order: float, any_scale: bool) -> float:
    """How alike the minutiae are that agree on one motion, with the most alike counting most. It needs no ridges.

    With `any_scale`, they are also paired at the scale that they suggest, which takes up to twice as long.
    """
    similarity, candidates = _similarity(first, second, order), CANDIDATES if first.bare or second.bare else AT_A_LOOK
    likeness = _strong_likeness(similarity, *pair_up(similarity, first.anchors, second.anchors, candidates))
    scale, votes = likely_scale(similarity, first.anchors, second.anchors) if any_scale else (1, 0)
    if votes < LEAST_SCALE_VOTES:
        return likeness
    resized = first.anchors * np.array((scale, scale, 1, 1), np.float32)
    return max(likeness, _strong_likeness(similarity, *pair_up(similarity, resized, second.anchors, candidates)))


def _similarity(first: Template, second: Template, order: float) -> np.ndarray:
    return 1 - minkowski(first.codes, second.codes, order) * _inverse_chance_distance(order)


@kernel
def _strong_likeness(similarity: np.ndarray, seeds: np.ndarray, agreement: np.ndarray) -> float:
    return sum([agreement[k] * max(similarity[seeds[k, 0], seeds[k, 1]], 0.0) ** 3 for k in range(len(seeds))])


@cache
def _inverse_chance_distance(order: float) -> np.float32:
    """The scale of distances that gives unrelated codes a similarity of 0, and equal ones 1."""
    levels = np.arange(1 << CODE_BITS)
    return np.float32(np.mean(np.abs(levels[:, None] - levels) ** order) ** (-1 / order))


@kernel
def _sizes(minutiae: np.ndarray, cells: np.ndarray) -> np.ndarray:
    count, strength = 0, 0
    for cell in cells.ravel():
        count += cell > 0
        strength += cell >> waves.STRENGTH_SHIFT
    return np.log(np.array((len(minutiae) + 5.0, minutiae[:, 3].sum() + 3.0, count + 50.0, strength / 7 + 50.0)))


@kernel
def _pairing_measures(
    similarity: np.ndarray,
    seeded: tuple[np.ndarray, np.ndarray],
    grown: tuple[np.ndarray, np.ndarray],
    first: np.ndarray,
    second: np.ndarray,
    registration: Registration,
    landed: tuple[np.ndarray, np.ndarray, np.ndarray],
    second_waves: np.ndarray,
    covered: np.ndarray,
) -> np.ndarray:
    sums = np.zeros(PAIRING_MEASURES, np.float32)
    for k in range(len(seeded[0])):
        alike, agreement = max(similarity[seeded[0][k, 0], seeded[0][k, 1]], 0), seeded[1][k]
        sums[SEED_AGREEMENT] += agreement
        sums[SEED_LIKENESS] += agreement * alike
        sums[STRONG_SEED_LIKENESS] += agreement * alike**3 * 4
    lone_first, lone_second = first[:, 3].copy(), second[:, 3].copy()
    for k in range(len(grown[0])):
        i, j = grown[0][k]
        alike, fit, sure = max(similarity[i, j], 0), grown[1][k], first[i, 3] * second[j, 3]
        lone_first[i] = lone_second[j] = 0
        target = complex(second[j, 0], second[j, 1])
        sums[PAIRS] += 1
        sums[FIT] += fit
        sums[SURE_FIT] += fit * sure
        sums[ALIKE_FIT] += fit * alike
        sums[VERY_ALIKE_FIT] += fit * max(alike - VERY_ALIKE, 0) * 3
        sums[BEST_LIKENESS] = max(sums[BEST_LIKENESS], alike * 10)
        sums[ELASTIC_MISS] += abs(complex(landed[0][i], landed[1][i]) - target)
        sums[RIGID_MISS] += abs(registration.turn * complex(first[i, 0], first[i, 1]) + registration.shift - target) / 4
    # A sure minutia with no partner, where the other print is clear, speaks against a match.
    for i in range(len(first)):
        lone_first[i] *= (int(_at(second_waves, landed[0][i], landed[1][i])) >> waves.STRENGTH_SHIFT) / (
            waves.STRENGTHS - 1
        )
    for j in range(len(second)):
        lone_second[j] *= _at(covered, second[j, 0], second[j, 1])
    sums[UNPAIRED] = lone_first.sum() + lone_second.sum()
    sums[SURE_UNPAIRED] = (lone_first**3).sum() + (lone_second**3).sum()
    sums[FEWER_UNPAIRED] = min(lone_first.sum(), lone_second.sum())
    sums[FIRST_CONFIDENCE], sums[SECOND_CONFIDENCE] = first[:, 3].sum(), second[:, 3].sum()
    sums[ALL_LIKENESS] = np.maximum(similarity - np.float32(SOMEWHAT_ALIKE), np.float32(0)).sum()
    return sums


@kernel
def _at(cells: np.ndarray, x: float, y: float) -> float:
    row, column = int(y // waves.STEP), int(x // waves.STEP)
    return cells[row, column] if 0 <= row < cells.shape[0] and 0 <= column < cells.shape[1] else cells[0, 0] * 0
