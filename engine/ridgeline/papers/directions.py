"""The classifiers of Ooi, Cheng, Abdul Salam and Sumari (2004), on the ridge direction in each of 256 blocks."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from types import MappingProxyType

import cv2
import numpy as np

from ridgeline.papers.centred import Arrays, CentredClassifier, Settings
from ridgeline.papers.perceptron import Perceptron, fully_connected
from ridgeline.prints.geometry import blur, shrink
from ridgeline_schemas.patterns import Pattern

BLOCK = 16
NUMBERS = np.array((2, 3, 4, 1, 5, 6))
"""The paper's numbers for ridges at 0, 30, 60, 90, 120 and 150 degrees, anticlockwise."""
SET_PEAKS = (15, 38, 60, 80, 105)  # of the counts "very few", "few", "average", "much" and "very much"
LEAST_FIRING = 0.1
MAIN = 4  # The classes before "others".
PAIRS = tuple(itertools.combinations(range(MAIN), 2))


def read_directions(square: np.ndarray) -> np.ndarray:
    """The direction reader: a number from 1 to 6 for each block, row by row."""
    smooth = blur(square, 1)
    across, down = (cv2.Sobel(smooth, cv2.CV_32F, *axes) for axes in ((1, 0), (0, 1)))
    doubled = np.arctan2(shrink(2 * across * down, BLOCK), shrink(down**2 - across**2, BLOCK))
    return NUMBERS[np.rint(doubled * 3 / np.pi).astype(int).ravel() % 6]


def direction_counts(directions: np.ndarray) -> np.ndarray:
    return np.bincount(directions, minlength=7)[1:]


def memberships(counts: np.ndarray, peaks: Sequence[float] = SET_PEAKS) -> np.ndarray:
    """(..., sets): overlapping triangles, the outermost open-ended."""
    return np.stack([np.interp(counts, peaks, own) for own in np.eye(len(peaks))], -1)


def _inputs(directions: np.ndarray) -> np.ndarray:
    return (directions - 3.5) / 2.5


class _DirectionClassifier(CentredClassifier):
    classes = (Pattern.WHORL, Pattern.RIGHT_LOOP, Pattern.LEFT_LOOP, Pattern.ARCH, Pattern.OTHER)
    aliases = MappingProxyType(dict.fromkeys((Pattern.TENTED_ARCH, Pattern.TWIN_LOOP), Pattern.OTHER))


class DirectionNetwork(_DirectionClassifier):
    """256-10-5."""

    @classmethod
    def _fit(cls, squares: Sequence[np.ndarray], labels: np.ndarray, settings: Settings) -> Arrays:
        inputs = _inputs(np.stack([read_directions(each) for each in squares]))
        return Perceptron.fit(fully_connected(256, 10, 5), inputs, np.eye(5)[labels], settings.seed).arrays("network")

    @cached_property
    def _network(self) -> Perceptron:
        return Perceptron.from_arrays(self.arrays, "network")

    def _outputs(self, square: np.ndarray) -> np.ndarray:
        return self._network(_inputs(read_directions(square)))


class DirectionFuzzy(_DirectionClassifier):
    """One rule a class: "direction 1 is few or average, and direction 2 is much, and ...".

    The paper reads its rules off a graph of its prints' counts and lists only one, so they are read off the training
    prints here. A print that fires no rule is "others".
    """

    @classmethod
    def _fit(cls, squares: Sequence[np.ndarray], labels: np.ndarray, settings: Settings) -> Arrays:
        counts = np.stack([direction_counts(read_directions(each)) for each in squares])
        return {"rules": _rules(memberships(counts), labels)}

    def _outputs(self, square: np.ndarray) -> np.ndarray:
        firing = _firing(self.arrays["rules"], memberships(direction_counts(read_directions(square))))
        return np.r_[firing, LEAST_FIRING]


class DirectionNeuroFuzzy(_DirectionClassifier):
    """Rules over two sets, low and high, name the two likeliest classes; that pair's 256-5-2 network decides."""

    @classmethod
    def _fit(cls, squares: Sequence[np.ndarray], labels: np.ndarray, settings: Settings) -> Arrays:
        directions = np.stack([read_directions(each) for each in squares])
        counts = np.stack([direction_counts(each) for each in directions])
        arrays = {"peaks": np.quantile(counts, (0.15, 0.85), axis=0).T + np.array((0, 1))}
        arrays["rules"] = _rules(np.stack([_low_and_high(each, arrays["peaks"]) for each in counts]), labels)
        for pair in PAIRS:  # Shown the other classes too, a network learns to answer "neither".
            network = Perceptron.fit(
                fully_connected(256, 5, 2), _inputs(directions), labels[:, None] == pair, settings.seed
            )
            arrays |= network.arrays(str(pair))
        return arrays

    @cached_property
    def _networks(self) -> dict[tuple[int, ...], Perceptron]:
        return {pair: Perceptron.from_arrays(self.arrays, str(pair)) for pair in PAIRS}

    def _outputs(self, square: np.ndarray) -> np.ndarray:
        directions = read_directions(square)
        firing = _firing(self.arrays["rules"], _low_and_high(direction_counts(directions), self.arrays["peaks"]))
        pair = sorted(np.argsort(-firing)[:2].tolist())
        outputs = np.zeros(len(self.classes))
        outputs[pair] = self._networks[tuple(pair)](_inputs(directions))
        outputs[MAIN] = max(0.5 - outputs.max(), 0)
        return outputs


def _low_and_high(counts: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    return np.stack([memberships(count, own) for count, own in zip(counts, peaks, strict=True)])


def _rules(belonging: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From (prints, directions, sets) to (classes, directions, sets): how far each set is typical of each class."""
    typical = np.stack([belonging[labels == label].mean(0) for label in range(MAIN)])
    return typical / typical.max(2, keepdims=True)


def _firing(rules: np.ndarray, belonging: np.ndarray) -> np.ndarray:
    """Sum for "or", minimum for "and"."""
    return (rules * belonging).sum(2).min(1)
