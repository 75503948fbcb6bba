"""Fitting the ridge network: first on made-up prints, then also on real ones that it has labelled itself."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ridgeline.extraction import field
from ridgeline.extraction.contrast import normalise, pad_to_blocks
from ridgeline.generator.noise import log_uniform
from ridgeline.generator.skin import Skin, grow_skin
from ridgeline.prints.geometry import blur
from ridgeline.runtime.kernels import kernel
from ridgeline.training import loop
from ridgeline.training.layers import convolution, stack
from ridgeline.training.views import RealPrint, mishandle, not_a_print, true_field, view
from ridgeline_schemas.patterns import PATTERNS

CROP = (192, 192)
BATCH = 48
REAL_SHARE = 0.4
MINUTIA_SPREAD = 3.6
TRUST = field.CHANNELS  # Targets have one more channel: how far their labels can be trusted.


class RidgeNetwork(nn.Module):
    """A U-net over cells of 4, 8 and 16 pixels: (n, 1, h, w) in, (n, field.CHANNELS, h/4, w/4) out."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(convolution(1, 32, 8, 4), convolution(32, 32))
        self.middle = stack(32, 64, 2, stride=2)
        self.coarse = nn.Sequential(stack(64, 112, 4, stride=2), convolution(112, 64, 1))
        self.middle_up = nn.Sequential(stack(64, 64, 3), convolution(64, 128, 1))
        self.fine_up = stack(32, 32, 3)
        self.head = nn.Conv2d(32, field.CHANNELS, 1)
        self.head.bias.data[field.MINUTIA] = -4

    def logits(self, image: torch.Tensor) -> torch.Tensor:
        fine = self.fine(image)
        middle = self.middle(fine)
        middle = self.middle_up(middle + functional.interpolate(self.coarse(middle), scale_factor=2))
        return self.head(self.fine_up(fine + functional.pixel_shuffle(middle, 2))).float()

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        maps = self.logits(image)
        return torch.cat([maps[:, : field.MASK], maps[:, field.MASK :].sigmoid()], 1)

    def loss(self, image: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        maps, target = self.logits(image.float().contiguous(memory_format=torch.channels_last)), target.float()
        trust = target[:, TRUST]
        skin = target[:, field.MASK] * trust
        squared = (maps[:, : field.MASK] - target[:, : field.MASK]) ** 2
        surprise = functional.binary_cross_entropy_with_logits(maps, target[:, :TRUST].clamp(0, 1), reduction="none")
        near = target[:, field.MINUTIA]
        return (
            2 * squared[:, field.RIDGES].mean(1) * skin * (1 + 2 * near)
            + squared[:, field.FLOW].sum(1) * skin
            + 6 * squared[:, field.DIRECTION].sum(1) * skin * near
            + 14 * surprise[:, field.MINUTIA] * skin
            + 0.7 * surprise[:, field.MASK] * trust
        ).mean()


def fit_ridge_network(real_images: Sequence[np.ndarray], steps: int, seed: int, path: Path) -> None:
    """Write the network to `path`. `real_images` are at 500 dpi, with dark ridges."""
    torch.manual_seed(seed)
    skins = loop.collect(lambda n: grow_skin(np.random.default_rng((seed, n)), PATTERNS[n % 7]), min(steps, 2500))
    network = RidgeNetwork().to(memory_format=torch.channels_last)
    real: list[RealPrint] = []
    for stage, (share, rate) in enumerate(((0.4, 4e-3), (0.6, 2.5e-3))):
        if stage:
            real = [RealPrint(image, _label(network, image)) for image in map(pad_to_blocks, real_images)]
        count = round(steps * share)
        batches = loop.in_parallel(partial(_batch, skins, real, (seed, stage)), count)
        loop.optimise(network, network.loss, batches, count, rate)
    images = _batch(skins, real, (seed, 2), 0)[0].astype(np.float32)
    loop.export(network, {"image": images[:1]}, [2, 3], path)
    operators = ["Conv", "Relu", "Resize", "Add", "DepthToSpace"]
    loop.quantise(path, ({"image": image[None]} for image in images), operators, ["/head/Conv"])


def _batch(
    skins: list[Skin], real: list[RealPrint], key: tuple[int, int], number: int
) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng((*key, number))
    images = np.empty((BATCH, 1, *CROP), np.float16)
    targets = np.zeros((BATCH, TRUST + 1, CROP[0] // field.CELL, CROP[1] // field.CELL), np.float32)
    for image, target in zip(images, targets, strict=True):
        target[TRUST] = 1
        if rng.random() < 0.025:
            image[0] = normalise(not_a_print(rng, CROP))[0]
            continue
        is_real = bool(real) and rng.random() < REAL_SHARE
        source = real[rng.integers(len(real))] if is_real else skins[rng.integers(len(skins))]
        seen = view(
            rng, source, CROP, 75, rng.random(), rng.random() < 0.5, log_uniform(rng, 0.74, 1.18), any_angle=0.5
        )
        inverted = rng.random() < 0.25
        image[0] = normalise(mishandle(rng, seen.image))[0] * (-1 if inverted else 1)
        _paint(target, true_field(source, seen), inverted, is_real)
    return images, targets.astype(np.float16)


def _paint(target: np.ndarray, truth: field.RidgeField, inverted: bool, is_real: bool) -> None:
    ridges = -truth.ridges if inverted else truth.ridges
    target[field.RIDGES] = [ridges[y::2, x::2] for y in (0, 1) for x in (0, 1)]
    target[field.FLOW] = truth.flow.real, truth.flow.imag
    target[field.MASK] = truth.mask
    _paint_minutiae(truth.minutiae, target[field.MINUTIA], target[field.DIRECTION])
    if is_real:
        amplitude = np.sqrt(2 * blur((target[field.RIDGES] ** 2).mean(0), 1.3))
        target[TRUST] = np.maximum(np.clip((amplitude - 0.45) / 0.3, 0, 1), 1 - truth.mask)
        target[field.RIDGES] /= np.clip(amplitude, 0.7, 1)


@kernel
def _paint_minutiae(minutiae: np.ndarray, heat: np.ndarray, direction: np.ndarray) -> None:
    for x, y, angle, confidence in minutiae:
        row, column = int(y // field.CELL), int(x // field.CELL)
        for j in range(max(row - 3, 0), min(row + 4, heat.shape[0])):
            for i in range(max(column - 3, 0), min(column + 4, heat.shape[1])):
                distance = ((i + 0.5) * field.CELL - 0.5 - x) ** 2 + ((j + 0.5) * field.CELL - 0.5 - y) ** 2
                value = confidence * np.exp(-distance / (2 * MINUTIA_SPREAD**2))
                if value > heat[j, i]:
                    heat[j, i] = value
                    direction[0, j, i], direction[1, j, i] = np.cos(angle), np.sin(angle)


@torch.no_grad()
def _label(network: RidgeNetwork, image: np.ndarray) -> field.RidgeField:
    """The network's reading of an undamaged image, averaged over its four reflections."""
    pixels = torch.from_numpy(normalise(image)[0]).to(loop.DEVICE)
    reflections = ((), (-1,), (-2,), (-1, -2))
    readings = network(torch.stack([pixels.flip(axes) for axes in reflections])[:, None])
    total = torch.zeros_like(readings[0])
    for maps, axes in zip(readings, reflections, strict=True):
        maps = maps.flip(axes)
        maps[field.RIDGES] = maps[field.RIDGES].unflatten(0, (2, 2)).flip([axis + 2 for axis in axes]).flatten(0, 1)
        for axis in axes:
            maps[field.FLOW][1] *= -1
            maps[field.DIRECTION][-1 - axis] *= -1
        total += maps / len(reflections)
    read = field.read_maps(total.cpu().numpy())
    read.minutiae[:, 3] = np.clip((read.minutiae[:, 3] - 0.12) / 0.4, 0, 1)
    return replace(read, flow=read.flow / np.maximum(np.abs(read.flow), 0.6))
