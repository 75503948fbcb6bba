"""Fitting the network that tells skin from a patterned background."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ridgeline.extraction import texture
from ridgeline.training import loop
from ridgeline.training.layers import convolution, stack
from ridgeline.training.texture_examples import Example

BATCH = 32
SKIN_WEIGHT = 2.0  # Taking skin for a background costs a person their enrolment, so it counts this many times.


class TextureNetwork(nn.Module):
    """A U-net that sees about 600 pixels, and so a whole finger."""

    def __init__(self) -> None:
        super().__init__()
        self.fine, self.middle = convolution(texture.PLANES, 16, 4, 2), stack(16, 32, 2, 2)
        self.coarse = nn.Sequential(stack(32, 48, 4, 2), convolution(48, 32, 1))
        self.up = nn.Sequential(convolution(32, 32), convolution(32, 16, 1))
        self.head = nn.Sequential(convolution(16, 16), nn.Conv2d(16, 1, 1))

    def logits(self, planes: torch.Tensor) -> torch.Tensor:
        fine = self.fine(planes.contiguous(memory_format=torch.channels_last))
        middle = self.middle(fine)
        middle = self.up(middle + functional.interpolate(self.coarse(middle), scale_factor=2))
        return self.head(fine + functional.interpolate(middle, scale_factor=2))[:, 0].float()

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return self.logits(planes).sigmoid()

    def loss(self, planes: torch.Tensor, background: torch.Tensor) -> torch.Tensor:
        strength, wanted = (functional.avg_pool2d(each, texture.STEP) for each in (planes[:, 0], background))
        weight = strength * (SKIN_WEIGHT - (SKIN_WEIGHT - 1) * wanted)
        wanted = functional.avg_pool2d(background * planes[:, 0], texture.STEP) / (strength + 1e-6)
        errors = functional.binary_cross_entropy_with_logits(self.logits(planes), wanted, weight, reduction="none")
        return (errors.sum((1, 2)) / (strength.sum((1, 2)) + 100)).mean()


def fit_texture_network(examples: Sequence[Example], steps: int, seed: int, path: Path) -> None:
    torch.manual_seed(seed)
    network = TextureNetwork()
    loop.optimise(network, network.loss, _batches(np.random.default_rng(seed), examples, steps), steps, 5e-3, 0.05)
    loop.export(network, {"planes": texture.planes(examples[0][0])[None]}, [2, 3], path)


def _batches(rng: np.random.Generator, examples: Sequence[Example], steps: int) -> Iterator[loop.Batch]:
    """Draw batches of examples. Large maps are cut down, and all of a batch are padded to one size."""
    for _ in range(steps):
        side = rng.choice((56, 64, 72, 88))
        batch = np.zeros((BATCH, texture.PLANES + 1, side, side), np.float32)
        for slot, number in zip(batch, rng.integers(len(examples), size=BATCH), strict=True):
            wave_map, background = examples[number]
            maps = texture.planes(wave_map)[:, : len(wave_map), : wave_map.shape[1]]
            maps = _mirrored(rng, np.concatenate((maps, background[None])))
            top, left = (rng.integers(max(length - side, 0) + 1) for length in maps.shape[1:])
            maps = maps[:, top : top + side, left : left + side]
            slot[:, : maps.shape[1], : maps.shape[2]] = maps
        yield torch.from_numpy(batch[:, :-1]), torch.from_numpy(batch[:, -1])


def _mirrored(rng: np.random.Generator, maps: np.ndarray) -> np.ndarray:
    """One of the eight symmetries of a square. Each changes the sign of one of the flow's two planes."""
    for axis in (1, 2):
        if rng.random() < 0.5:
            maps = np.flip(maps, axis)
            maps[2] *= -1
    if rng.random() < 0.5:
        maps = maps.swapaxes(1, 2)
        maps[1] *= -1
    return maps
