"""The default classifier: a small network over the ridge flow."""

from pathlib import Path

import numpy as np

from ridgeline.extraction.field import CELL
from ridgeline.extraction.reader import Reading
from ridgeline.prints.geometry import as_complex, as_planes, cell_centres, sample, shrink
from ridgeline.runtime.networks import Network

ACROSS = 56
STEP = 8
GRID = cell_centres((ACROSS, ACROSS), STEP) - (ACROSS * STEP - 1) / 2 * (1 + 1j)


def centred_flow(flow: np.ndarray) -> np.ndarray:
    """A field's flow on GRID, about the middle of the print."""
    coarse = as_complex(shrink(as_planes(flow), 2))
    weights = np.abs(coarse) + 1e-9
    middle = complex((cell_centres(coarse.shape, 2 * CELL) * weights).sum() / weights.sum())
    return sample(coarse, GRID + middle, 2 * CELL)


def flow_planes(flow: np.ndarray) -> np.ndarray:
    return np.stack([flow.real, flow.imag], -3).astype(np.float32)


class FlowClassifier:
    def __init__(self, network: Path) -> None:
        self._network = Network(network)

    def __call__(self, reading: Reading) -> np.ndarray:
        return self._network(flow_planes(centred_flow(reading.field.flow))[None])[0]
