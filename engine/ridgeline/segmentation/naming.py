"""Naming fingertips: which finger each is, from how they lie beside each other.

Every way to read them is weighed: as a right hand, a left hand or two thumbs, with any fingers missing, and with some
of them being no fingertips of this hand. A finger gets a name only if nearly all of the weight agrees on it.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ridgeline.prints.hands import SHAPES, Fingertip, SlapHints
from ridgeline.segmentation.fingertips import Sighting

MOST_FINGERS, MOST_STRAYS = 4, 2
SURE = 0.9  # the share of the weight that a name needs

# Chances, before the image is looked at.
WRONG_LABEL = 0.001  # that a slap is of another kind than it is said to be
ONE_MISSING, ANOTHER_MISSING = 0.015, 0.15
STRAY_AT_EDGE, STRAY_INSIDE = 0.2, 0.004  # that a sighting is none of the hand's, if it is cut off and if it is whole
# Evidence, in nats.
OWN_BOX, DECLARED_MISSING = 2.0, 4.0  # for lying in the record's box of that finger, and against a missing one
HAND_WEIGHT, MOST_FOR_HAND = 0.6, 3.0  # of what the network says of one fingertip's hand

TAILS = 8  # degrees of freedom: real hands stray further from the usual shape than a normal distribution allows
_NOISE = (14, 20, 0.07, 0.05)  # of a sighting's x, y, rotation and log of its half-width
_SHIFT, _TURN = 400, 0.15  # how freely a whole hand lies, in pixels and radians
_ANYWHERE = -math.log(2 * math.pi * _SHIFT**2 * 1.2 * 0.6)  # the log density of a stray


class _Namings(NamedTuple):
    """All the ways to name so many fingertips from left to right, each with the distribution of how they would lie."""

    fingers: np.ndarray  # (ways, tips)
    slaps: np.ndarray
    means: np.ndarray  # (ways, 4 * tips)
    whiteners: np.ndarray
    log_scales: np.ndarray


def name_fingertips(
    sightings: Sequence[Sighting], shape: tuple[int, ...], stated: int, hints: SlapHints
) -> list[Fingertip]:
    """Those that belong to the hand, from left to right, with finger 0 where the name is in doubt.

    `shape` is the image's, and `stated` its position. The sightings and the hints' boxes are in pixels at 500 dpi.
    """
    strays = np.array([math.log(_stray_chance(each, shape)) + _ANYWHERE for each in sightings])
    names, weights = [], []  # for each reading: every sighting's finger, or -1 for a stray
    for count in range(max(len(sightings) - MOST_STRAYS, 1), min(len(sightings), MOST_FINGERS) + 1):
        ways = _namings(count)
        priors = _priors(ways, stated, hints.missing)
        for chosen in combinations(range(len(sightings)), count):
            order, measures = _measure(sightings, chosen)
            names.append(np.full((len(priors), len(sightings)), -1))
            names[-1][:, order] = ways.fingers
            evidence = sum(_evidence(sightings[i], hints)[ways.fingers[:, n]] for n, i in enumerate(order))
            weights.append(priors + _log_densities(ways, measures) + evidence + np.delete(strays, chosen).sum())
    readings, shares = np.concatenate(names), np.exp((logs := np.concatenate(weights)) - logs.max())
    kept = np.flatnonzero((best := readings[shares.argmax()]) >= 0).tolist()
    sure = shares @ (readings == best) >= SURE * shares.sum()
    return [sightings[i].tip._replace(finger=int(best[i] * sure[i])) for i in _measure(sightings, kept)[0]]


def _stray_chance(sighting: Sighting, shape: tuple[int, ...]) -> float:
    whole = sighting.tip.share_within(shape) > 0.75
    return min((STRAY_INSIDE if whole else STRAY_AT_EDGE) / max(sighting.seen * sighting.confidence, 0.1) ** 3, 1)


def _measure(sightings: Sequence[Sighting], chosen: Sequence[int]) -> tuple[list[int], np.ndarray]:
    """The chosen from left to right once they are turned upright together, and their rows as in a HandShape."""
    centres, turns, sizes, _ = map(np.array, zip(*(sightings[i].tip for i in chosen), strict=True))
    upright = np.exp(-1j * np.angle(turns.sum()))
    centres = (centres - centres.mean()) * upright
    rows = np.c_[centres.real, centres.imag, np.angle(turns * upright), np.log(sizes.real)]
    order = np.argsort(centres.real)
    return np.take(chosen, order).tolist(), rows[order].ravel()


@cache
def _namings(count: int) -> _Namings:
    ways = []
    for slap, hand in SHAPES.items():
        for present in map(list, combinations(range(len(hand.fingers)), count)):
            mean = hand.mean[present] - np.r_[hand.mean[present, :2].mean(0), 0, 0]
            turn = _TURN * np.c_[-mean[:, 1], mean[:, 0], np.ones(count), np.zeros(count)]
            shifts = _SHIFT * np.tile(np.eye(2, 4), count)
            variations = np.vstack((hand.variations[:, present].reshape(-1, 4 * count), turn.ravel(), shifts))
            root = np.linalg.cholesky(variations.T @ variations + np.diag(np.tile(_NOISE, count) ** 2))
            scale = math.lgamma(TAILS / 2 + 2 * count) - math.lgamma(TAILS / 2) - 2 * count * math.log(TAILS * math.pi)
            fingers = np.take(hand.fingers, present)
            ways.append((fingers, slap, mean.ravel(), np.linalg.inv(root), scale - np.log(root.diagonal()).sum()))
    return _Namings(*map(np.array, zip(*ways, strict=True)))


def _log_densities(ways: _Namings, measures: np.ndarray) -> np.ndarray:
    """By Student's t distribution."""
    distances = (np.einsum("wij,wj->wi", ways.whiteners, measures - ways.means) ** 2).sum(1)
    return ways.log_scales - (TAILS + len(measures)) / 2 * np.log1p(distances / TAILS)


def _priors(ways: _Namings, stated: int, declared: Sequence[int]) -> np.ndarray:
    priors = []
    for fingers, slap in zip(ways.fingers.tolist(), ways.slaps.tolist(), strict=True):
        missing = len(set(SHAPES[slap].fingers).difference(fingers, declared))
        chance = ONE_MISSING * ANOTHER_MISSING ** (missing - 1) if missing else 1
        chance *= WRONG_LABEL if stated in SHAPES and slap != stated else 1
        priors.append(math.log(chance) - DECLARED_MISSING * len(set(fingers).intersection(declared)))
    return np.array(priors)


def _evidence(sighting: Sighting, hints: SlapHints) -> np.ndarray:
    """What speaks for a fingertip being each finger, apart from where it lies in the hand."""
    evidence, centre = np.zeros(11), sighting.tip.centre
    evidence[6:] = HAND_WEIGHT * min(max(sighting.left_hand, -MOST_FOR_HAND), MOST_FOR_HAND)
    evidence -= evidence[6] / 2
    for finger, (left, top, width, height) in hints.boxes:
        if 0 < finger < len(evidence) and 0 <= centre.real - left <= width and 0 <= centre.imag - top <= height:
            evidence[finger] += OWN_BOX
    return evidence
