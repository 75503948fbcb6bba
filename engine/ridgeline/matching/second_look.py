"""The second look at a doubtful pair: maps of where its two prints agree and disagree, for a network to weigh.

The first score adds up the whole overlap, so it cannot tell a smudge from a plain contradiction. The network sees each
disagreement among its surroundings, and gives every small patch a bounded share of evidence.
"""

import numpy as np

from ridgeline.extraction import waves
from ridgeline.extraction.frequency import TYPICAL_PERIOD
from ridgeline.matching import overlap
from ridgeline.matching.evidence import Overlay
from ridgeline.matching.registration import move, register
from ridgeline.runtime.kernels import kernel

DOUBTFUL = (-2.0, 45.0)  # First raw scores between these get a second look. About one stranger in a hundred has one.
# The share of a rise that counts. Taken at its word, the network overrates some strangers' inked fingertips.
TRUST = 1 / 3
BLOCK = 2  # The network takes maps whose sides are multiples of this many cells.

PLANES = 24
(
    SEEN,  # 1 in the overlap
    FIRST_STRENGTH,
    SECOND_STRENGTH,
    IN_PHASE,  # the cosine of the phase difference; this and the next 14 are weighted by both strengths
    SLIP_X,  # its sine, along the ridges' normal
    SLIP_Y,
    FLOW_COS,  # the first print's flow
    FLOW_SIN,
    FREQUENCY,  # and its frequency
    CROSSING,  # the angle between the two flows
    CROWDING,  # the difference in frequency
    LOCAL_COHERENCE,
    BROAD_COHERENCE,
    UNSTEADY_ACROSS,  # how much the phase difference changes to the next cell
    UNSTEADY_DOWN,
    WINDING_X,  # where it winds round a point, one print has a ridge more on this side
    WINDING_Y,
    STRAIN,  # of the registration
    PINNED,  # nearness to a pair
    FIT,  # at paired minutiae: how well they fit,
    LIKENESS,  # how alike their codes are,
    CONFIDENCE,  # and how sure both are
    FIRST_UNPAIRED,  # the confidence of minutiae with no partner
    SECOND_UNPAIRED,
) = range(PLANES)


def is_doubtful(raw: np.ndarray | float) -> np.ndarray | bool:
    return (raw > DOUBTFUL[0]) & (raw < DOUBTFUL[1])


def revised(first: float, second: float) -> float:
    """The raw score after a second look, which lowers the first in full and raises it only in part."""
    return min(second, first + TRUST * (second - first))


def planes(overlay: Overlay) -> np.ndarray:
    """The network's input: float32 (rows, columns, PLANES), over the first print's cells that bound the overlap."""
    first, second, pairs, cells = overlay.first, overlay.second, overlay.pairs, overlay.cells
    maps = _ridge_planes(first.waves, waves.decoded(), cells.differences, cells.local, overlay.moved, overlay.turn)
    if len(pairs):
        back = register(second.anchors, first.anchors, pairs[:, ::-1].copy(), overlay.fit + np.float32(0.05))
        landed = move(back, second.anchors[:, 0].copy(), second.anchors[:, 1].copy())
        _add_minutiae(maps, first.anchors, second.anchors, landed, pairs, overlay.fit, overlay.similarity)
    return _cropped(maps)


@kernel
def _ridge_planes(
    first: np.ndarray,
    decoded: np.ndarray,
    differences: np.ndarray,
    local: np.ndarray,
    moved: tuple[np.ndarray, np.ndarray, np.ndarray],
    turn: complex,
) -> np.ndarray:
    rows, columns = first.shape
    maps = np.zeros((rows + BLOCK, columns + BLOCK, PLANES), np.float32)
    landed = np.zeros((rows + 1, columns + 1), np.complex64)
    number = np.int64(-1)
    for y in range(rows):
        for x in range(columns):
            number += 1 if first[y, x] else 0
            weight = differences[y, x, 0]
            if weight == 0:
                continue
            difference, seen = differences[y, x], local[y, x]
            cell = maps[y, x]
            wave = decoded[first[y, x] % len(decoded)]
            cell[SEEN], cell[FIRST_STRENGTH], cell[SECOND_STRENGTH] = 1, seen[overlap.OWN], seen[overlap.OTHER]
            cell[IN_PHASE], cell[SLIP_X], cell[SLIP_Y] = difference[1], difference[2], difference[3]
            cell[FLOW_COS] = weight * (wave[0] * wave[0] - wave[1] * wave[1])
            cell[FLOW_SIN] = weight * 2 * wave[0] * wave[1]
            cell[FREQUENCY] = weight * (wave[3] * TYPICAL_PERIOD - 1) * 4
            cell[CROSSING], cell[CROWDING] = weight * seen[overlap.TURNED] * 6, weight * seen[overlap.FINER] * 6
            cell[LOCAL_COHERENCE] = weight * (seen[overlap.LOCAL] - 0.7) * 3
            cell[BROAD_COHERENCE] = weight * (seen[overlap.BROAD] - 0.6) * 3
            cell[PINNED] = overlap.PINNED / (overlap.PINNED + 2 * moved[2][number])
            landed[y, x] = complex(moved[0][number], moved[1][number])
    _add_changes(maps, first, decoded, landed, turn)
    return maps


@kernel
def _add_changes(maps: np.ndarray, first: np.ndarray, decoded: np.ndarray, landed: np.ndarray, turn: complex) -> None:
    """How the phase difference and the registration change over each square of four cells."""
    ring = np.empty(4, np.complex64)
    for y in range(first.shape[0] - 1):
        for x in range(first.shape[1] - 1):
            cell, wave = maps[y, x], decoded[first[y, x] % len(decoded)]
            weight = np.float32(1)
            for k in range(4):
                corner = maps[y + k // 2, x + (k + 1) // 2 % 2]
                ring[k] = complex(corner[IN_PHASE], corner[SLIP_X] * wave[0] + corner[SLIP_Y] * wave[1])
                weight = min(weight, corner[FIRST_STRENGTH] * corner[SECOND_STRENGTH])
            if weight == 0:
                continue
            winding = 0
            for k in range(4):
                start, end = ring[k], ring[(k + 1) % 4]
                sine = start.real * end.imag - start.imag * end.real
                winding += int(start.imag <= 0 < end.imag and sine > 0) - int(end.imag <= 0 < start.imag and sine < 0)
            cell[WINDING_X], cell[WINDING_Y] = -3 * weight * winding * wave[1], 3 * weight * winding * wave[0]
            cell[UNSTEADY_ACROSS] = 2 * weight * _apart(ring[0], ring[1])
            cell[UNSTEADY_DOWN] = 2 * weight * _apart(ring[0], ring[3])
            across = landed[y, x + 1] - landed[y, x] - waves.STEP * turn
            down = landed[y + 1, x] - landed[y, x] - waves.STEP * 1j * turn
            cell[STRAIN] = weight * np.sqrt(_power(across) + _power(down))


@kernel
def _power(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag


@kernel
def _apart(one: complex, other: complex) -> float:
    """The sine of half the angle between them."""
    cosine = (one.real * other.real + one.imag * other.imag) / np.sqrt(_power(one) * _power(other) + 1e-12)
    return np.sqrt(max(1 - cosine, 0) / 2)


@kernel
def _add_minutiae(
    maps: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    landed: tuple[np.ndarray, np.ndarray, np.ndarray],
    pairs: np.ndarray,
    fit: np.ndarray,
    similarity: np.ndarray,
) -> None:
    lone_first, lone_second = first[:, 3].copy(), second[:, 3].copy()
    for k in range(len(pairs)):
        i, j = pairs[k]
        lone_first[i] = lone_second[j] = 0
        for plane, value in ((FIT, fit[k]), (LIKENESS, similarity[i, j]), (CONFIDENCE, first[i, 3] * second[j, 3])):
            _splash(maps, plane, first[i, 0], first[i, 1], value * (2 if plane == LIKENESS else 1))
    for i in range(len(first)):
        _splash(maps, FIRST_UNPAIRED, first[i, 0], first[i, 1], lone_first[i])
    for j in range(len(second)):
        _splash(maps, SECOND_UNPAIRED, landed[0][j], landed[1][j], lone_second[j])


@kernel
def _splash(maps: np.ndarray, plane: int, x: float, y: float, value: float) -> None:
    """Share a value among the four cells round a place."""
    x, y = (x + 0.5) / waves.STEP - 0.5, (y + 0.5) / waves.STEP - 0.5
    if 0 <= x < maps.shape[1] - 1 and 0 <= y < maps.shape[0] - 1:
        for row in (int(y), int(y) + 1):
            for column in (int(x), int(x) + 1):
                maps[row, column, plane] += 4 * value * (1 - abs(x - column)) * (1 - abs(y - row))


@kernel
def _cropped(maps: np.ndarray) -> np.ndarray:
    rows, columns = np.nonzero(maps[:, :, SEEN])
    if not len(rows):
        return np.zeros((BLOCK, BLOCK, PLANES), np.float32)
    top, left = rows[0], columns.min()
    height, width = ((rows[-1] - top) // BLOCK + 1) * BLOCK, ((columns.max() - left) // BLOCK + 1) * BLOCK
    return maps[top : top + height, left : left + width].copy()
