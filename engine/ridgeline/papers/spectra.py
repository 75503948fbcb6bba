"""The classifiers of Sarbadhikari, Basak, Pal and Kundu (1998), on power spectra of bands through the core."""

from collections.abc import Sequence
from functools import cached_property
from types import MappingProxyType

import cv2
import numpy as np

from ridgeline.papers.centred import SIDE, Arrays, CentredClassifier, Settings
from ridgeline.papers.perceptron import Perceptron, fully_connected
from ridgeline.prints.geometry import cell_centres, sample
from ridgeline.runtime import fourier
from ridgeline_schemas.patterns import Pattern

BAND_WIDTH = 32


def band_spectra(square: np.ndarray, directions: int, values: int) -> np.ndarray:
    """(directions, values): log power along each band, averaged over its lines and then over runs of frequencies."""
    band = cell_centres((BAND_WIDTH, SIDE), 1) - complex(SIDE - 1, BAND_WIDTH - 1) / 2
    at = band * np.exp(1j * np.pi * np.arange(directions) / directions)[:, None, None] + (SIDE - 1) / 2 * (1 + 1j)
    grey = (square - square.mean()) / (square.std() + 1e-6)
    lines = sample(grey.astype(np.float32), at.reshape(-1, SIDE), interpolation=cv2.INTER_LINEAR)
    half = fourier.power_spectra(lines - lines.mean(1, keepdims=True)).reshape(directions, BAND_WIDTH, -1).mean(1)
    whole = np.c_[half, half[:, -2:0:-1]]  # The paper keeps all 256 frequencies, though half mirror the rest.
    return np.log1p(whole.reshape(directions, values, -1).mean(2) / SIDE)


def local_wiring(directions: int, values: int) -> list[np.ndarray]:
    """Two hidden layers, each half as high and wide as the one below. A node sees 2 rows by 1/8 of the columns."""
    layers, rows, columns = [], directions, values
    for _ in range(2):
        grid, width = np.arange(rows * columns).reshape(rows, columns), columns // 8
        starts = np.clip(2 * np.arange(columns // 2) + 1 - width // 2, 0, columns - width)
        layers.append(
            np.array(
                [grid[row : row + 2, start : start + width].ravel() for row in range(0, rows, 2) for start in starts]
            )
        )
        rows, columns = rows // 2, columns // 2
    return layers + fully_connected(rows * columns, len(_SpectraClassifier.classes))


class _SpectraClassifier(CentredClassifier):
    classes = (Pattern.LEFT_LOOP, Pattern.RIGHT_LOOP, Pattern.TWIN_LOOP, Pattern.ARCH, Pattern.WHORL)
    aliases = MappingProxyType({Pattern.TENTED_ARCH: Pattern.ARCH})

    @staticmethod
    def _examples(squares: Sequence[np.ndarray], settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        """The spectra less their mean, which nodes without a bias could not remove; and that mean."""
        spectra = np.stack([band_spectra(each, settings.directions, settings.values) for each in squares])
        return (spectra - spectra.mean(0)).reshape(len(squares), -1), spectra.mean(0)

    def _inputs(self, square: np.ndarray) -> np.ndarray:
        return (band_spectra(square, *self.arrays["mean"].shape) - self.arrays["mean"]).ravel()


class SpectraNetwork(_SpectraClassifier):
    GAIN = 4  # brings the inputs that vary to about unit spread

    @classmethod
    def _fit(cls, squares: Sequence[np.ndarray], labels: np.ndarray, settings: Settings) -> Arrays:
        inputs, mean = cls._examples(squares, settings)
        network = Perceptron.fit(
            local_wiring(*mean.shape), cls.GAIN * inputs, np.eye(len(cls.classes))[labels], settings.seed
        )
        return {"mean": mean} | network.arrays("network")

    @cached_property
    def _network(self) -> Perceptron:
        return Perceptron.from_arrays(self.arrays, "network")

    def _outputs(self, square: np.ndarray) -> np.ndarray:
        return self._network(self.GAIN * self._inputs(square))


class SpectraNeighbours(_SpectraClassifier):
    @classmethod
    def _fit(cls, squares: Sequence[np.ndarray], labels: np.ndarray, settings: Settings) -> Arrays:
        inputs, mean = cls._examples(squares, settings)
        return {"mean": mean, "examples": inputs, "labels": labels, "neighbours": np.array(settings.neighbours)}

    def _outputs(self, square: np.ndarray) -> np.ndarray:
        distances = np.linalg.norm(self.arrays["examples"] - self._inputs(square), axis=1)
        nearest = self.arrays["labels"][np.argsort(distances)[: int(self.arrays["neighbours"])]]
        return np.bincount(
            nearest, 1 + 1e-3 / 2.0 ** np.arange(len(nearest)), len(self.classes)
        )  # The nearer wins a tie.
