"""Everything that two templates show of being one finger, as the vector that a model turns into a score."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ridgeline.extraction import waves
from ridgeline.extraction.vectors import CODE_BITS
from ridgeline.kernels import kernel
from ridgeline.matching import overlap
from ridgeline.matching.minkowski import minkowski
from ridgeline.matching.pairing import likely_scale, pair_up
from ridgeline.matching.registration import Registration, grow, move, register
from ridgeline.template import Template

PAIRING_MEASURES = 17
MEASURES = PAIRING_MEASURES + overlap.MEASURES
LEAST_SCALE_VOTES = 2  # Nearly all mates at another scale have more, and one in eight strangers.


@dataclass(frozen=True)
class Evidence:
    measures: np.ndarray  # float32 (MEASURES,), none negative
    conditions: np.ndarray  # logarithms of how large and clear the prints and their overlap are
    pairs: np.ndarray  # (k, 2) indexes of paired minutiae, in the order in which the templates were given
    scale: float  # how many times larger the second looks than the first; 1 if their minutiae do not show it


def gather(first: Template, second: Template, order: float) -> Evidence:
    """The same whichever template comes first: the smaller is always laid on the larger."""
    if (len(first.stored), first.stored) > (len(second.stored), second.stored):
        swapped = gather(second, first, order)
        return Evidence(swapped.measures, swapped.conditions, swapped.pairs[:, ::-1], 1 / swapped.scale)
    similarity = 1 - minkowski(first.codes, second.codes, order) * _inverse_chance_distance(order)
    seeds, agreement = pair_up(similarity, first.anchors, second.anchors)
    registration = register(first.anchors, second.anchors, seeds, agreement)
    pairs, fit = grow(registration, similarity, first.anchors, second.anchors)
    if len(pairs):
        registration = register(first.anchors, second.anchors, pairs, fit + np.float32(0.05))
    moved = move(registration, *overlap.ridge_cells(first.waves))
    ridges, covered = overlap.compare_waves(first.waves, second.waves, moved, registration.turn, waves.decoded())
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
        covered,
    )
    conditions = np.concatenate(
        (_sizes(first.anchors, first.waves), _sizes(second.anchors, second.waves), np.log(ridges[:2] + 50))
    )
    scale, votes = likely_scale(similarity, first.anchors, second.anchors)
    measures = np.maximum(np.concatenate((minutiae, ridges)), 0)
    return Evidence(measures, conditions, pairs, scale if votes >= LEAST_SCALE_VOTES else 1)


@cache
def _inverse_chance_distance(order: float) -> np.float32:
    """So that unrelated codes have similarity 0, and equal ones 1."""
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
        sums[0] += agreement
        sums[1] += agreement * alike
        sums[2] += agreement * alike**3 * 4
    lone_first, lone_second = first[:, 3].copy(), second[:, 3].copy()
    for k in range(len(grown[0])):
        i, j = grown[0][k]
        alike, fit, sure = max(similarity[i, j], 0), grown[1][k], first[i, 3] * second[j, 3]
        lone_first[i] = lone_second[j] = 0
        target = complex(second[j, 0], second[j, 1])
        sums[3] += 1
        sums[4] += fit
        sums[5] += fit * sure
        sums[6] += fit * alike
        sums[7] += fit * max(alike - 0.3, 0) * 3
        sums[8] = max(sums[8], alike * 10)
        sums[9] += abs(complex(landed[0][i], landed[1][i]) - target)
        sums[10] += abs(registration.turn * complex(first[i, 0], first[i, 1]) + registration.shift - target) / 4
    # A sure minutia with no partner, where the other print is clear, speaks against a match.
    for i in range(len(first)):
        lone_first[i] *= (int(_at(second_waves, landed[0][i], landed[1][i])) >> waves.STRENGTH_SHIFT) / (
            waves.STRENGTHS - 1
        )
    for j in range(len(second)):
        lone_second[j] *= _at(covered, second[j, 0], second[j, 1])
    sums[11] = lone_first.sum() + lone_second.sum()
    sums[12] = (lone_first**3).sum() + (lone_second**3).sum()
    sums[13] = min(lone_first.sum(), lone_second.sum())
    sums[14], sums[15] = first[:, 3].sum(), second[:, 3].sum()
    sums[16] = np.maximum(similarity - np.float32(0.2), np.float32(0)).sum()
    return sums


@kernel
def _at(cells: np.ndarray, x: float, y: float) -> float:
    row, column = int(y // waves.STEP), int(x // waves.STEP)
    return cells[row, column] if 0 <= row < cells.shape[0] and 0 <= column < cells.shape[1] else cells[0, 0] * 0
