"""Fitting the network that finds fingertips, on generated slaps."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ridgeline.generator import hands, platen
from ridgeline.generator.impression import ROLLED_SHAPE
from ridgeline.generator.noise import noise
from ridgeline.generator.paper import random_pattern, scan_on_paper
from ridgeline.generator.population import grow_fingers
from ridgeline.prints.geometry import DPI, affine, cell_centres
from ridgeline.prints.hands import Fingertip
from ridgeline.prints.positions import SLAPS, other_hand
from ridgeline.segmentation import fingertips, survey
from ridgeline.training import loop
from ridgeline.training.layers import convolution, stack
from ridgeline.training.views import mishandle

BATCH, CROP = 12, (128, 176)  # cells
SEED_OFFSET = 3_000_017  # keeps these people apart from those that users generate

Example = tuple[np.ndarray, list[Fingertip]]
"""A survey, as float16 (rows, columns, PLANES), and its fingertips."""


class FingertipNetwork(nn.Module):
    """A U-net that sees a whole hand."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(convolution(survey.PLANES, 16, 4, 2), convolution(16, 32, 4, 2), convolution(32, 32))
        self.middle, self.coarse = stack(32, 48, 2, 2), nn.Sequential(stack(48, 64, 4, 2), convolution(64, 48, 1))
        self.up = nn.Sequential(convolution(48, 48), convolution(48, 32, 1))
        self.head = nn.Sequential(convolution(32, 32), nn.Conv2d(32, fingertips.CHANNELS, 1))

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        fine = self.fine(planes.contiguous(memory_format=torch.channels_last))
        middle = self.middle(fine)
        middle = self.up(middle + functional.interpolate(self.coarse(middle), scale_factor=2))
        return self.head(fine + functional.interpolate(middle, scale_factor=2)).float()

    def loss(self, planes: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        given, on_tip, hand = self(planes), wanted[:, fingertips.ON_TIP], wanted[:, fingertips.LEFT_HAND]
        outline = slice(fingertips.TO_CENTRE.start, fingertips.LOG_SIZE.stop)
        misses = functional.smooth_l1_loss(given[:, outline], wanted[:, outline], reduction="none", beta=0.05).sum(1)
        misses += 0.3 * functional.binary_cross_entropy_with_logits(
            given[:, fingertips.LEFT_HAND], hand, reduction="none"
        )
        found = functional.binary_cross_entropy_with_logits(given[:, fingertips.ON_TIP], on_tip)
        return 8 * found + (misses * on_tip).sum() / (on_tip.sum() + 1)


def make_examples(people: int, seed: int) -> list[Example]:
    """Survey each person's three slaps three times, and one large print."""
    return [each for made in loop.collect(partial(_examples, SEED_OFFSET + seed), people) for each in made]


def fit_fingertip_network(examples: Sequence[Example], steps: int, seed: int, path: Path) -> None:
    torch.manual_seed(seed)
    network, rng = FingertipNetwork(), np.random.default_rng(seed)
    batches = (_batch(rng, examples) for _ in range(steps))
    loop.optimise(network, network.loss, batches, steps, 5e-3, 0.05)
    loop.export(network, {"planes": np.zeros((1, survey.PLANES, *CROP), np.float32)}, [2, 3], path)


def _examples(seed: int, person: int) -> list[Example]:
    rng, skins = (
        np.random.default_rng((seed, 7, person)),
        {finger: skin for finger, _, skin in grow_fingers(seed, person)},
    )
    pads = {finger: hands.pad_of(skin) for finger, skin in skins.items()}
    scenes = [
        hands.press_slap(rng, each, pads, skins[int(rng.integers(1, 11))], rng.random(), False) for each in SLAPS * 3
    ]
    scenes.append(_large_print(rng, hands.pad_of(skins[finger := int(rng.integers(1, 11))], ROLLED_SHAPE), finger))
    examples = []
    for scene in scenes:
        scene = _on_a_mat(rng, scene) if rng.random() < 0.3 else scene
        image = scene.image
        if rng.random() < 0.04:
            image = scan_on_paper(rng, random_pattern(rng, image.shape), image, rng.uniform(0.05, 0.3))
        planes = survey.survey(mishandle(rng, image) if rng.random() < 0.5 else image, DPI)
        examples.append((planes.transpose(1, 2, 0).astype(np.float16), scene.fingertips))
    return examples


def _on_a_mat(rng: np.random.Generator, scene: hands.Slap) -> hands.Slap:
    """The scene turned within a larger image, whose border has another shade than its paper, in uneven light."""
    turn, size = complex(np.exp(1j * rng.uniform(-1, 1) * rng.choice((0, 0.3, 0.8)))), complex(*scene.image.shape[::-1])
    reach = np.abs((size * turn, size.conjugate() * turn, size)).max() * rng.uniform(0.85, 1.05)
    shift = complex(reach, reach) / 2 - turn * size / 2
    lit = scene.image * (1 + rng.uniform(0, 0.08) * noise(rng, scene.image.shape, rng.uniform(100, 400)))
    shade = float(rng.choice((255, rng.uniform(170, 255), rng.uniform(170, 255), rng.uniform(0, 255))))
    image = cv2.warpAffine(
        lit.clip(0, 255).astype(np.uint8), affine(turn, shift), (int(reach),) * 2, borderValue=(shade,)
    )
    seen = [tip for tip in scene.fingertips if tip.share_within(scene.image.shape) > 0.3] or scene.fingertips
    return hands.Slap(image, [tip._replace(centre=tip.centre * turn + shift, turn=tip.turn * turn) for tip in seen])


def _large_print(rng: np.random.Generator, pad: hands.Pad, finger: int) -> hands.Slap:
    """A rolled finger, or one that was scanned at a higher resolution: it is one fingertip, however wide."""
    half_size, factor, hardship = complex(*rng.uniform(170, 250, 2)), rng.uniform(1.1, 1.7), rng.random()
    ink = np.pad(cv2.resize(pad(rng, half_size, hardship), None, fx=factor, fy=factor), 60)
    tip = Fingertip(complex(len(ink), len(ink)) / 2, 1, half_size * factor, finger)
    return hands.Slap(platen.scan_card(rng, ink, hardship), [tip])


def _batch(rng: np.random.Generator, examples: Sequence[Example]) -> loop.Batch:
    planes, wanted = zip(*(_varied(rng, *examples[n]) for n in rng.integers(len(examples), size=BATCH)), strict=True)
    return torch.from_numpy(np.stack(planes)).permute(0, 3, 1, 2), torch.from_numpy(np.stack(wanted))


def _varied(rng: np.random.Generator, planes: np.ndarray, tips: list[Fingertip]) -> tuple[np.ndarray, np.ndarray]:
    """An example mirrored, turned, scaled and cropped at random, and the network's right answer to it."""
    planes = planes.astype(np.float32)
    if rng.random() < 0.5:
        planes, width = planes[:, ::-1] * np.array((1, 1, 1, -1, 1), np.float32), planes.shape[1] * survey.CELL
        tips = [
            Fingertip(width - at.conjugate(), turn.conjugate(), size, other_hand(finger))
            for at, turn, size, finger in tips
        ]
    luck = rng.random()
    angle = 0 if luck < 0.45 else rng.normal(0, 0.35) if luck < 0.92 else rng.integers(4) * np.pi / 2
    turn, scale = complex(np.exp(1j * angle)), rng.lognormal(0, 0.09)
    motion, middle = turn * scale, np.mean([tip.centre for tip in tips]) / survey.CELL
    shift = complex(CROP[1], CROP[0]) / 2 - motion * middle + complex(*rng.normal((0, -6), (20, 16)))
    planes = survey.moved(planes, motion, complex(shift), CROP)
    planes[..., survey.FLOW] *= rng.uniform(0.7, 1.15)
    planes[..., :2] *= rng.lognormal(0, 0.15, 2).astype(np.float32)
    if rng.random() < 0.25:  # as if the paper's shade had been misjudged
        off = np.abs(planes[..., survey.DARKNESS] ** 2 + rng.normal(0, 0.4))
        planes[..., survey.DARKNESS] = np.sqrt(off).clip(0, 2) * planes[..., survey.INSIDE]
    cells = fingertips.STEP // survey.CELL
    inside = planes[cells // 2 :: cells, cells // 2 :: cells, survey.INSIDE]
    moved = [
        Fingertip(complex(at * motion + shift * survey.CELL), own * turn, size * scale, n) for at, own, size, n in tips
    ]
    return planes, _answer(moved, inside)


def _answer(tips: list[Fingertip], inside: np.ndarray) -> np.ndarray:
    at = cell_centres(inside.shape, fingertips.STEP)
    radii = np.stack([tip.radius(at) for tip in tips])
    centre, turn, size, finger = (np.array(each)[radii.argmin(0)] for each in zip(*tips, strict=True))
    to_centre, on_tip = (centre - at) / fingertips.UNIT, np.clip((0.95 - radii.min(0)) * 6 + 0.5, 0, 1) * inside
    sizes = np.log(np.stack((size.real, size.imag)) / fingertips.UNIT)
    return np.stack(
        (on_tip, to_centre.real, to_centre.imag, turn.real, turn.imag, *sizes, finger > 5), dtype=np.float32
    )
