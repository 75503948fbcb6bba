"""The overlap check: once two prints are registered, do their ridges run together everywhere that both can be seen?

Two impressions of one finger differ in phase only smoothly, by what the registration missed. Between strangers the
difference winds round every minutia that only one of them has. So the check measures how coherent the difference is.
"""

import numpy as np

from ridgeline.extraction.waves import STEP, STRENGTH_SHIFT, STRENGTHS
from ridgeline.kernels import kernel

MEASURES = 16
PINNED = 45.0  # Within this many pixels of a pair, the registration should be exact to a fraction of a ridge.
_LOW_BITS = (1 << STRENGTH_SHIFT) - 1
_TURN = np.exp(2j * np.pi * np.arange(64) / 64).astype(np.complex64)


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
) -> tuple[np.ndarray, np.ndarray]:
    """`moved` is registration.move() of the first's ridge cells.

    Returns MEASURES sums over the overlap, the first being its weighted area in cells, and for each cell of the second
    print the strength of the first's ridges on it.
    """
    one = np.float32(1)
    cos, sin = np.float32(turn.real), np.float32(turn.imag)
    rows, columns = first.shape
    # Weight, then the phase difference as its cosine and its sine times the normal, which does not depend on the
    # normal's arbitrary sign.
    differences = np.zeros((rows + 6, columns + 6, 4), np.float32)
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
            weight = crossing = crowding = np.float32(0)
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
                crowding += share * (frequency - own_frequency)
            if weight == 0:
                continue
            strength = _strength(own)
            covered[int(y + 0.5), int(x + 0.5)] = strength
            crossing, crowding = crossing / weight, crowding / (weight * own_frequency)
            weight, real, imaginary = weight * strength, difference.real * strength, difference.imag * strength
            cell = differences[row + 3, column + 3]
            cell[0], cell[1], cell[2], cell[3] = weight, real, imaginary * own_x, imaginary * own_y
            pinned = moved[2][n] < PINNED
            sums[0] += weight
            sums[1] += one
            sums[2] += real
            sums[3] += weight * pinned
            sums[4] += real * pinned
            sums[5] += weight * min(np.sqrt(abs(crossing)), np.float32(0.5))
            sums[6] += weight * (crossing > 0.12)
            sums[7] += weight * abs(crowding)
            sums[8] += weight * crowding
    near = _box(differences, 1)
    wide = _box(near, 2)
    for row in range(3, rows + 3):
        for column in range(3, columns + 3):
            weight = differences[row, column, 0]
            if weight > 0:
                local, broad = _coherence(near[row, column]), _coherence(wide[row, column])
                sums[9] += weight * local
                sums[10] += weight * weight * (local < 0.6)
                sums[11] += weight * (local > 0.88)
                sums[12] += weight * broad
                sums[13] += weight * weight * (broad < 0.45)
                sums[14] += weight * (broad > 0.78)
                sums[15] += weight * weight
    polarity = np.sign(sums[4])  # One print may be a negative image.
    sums[2], sums[4], sums[8] = sums[2] * polarity, sums[4] * polarity, abs(sums[8])
    return sums, covered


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
