"""Fitting the ridge networks, on made-up prints and on real ones that the large network labels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ridgeline.extraction import field
from ridgeline.extraction.contrast import BLOCK, normalise, pad_to_blocks
from ridgeline.generator.noise import log_uniform
from ridgeline.generator.skin import Skin, grow_skin
from ridgeline.prints.geometry import blur
from ridgeline.runtime.kernels import kernel
from ridgeline.runtime.networks import Network
from ridgeline.training import loop
from ridgeline.training.layers import convolution, stack
from ridgeline.training.views import CALM_SHARE, RealPrint, mishandle, not_a_print, true_field, view
from ridgeline_schemas.patterns import PATTERNS

CROP = (192, 192)
# A crop takes longer to make than to learn from. So each step makes FRESH ones, and learns from BATCH of the last KEPT.
FRESH, BATCH, KEPT = 6, 32, 6000
RATE = 5e-3
SKINS, REAL_SHARE = 1500, 0.4
MINUTIA_SPREAD = 3.6
TAUGHT = 0.6  # the share of the small network's target that is the large one's reading
REFLECTIONS = ((), (-1,), (-2,), (-1, -2))
TRUST = field.CHANNELS  # Targets have one more channel: how far their labels can be trusted.


class Lessons(NamedTuple):
    """What crops are made from."""

    skins: list[Skin]
    real: list[RealPrint]
    teacher: Network | None
    seed: tuple[int, int]


class RidgeNetwork(nn.Module):
    """A U-net over cells of 4, 8 and 16 pixels: (n, 1, h, w) in, (n, field.CHANNELS, h/4, w/4) out.

    The `small` one does a fifth of the arithmetic.
    """

    def __init__(self, small: bool) -> None:
        super().__init__()
        fine, middle, coarse, depth = (16, 32, 64, 2) if small else (32, 64, 112, 3)
        self.fine = nn.Sequential(convolution(1, 32, 8, 4), *([] if small else [convolution(32, 32)]))
        self.across = convolution(32, fine, 1) if small else nn.Identity()
        self.middle = stack(32, middle, 2, stride=2)
        self.coarse = nn.Sequential(stack(middle, coarse, depth + 1, stride=2), convolution(coarse, middle, 1))
        self.middle_up = nn.Sequential(stack(middle, middle, depth), convolution(middle, 4 * fine, 1))
        self.fine_up = stack(fine, fine, depth)
        self.head = nn.Conv2d(fine, field.CHANNELS, 1)
        self.head.bias.data[field.MINUTIA] = -4

    def logits(self, image: torch.Tensor) -> torch.Tensor:
        fine = self.fine(image)
        middle = self.middle(fine)
        middle = self.middle_up(middle + functional.interpolate(self.coarse(middle), scale_factor=2))
        return self.head(self.fine_up(self.across(fine) + functional.pixel_shuffle(middle, 2))).float()

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        maps = self.logits(image)
        return torch.cat([maps[:, : field.MASK], maps[:, field.MASK :].sigmoid()], 1)

    def loss(self, image: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        maps, target = self.logits(image.contiguous(memory_format=torch.channels_last)), target.float()
        squared = (maps[:, : field.MASK] - target[:, : field.MASK]) ** 2
        of_mask, of_minutia = functional.binary_cross_entropy_with_logits(
            maps[:, field.MASK :], target[:, field.MASK : TRUST].clamp(0, 1), reduction="none"
        ).unbind(1)
        near = target[:, field.MINUTIA]
        on_skin = (
            2 * squared[:, field.RIDGES].mean(1) * (1 + 2 * near)
            + squared[:, field.FLOW].sum(1)
            + 6 * squared[:, field.DIRECTION].sum(1) * near
            + 14 * of_minutia
        )
        return ((on_skin * target[:, field.MASK] + 0.7 * of_mask) * target[:, TRUST]).mean()


def fit_large_network(real_images: Sequence[np.ndarray], steps: int, seed: int, path: Path) -> None:
    """Fit it on made-up prints, and then go on with real ones too, which are at 500 dpi with dark ridges."""
    torch.manual_seed(seed)
    network, skins = RidgeNetwork(small=False), loop.collect(partial(_skin, seed), min(steps, SKINS))
    _fit(network, Lessons(skins, [], None, (seed, 0)), round(0.4 * steps), path)
    _fit(network, Lessons(skins, _labelled(Network(path), real_images), None, (seed, 1)), round(0.6 * steps), path)


def fit_small_network(large: Path, real_images: Sequence[np.ndarray], steps: int, seed: int, path: Path) -> None:
    """Fit it to the truth and to what the `large` one reads, which is easier to learn from."""
    torch.manual_seed(seed)
    teacher, skins = Network(large), loop.collect(partial(_skin, seed), min(steps, SKINS))
    _fit(RidgeNetwork(small=True), Lessons(skins, _labelled(teacher, real_images), teacher, (seed, 2)), steps, path)


def _fit(network: RidgeNetwork, lessons: Lessons, steps: int, path: Path) -> None:
    batches = _replayed(loop.in_parallel(partial(_batch, lessons), steps), min(steps * FRESH, KEPT))
    loop.optimise(
        network.to(memory_format=torch.channels_last), network.loss, batches, steps, RATE, decay=0.05, muon=True
    )
    images = np.concatenate([_batch(lessons, number)[0] for number in range(64 // FRESH)]).astype(np.float32)
    loop.export(network, {"image": images[:1]}, [2, 3], path)
    operators = ["Conv", "Relu", "Resize", "Add", "DepthToSpace"]
    loop.quantise(path, ({"image": image[None]} for image in images), operators, ["/head/Conv"])


def _skin(seed: int, number: int) -> Skin:
    rng = np.random.default_rng((seed, number))
    return grow_skin(rng, PATTERNS[number % len(PATTERNS)], calm=rng.random() < CALM_SHARE)


def _replayed(fresh: Iterable[loop.Batch], kept: int) -> Iterator[loop.Batch]:
    """For each fresh batch, a larger one drawn from the last `kept` crops, in one of four reflections."""
    stores: list[torch.Tensor] = []
    for number, batch in enumerate(fresh):
        stores = stores or [part.new_empty((kept, *part.shape[1:]), device=loop.DEVICE) for part in batch]
        for store, part in zip(stores, batch, strict=True):
            store[number * FRESH % kept :][:FRESH].copy_(part, non_blocking=True)
        made = min((number + 1) * FRESH, kept)
        rows = torch.randint(made, (BATCH,), device=loop.DEVICE)
        axes = REFLECTIONS[number % len(REFLECTIONS)]
        yield stores[0][rows].flip(axes).float(), _reflected(stores[1][rows], axes)


def _reflected(maps: torch.Tensor, axes: tuple[int, ...]) -> torch.Tensor:
    """The maps, (n, channels, rows, columns), of images that are flipped along these axes."""
    maps = maps.flip(axes)
    maps[:, field.RIDGES] = maps[:, field.RIDGES].unflatten(1, (2, 2)).flip([axis + 3 for axis in axes]).flatten(1, 2)
    for axis in axes:
        maps[:, field.FLOW.start + 1] *= -1
        maps[:, field.DIRECTION.start - 1 - axis] *= -1
    return maps


def _batch(lessons: Lessons, number: int) -> tuple[np.ndarray, np.ndarray]:
    rng, (skins, real, teacher, _) = np.random.default_rng((*lessons.seed, number)), lessons
    images = np.empty((FRESH, 1, *CROP), np.float16)
    targets = np.zeros((FRESH, TRUST + 1, CROP[0] // field.CELL, CROP[1] // field.CELL), np.float32)
    for image, target in zip(images, targets, strict=True):
        target[TRUST] = 1
        if rng.random() < 0.025:
            image[0] = normalise(not_a_print(rng, CROP))[0]
            continue
        is_real = bool(real) and rng.random() < REAL_SHARE
        source = real[rng.integers(len(real))] if is_real else skins[rng.integers(len(skins))]
        seen = view(rng, source, CROP, 75, rng.random(), rng.random() < 0.5, log_uniform(rng, 0.7, 1.2), any_angle=0.5)
        inverted = rng.random() < 0.25
        pixels = mishandle(rng, seen.image)
        if rng.random() < 0.1:  # as an image's edge looks once it is padded
            edge = CROP[0] - rng.integers(4, BLOCK)
            for values in (pixels, seen.visible) if rng.random() < 0.5 else (pixels.T, seen.visible.T):
                values[edge:] = values[edge] if values.dtype == np.uint8 else 0
        image[0] = normalise(pixels)[0] * (-1 if inverted else 1)
        _paint(target, true_field(source, seen), inverted, is_real)
        if teacher:
            target[:TRUST] += TAUGHT * (teacher(image[None].astype(np.float32))[0] - target[:TRUST])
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


def _labelled(network: Network, images: Sequence[np.ndarray]) -> list[RealPrint]:
    padded = list(map(pad_to_blocks, images))
    return list(map(RealPrint, padded, loop.collect(lambda n: _label(network, padded[n]), len(padded)), strict=True))


def _label(network: Network, image: np.ndarray) -> field.RidgeField:
    """The network's reading of an undamaged image, averaged over its four reflections."""
    pixels = normalise(image)[0][None, None]
    readings = (torch.from_numpy(network(np.flip(pixels, axes).copy())) for axes in REFLECTIONS)
    read = field.read_maps(torch.cat(list(map(_reflected, readings, REFLECTIONS, strict=True))).mean(0).numpy())
    read.minutiae[:, 3] = np.clip((read.minutiae[:, 3] - 0.12) / 0.4, 0, 1)
    return replace(read, flow=read.flow / np.maximum(np.abs(read.flow), 0.6))
