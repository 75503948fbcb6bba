"""The papers' multilayer perceptron: sigmoid nodes without biases, trained online by back-propagation."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ridgeline.runtime.kernels import kernel

RATES = (0.1, 0.05, 0.02, 0.01, 0.001)
"""The 1998 paper's schedule: each for a fifth of the epochs."""
EPOCHS = 500


@dataclass(frozen=True)
class Perceptron:
    wiring: tuple[np.ndarray, ...]  # for each layer, (nodes, k) indexes of the nodes below that each one listens to
    weights: tuple[np.ndarray, ...]  # likewise

    @classmethod
    def fit(cls, wiring: Sequence[np.ndarray], inputs: np.ndarray, targets: np.ndarray, seed: int) -> Perceptron:
        """`inputs` is (n, d), and `targets` is (n, outputs) of 0 and 1."""
        rng = np.random.default_rng(seed)
        network = cls(
            tuple(np.ascontiguousarray(layer, np.uint32) for layer in wiring),
            tuple(rng.normal(0, 2 / np.sqrt(layer.shape[1]), layer.shape).astype(np.float32) for layer in wiring),
        )
        inputs, targets = inputs.astype(np.float32), targets.astype(np.float32)
        for rate in np.repeat(RATES, EPOCHS // len(RATES)):
            _epoch(network.wiring, network.weights, inputs, targets, rng.permutation(len(inputs)), np.float32(rate))
        return network

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], name: str) -> Perceptron:
        layers = range(sum(key.startswith(f"{name} wiring") for key in arrays))
        return cls(*(tuple(arrays[f"{name} {part} {i}"] for i in layers) for part in ("wiring", "weights")))

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name} {part} {i}": layer for part, layers in vars(self).items() for i, layer in enumerate(layers)}

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return _forward(self.wiring, self.weights, values.astype(np.float32))[-1]


def fully_connected(*sizes: int) -> list[np.ndarray]:
    return [np.tile(np.arange(below), (nodes, 1)) for below, nodes in itertools.pairwise(sizes)]


@kernel
def _forward(wiring: tuple[np.ndarray, ...], weights: tuple[np.ndarray, ...], values: np.ndarray) -> list[np.ndarray]:
    outputs = [values]
    for layer in range(len(wiring)):
        wires, strengths, below = wiring[layer], weights[layer], outputs[-1]
        sums = np.empty(len(wires), np.float32)
        for node in range(len(wires)):
            total = np.float32(0)
            for k in range(wires.shape[1]):
                total += strengths[node, k] * below[wires[node, k]]
            sums[node] = 1 / (1 + np.exp(-min(max(float(total), -30.0), 30.0)))
        outputs.append(sums)
    return outputs


@kernel
def _epoch(
    wiring: tuple[np.ndarray, ...],
    weights: tuple[np.ndarray, ...],
    inputs: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    rate: np.float32,
) -> None:
    for example in order:
        outputs = _forward(wiring, weights, inputs[example].copy())
        error = targets[example] - outputs[-1]
        for layer in range(len(wiring) - 1, -1, -1):
            wires, strengths, below, own = wiring[layer], weights[layer], outputs[layer], outputs[layer + 1]
            passed_down = np.zeros(len(below), np.float32)
            for node in range(len(wires)):
                blame = error[node] * own[node] * (np.float32(1) - own[node])
                if layer:
                    for k in range(wires.shape[1]):
                        passed_down[wires[node, k]] += blame * strengths[node, k]
                for k in range(wires.shape[1]):
                    strengths[node, k] += rate * blame * below[wires[node, k]]
            error = passed_down
