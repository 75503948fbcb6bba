"""Finding fingertips. Each cell of one votes for its outline, so those that touch or are cut off are found too."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ridgeline.prints.geometry import DPI, cell_centres
from ridgeline.prints.hands import Fingertip
from ridgeline.runtime.networks import Network
from ridgeline.segmentation import survey

NETWORK = "fingertips.onnx"
STEP = 32  # pixels to one of the network's answers

# The network's output channels. All but the first describe the fingertip that the cell belongs to.
ON_TIP, TO_CENTRE, TURN, LOG_SIZE, LEFT_HAND = 0, slice(1, 3), slice(3, 5), slice(5, 7), 7
CHANNELS = 8
UNIT = 160  # pixels: of the way to the centre, and of the half-size

SAME_CENTRE = 115  # pixels within which votes are for one fingertip; the narrowest lie 200 apart
MORE_LOOKS, WORTH_ANOTHER_LOOK = 2, 0.35  # radians
UPRIGHT = 0.7  # as many whole fingertips' say in which way a hand points
LEAST_AREA = 30  # mm²; a whole little fingertip has 170
_CELL_AREA = (STEP * 25.4 / DPI) ** 2


class Sighting(NamedTuple):
    """A likely fingertip, in pixels at 500 dpi."""

    tip: Fingertip
    confidence: float  # from 0.5 to 1
    seen: float  # the share of its outline's area that voted for it
    left_hand: float  # log odds, from its ridges and its surroundings


class FingertipFinder:
    def __init__(self, network: Path) -> None:
        self._network = Network(network)

    def __call__(self, planes: np.ndarray) -> list[Sighting]:
        """The fingertips in an image's survey, those with the most votes first.

        The network is surest of an upright hand, so it looks again at one that is turned.
        """
        found, turn = self._sight(planes), 1 + 0j
        for _ in range(MORE_LOOKS):
            if len(found) < 2 or abs(np.angle((together := _direction(found)) / turn)) < WORTH_ANOTHER_LOOK:
                break
            found = self._sight_turned(planes, turn := together)
        return found

    def _sight_turned(self, planes: np.ndarray, turn: complex) -> list[Sighting]:
        size = complex(planes.shape[2], planes.shape[1])
        corners = np.array((size, size.conjugate())) / turn
        extent = complex(np.abs(corners.real).max(), np.abs(corners.imag).max())
        shift, shape = (extent - size / turn) / 2, (round(extent.imag), round(extent.real))
        upright = survey.moved(np.ascontiguousarray(planes.transpose(1, 2, 0)), 1 / turn, shift, shape)
        return [
            each._replace(
                tip=Fingertip((each.tip.centre - shift * survey.CELL) * turn, each.tip.turn * turn, each.tip.half_size)
            )
            for each in self._sight(upright.transpose(2, 0, 1))
        ]

    def _sight(self, planes: np.ndarray) -> list[Sighting]:
        rows, columns = planes.shape[1:]
        padded = np.pad(planes, ((0, 0), (0, -rows % survey.BLOCK), (0, -columns % survey.BLOCK)))
        maps = self._network(np.ascontiguousarray(padded[None]))[0][
            :, : -(-rows * survey.CELL // STEP), : -(-columns * survey.CELL // STEP)
        ]
        voting = maps[ON_TIP] > 0
        votes, weights = maps[:, voting], 1 / (1 + np.exp(-maps[ON_TIP][voting]))
        centres = cell_centres(voting.shape, STEP)[voting] + UNIT * _complex(votes[TO_CENTRE])
        found, tallies = list[Sighting](), _tallies(centres)
        while tallies.size and tallies.max() * _CELL_AREA >= LEAST_AREA:
            own = (np.abs(centres - centres[tallies.argmax()]) < SAME_CENTRE) & (tallies > 0)
            sighting = _average(centres[own], votes[:, own], weights[own])
            apart = all(each.tip.radius(np.array(sighting.tip.centre)) > 1 for each in found)
            if apart and own.sum() * _CELL_AREA >= LEAST_AREA:
                found.append(sighting)
            tallies[own] = 0
        return _pointing_one_way(found)


def _direction(found: list[Sighting]) -> complex:
    """That of the fingertip which most others point like."""
    turns, weights = np.array([each.tip.turn for each in found]), np.array([each.seen for each in found])
    alike = np.abs(np.angle(turns[:, None] / turns)) < 0.4
    chosen = alike[(alike @ weights + 0.2 * turns.real).argmax()]
    return complex(np.exp(1j * np.angle(turns[chosen] @ weights[chosen])))


def _pointing_one_way(found: list[Sighting]) -> list[Sighting]:
    """A fingertip looks much the same upside down, so any that point against the others, or against up, are turned."""
    together = UPRIGHT + sum(each.tip.turn * each.seen for each in found)
    return [
        each._replace(tip=each.tip._replace(turn=-each.tip.turn)) if (each.tip.turn / together).real < 0 else each
        for each in found
    ]


def _tallies(centres: np.ndarray) -> np.ndarray:
    """For each vote, how many lie near it."""
    some = centres[:: len(centres) // 400 + 1]
    return (np.abs(centres[:, None] - some) < SAME_CENTRE / 2).sum(1) * (len(centres) / max(len(some), 1))


def _average(centres: np.ndarray, votes: np.ndarray, weights: np.ndarray) -> Sighting:
    mean, centre = np.average(votes, 1, weights), complex(np.average(centres, weights=weights))
    half_size, turn = complex(_complex(UNIT * np.exp(mean[LOG_SIZE]))), np.exp(1j * np.angle(_complex(mean[TURN])))
    seen = len(weights) * STEP**2 / (3.4 * half_size.real * half_size.imag)
    return Sighting(Fingertip(centre, complex(turn), half_size), float(weights.mean()), seen, float(mean[LEFT_HAND]))


def _complex(pair: np.ndarray) -> np.ndarray:
    return pair[0] + 1j * pair[1]
