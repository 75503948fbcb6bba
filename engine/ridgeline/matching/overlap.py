"""The overlap check: once two prints are registered, do their ridges run together everywhere that both can be seen?

Two impressions of one finger differ in phase only smoothly, by what the registration missed. Between strangers the
difference winds round every minutia that only one of them has. So the check measures how coherent the difference is.
"""

from typing import NamedTuple

import numpy as np

from ridgeline.extraction.waves import STEP, STRENGTH_SHIFT, STRENGTHS
from ridgeline.runtime.kernels import kernel

MEASURES = 16  # Each is a sum over the overlap. A fitted score takes them in this order.
(
    WEIGHT,  # the area in cells, each weighted by how clear both prints are there
    CELLS,  # the plain area
    IN_PHASE,  # the cosine of the phase difference
    PINNED_WEIGHT,  # WEIGHT, within PINNED of a pair
    PINNED_IN_PHASE,  # IN_PHASE there
    CROSSING,  # the sine of the angle between the two flows
    CROSSED,  # the area in which that is large
    CROWDING,  # the relative difference in frequency
    NET_CROWDING,  # the same, where finer and wider cancel out
    LOCAL_COHERENCE,  # how steady the phase difference is over 3 x 3 cells
    LOCALLY_INCOHERENT,  # the area in which that is low
    LOCALLY_COHERENT,  # and high
    BROAD_COHERENCE,  # the same three, over 7 x 7 cells
    BROADLY_INCOHERENT,
    BROADLY_COHERENT,
    SQUARED_WEIGHT,  # WEIGHT, with the clearest cells counting most
) = range(MEASURES)
# These need the ridges themselves, and say nothing if a print has only a flow.
OF_RIDGES = [IN_PHASE, PINNED_IN_PHASE, *range(CROWDING, SQUARED_WEIGHT)]
PINNED = 45.0  # Within this many pixels of a pair, the registration should be exact to a fraction of a ridge.
_LOW_BITS = (1 << STRENGTH_SHIFT) - 1
_TURN = np.exp(2j * np.pi * np.arange(64) / 64).astype(np.complex64)

# What is known of each cell: the two prints' strengths, how far the other's ridges are turned and how much finer they
# are, and the coherence round it.
OWN, OTHER, TURNED, FINER, LOCAL, BROAD = range(6)


class Cells(NamedTuple):
    """Two wave maps, compared. Maps are of the first print's cells, unless they say otherwise."""

    sums: np.ndarray  # the MEASURES
    covered: np.ndarray  # for each cell of the second print, the strength of the first's ridges on it
    # Weight, then the phase difference as its cosine and its sine times the normal, which does not depend on the
    # normal's arbitrary sign.
    differences: np.ndarray
    local: np.ndarray  # OWN to BROAD


@kernel
def ridge_cells(waves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The x and y, in pixels, of the cells that hold ridges."""
    rows, columns = np.nonzero(waves)
    return (columns * STEP + (STEP - 1) / 2).astype(np.float32), (rows * STEP + (STEP - 1) / 2).astype(np.float32)


@kernel
def compare_waves(
    first: np.ndarray,
    second: np.ndarray,
    moved: tuple[np.ndarray, np.ndarray, np.ndarray],
    turn: complex,
    decoded: np.ndarray,
) -> Cells:
    """Compare two wave maps, cell by cell. `moved` is registration.move() of the first's ridge cells."""
    one = np.float32(1)
    cos, sin = np.float32(turn.real), np.float32(turn.imag)
    rows, columns = first.shape
    differences = np.zeros((rows + 6, columns + 6, 4), np.float32)
    seen = np.zeros((rows, columns, BROAD + 1), np.float32)
    covered = np.zeros(second.shape, np.float32)
    sums = np.zeros(MEASURES, np.float32)
    n = -1
    for row in range(rows):
        for column in range(columns):
            own = first[row, column]
            if not own:
                continue
            n += 1
            x, y = (moved[0][n] + np.float32(0.5)) / STEP - 0.5, (moved[1][n] + np.float32(0.5)) / STEP - 0.5
            if not (0 <= x < second.shape[1] - 1 and 0 <= y < second.shape[0] - 1):
                continue
            left, top = np.uint64(x), np.uint64(y)
            right, down = np.float32(x - left), np.float32(y - top)
            own_x, own_y, own_phase, own_frequency = _wave(decoded, own)
            normal_x, normal_y = cos * own_x - sin * own_y, sin * own_x + cos * own_y
            weight = crossing = turned = crowding = np.float32(0)
            difference = np.complex64(0)
            for corner in range(4):
                j, i = np.uint64(corner >> 1), np.uint64(corner & 1)
                other = second[top + j, left + i]
                share = (down if j else one - down) * (right if i else one - right) * _strength(other)
                other_x, other_y, phase, frequency = _wave(decoded, other)
                phase += (
                    frequency
                    * np.float32(STEP)
                    * (other_x * (right - np.float32(i)) + other_y * (down - np.float32(j)))
                )
                along = normal_x * other_x + normal_y * other_y
                turns = (phase if along > 0 else -phase) - own_phase
                difference += share * _TURN[np.int32(turns * np.float32(64) + np.float32(1024.5)) & 63]
                weight += share
                crossing += share * (one - along * along)
                turned += share * along * (normal_x * other_y - normal_y * other_x)
                crowding += share * (frequency - own_frequency)
            if weight == 0:
                continue
            strength = _strength(own)
            covered[int(y + 0.5), int(x + 0.5)] = strength
            crossing, crowding = crossing / weight, crowding / (weight * own_frequency)
            known = seen[row, column]
            known[OWN], known[OTHER], known[TURNED], known[FINER] = strength, weight, turned / weight, crowding
            weight, real, imaginary = weight * strength, difference.real * strength, difference.imag * strength
            cell = differences[row + 3, column + 3]
            cell[0], cell[1], cell[2], cell[3] = weight, real, imaginary * own_x, imaginary * own_y
            pinned = moved[2][n] < PINNED
            sums[WEIGHT] += weight
            sums[CELLS] += one
            sums[IN_PHASE] += real
            sums[PINNED_WEIGHT] += weight * pinned
            sums[PINNED_IN_PHASE] += real * pinned
            sums[CROSSING] += weight * min(np.sqrt(abs(crossing)), np.float32(0.5))
            sums[CROSSED] += weight * (crossing > 0.12)
            sums[CROWDING] += weight * abs(crowding)
            sums[NET_CROWDING] += weight * crowding
    near = _box(differences, 1)
    wide = _box(near, 2)
    for row in range(3, rows + 3):
        for column in range(3, columns + 3):
            weight = differences[row, column, 0]
            if weight > 0:
                local, broad = _coherence(near[row, column]), _coherence(wide[row, column])
                seen[row - 3, column - 3, LOCAL], seen[row - 3, column - 3, BROAD] = local, broad
                sums[LOCAL_COHERENCE] += weight * local
                sums[LOCALLY_INCOHERENT] += weight * weight * (local < 0.6)
                sums[LOCALLY_COHERENT] += weight * (local > 0.88)
                sums[BROAD_COHERENCE] += weight * broad
                sums[BROADLY_INCOHERENT] += weight * weight * (broad < 0.45)
                sums[BROADLY_COHERENT] += weight * (broad > 0.78)
                sums[SQUARED_WEIGHT] += weight * weight
    polarity = np.sign(sums[PINNED_IN_PHASE])  # One print may be a negative image.
    sums[IN_PHASE], sums[PINNED_IN_PHASE], sums[NET_CROWDING] = (
        sums[IN_PHASE] * polarity,
        sums[PINNED_IN_PHASE] * polarity,
        abs(sums[NET_CROWDING]),
    )
    if polarity < 0:
        differences[:, :, 1:] *= -1
    return Cells(sums, covered, differences[3:-3, 3:-3], seen)


@kernel
def _wave(decoded: np.ndarray, cell: np.uint16) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    row = np.uint64(cell & _LOW_BITS)
    return decoded[row, 0], decoded[row, 1], decoded[row, 2], decoded[row, 3]


@kernel
def _strength(cell: np.uint16) -> np.float32:
    return np.float32(cell >> STRENGTH_SHIFT) * np.float32(1 / (STRENGTHS - 1))


@kernel
def _coherence(summed: np.ndarray) -> np.float32:
    return np.sqrt(summed[1] * summed[1] + summed[2] * summed[2] + summed[3] * summed[3]) / (
        summed[0] + np.float32(0.2)
    )


@kernel
def _box(values: np.ndarray, gap: int) -> np.ndarray:
    """Sums over 3x3 cells that lie `gap` apart. The rim of `values` is zero, so rows may run into each other."""
    flat = values.ravel()
    for stride in (4 * gap, 4 * gap * values.shape[1]):
        summed = np.zeros_like(flat)
        before, here, after, out = flat[: -2 * stride], flat[stride:], flat[2 * stride :], summed[stride:]
        for i in range(len(before)):
            out[i] = before[i] + here[i] + after[i]
        flat = summed
    return flat.reshape(values.shape)
