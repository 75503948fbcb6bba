"""Pairing minutiae: the largest set of look-alike pairs that agree on how one print lies on the other."""

import numpy as np

from ridgeline.runtime.kernels import kernel

CANDIDATES = 80  # the most alike pairs, among which a comparison chooses
STRETCH = 0.22  # share of their distance by which two minutiae may move apart or sideways
SLACK = 7.0  # pixels, on top of that
TWIST = 2.4  # larger allows less difference between two pairs' rotations
LEAST_AGREEMENT = 0.3

SCALE_STEP, SCALE_STEPS = 0.04, 14  # Scales are sought in steps of their logarithm, so many each way from 1.
SCALE_SPAN = 25.0  # pixels; two minutiae that are nearer than this say little of the scale
SCALE_TWIST = 0.2  # radians by which the line between two pairs may miss the rotation of either


@kernel
def pair_up(
    similarity: np.ndarray, first: np.ndarray, second: np.ndarray, candidates: int
) -> tuple[np.ndarray, np.ndarray]:
    """Pair two sets of minutiae. Returns (k, 2) indexes, k > 0, and each pair's agreement with the rest, 0 to 1."""
    pairs, likeness = _most_alike(similarity, candidates)
    agreement, nearness = _agreement(pairs, first, second)
    count = len(pairs)
    support = likeness.copy()
    for _ in range(4):
        gathered = np.empty(count, np.float32)
        for p in range(count):
            total = np.float32(1e-4)
            for q in range(count):
                total += agreement[p, q] * support[q]
            gathered[p] = total * likeness[p]
        support = gathered / gathered.max()

    # Skin stretches, so a pair answers to the accepted pairs near it more than to distant ones.
    agreed, weighed = np.full(count, 0.5e-3, np.float32), np.full(count, 1e-3, np.float32)
    free = np.ones(count, np.float32)
    chosen, kept = np.empty(count, np.int64), 0
    while True:
        best, best_merit = -1, np.float32(0)
        for p in range(count):
            merit = free[p] * (support[p] + np.float32(1e-6)) * (agreed[p] / weighed[p] - np.float32(LEAST_AGREEMENT))
            if merit > best_merit:
                best, best_merit = p, merit
        if best < 0:
            return pairs[chosen[:kept]], (agreed / weighed)[chosen[:kept]]
        chosen[kept] = best
        kept += 1
        for p in range(count):
            agreed[p] += nearness[best, p] * agreement[best, p]
            weighed[p] += nearness[best, p]
            if pairs[p, 0] == pairs[best, 0] or pairs[p, 1] == pairs[best, 1]:
                free[p] = 0


@kernel
def likely_scale(similarity: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """How many times larger the second print is, and the weight of the votes for that.

    Every two look-alike pairs that agree on a rotation vote for the ratio of the distances between them.
    """
    pairs, likeness = _most_alike(similarity, CANDIDATES)
    source, target = first[pairs[:, 0]], second[pairs[:, 1]]
    cos, sin = np.cos(target[:, 2] - source[:, 2]), np.sin(target[:, 2] - source[:, 2])
    x1, y1, x2, y2 = source[:, 0].copy(), source[:, 1].copy(), target[:, 0].copy(), target[:, 1].copy()
    votes, moments = np.zeros(2 * SCALE_STEPS + 1), np.zeros(2 * SCALE_STEPS + 1)
    ratios = np.empty(len(pairs), np.float32)  # squared; 0 for no vote
    for p in range(len(pairs)):
        for q in range(p):
            dx1, dy1, dx2, dy2 = x1[q] - x1[p], y1[q] - y1[p], x2[q] - x2[p], y2[q] - y2[p]
            turn_x, turn_y = cos[p] + cos[q], sin[p] + sin[q]
            turned_x, turned_y = turn_x * dx1 - turn_y * dy1, turn_y * dx1 + turn_x * dy1
            one, other = dx1 * dx1 + dy1 * dy1, dx2 * dx2 + dy2 * dy2
            same_turn = cos[p] * cos[q] + sin[p] * sin[q] > np.float32(np.cos(2 * SCALE_TWIST))
            in_line = abs(turned_x * dy2 - turned_y * dx2) < np.float32(SCALE_TWIST) * (turned_x * dx2 + turned_y * dy2)
            ratios[q] = other / one if same_turn & in_line & (min(one, other) > SCALE_SPAN**2) else 0
        for q in range(p):
            if ratios[q]:
                logarithm = np.log(ratios[q]) / 2
                step = round(logarithm / SCALE_STEP) + SCALE_STEPS
                if 0 <= step < len(votes):
                    votes[step] += likeness[p] * likeness[q]
                    moments[step] += likeness[p] * likeness[q] * logarithm
    best = np.argmax(votes[:-2] + votes[1:-1] + votes[2:])
    weight = votes[best : best + 3].sum()
    return np.exp(moments[best : best + 3].sum() / (weight + 1e-9)), weight


@kernel
def _most_alike(similarity: np.ndarray, wanted: int) -> tuple[np.ndarray, np.ndarray]:
    """So many pairs, cut by a histogram, which is cheaper than a sort."""
    bins = np.minimum(np.maximum(similarity * np.float32(255), np.float32(0)), np.float32(255)).astype(np.uint8)
    counts = np.zeros(256, np.int32)
    for each in bins.ravel():
        counts[each] += 1
    cut, above = 255, 0
    while cut > 0 and above + counts[cut] < wanted:
        above += counts[cut]
        cut -= 1
    room = wanted - above
    pairs, likeness, count = np.empty((wanted, 2), np.int64), np.empty(wanted, np.float32), 0
    for i in range(bins.shape[0]):
        for j in range(bins.shape[1]):
            if bins[i, j] > cut or (bins[i, j] == cut and room > 0):
                room -= bins[i, j] == cut
                pairs[count, 0], pairs[count, 1], likeness[count] = i, j, max(similarity[i, j] - 0.05, 0.01)
                count += 1
    return pairs[:count], likeness[:count]


@kernel
def _agreement(pairs: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every two pairs: how well one rotation and shift explains both, and a weight that falls with distance."""
    count, one, zero = len(pairs), np.float32(1), np.float32(0)
    i, j = pairs[:, 0].astype(np.int32), pairs[:, 1].astype(np.int32)
    x1, y1, x2, y2 = first[i, 0], first[i, 1], second[j, 0], second[j, 1]
    cos, sin = np.cos(second[j, 2] - first[i, 2]), np.sin(second[j, 2] - first[i, 2])
    agreement, nearness = np.empty((count, count), np.float32), np.empty((count, count), np.float32)
    for p in range(count):
        for q in range(count):
            mean_cos, mean_sin = cos[p] + cos[q], sin[p] + sin[q]
            length = mean_cos * mean_cos + mean_sin * mean_sin + np.float32(1e-6)  # 4 if the rotations are equal
            unit = one / np.sqrt(length)
            dx, dy = x1[q] - x1[p], y1[q] - y1[p]
            miss_x = (mean_cos * dx - mean_sin * dy) * unit - (x2[q] - x2[p])
            miss_y = (mean_sin * dx + mean_cos * dy) * unit - (y2[q] - y2[p])
            inverse = one / (np.float32(SLACK) + np.float32(STRETCH) * np.sqrt(dx * dx + dy * dy))
            placed = max(one - (miss_x * miss_x + miss_y * miss_y) * inverse * inverse, zero)
            turned = max(one - (np.float32(4) - length) * np.float32(TWIST), zero)
            distinct = (i[p] != i[q]) & (j[p] != j[q])
            agreement[p, q] = placed * turned if distinct else zero
            nearness[p, q] = inverse * inverse * np.float32(SLACK**2) if distinct else zero
    return agreement, nearness
