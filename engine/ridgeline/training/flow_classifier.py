"""Fitting the default classifier on made-up flows, extracted flows, and real prints that it labels itself."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ridgeline.extraction.classifier import ACROSS, GRID, STEP, flow_planes
from ridgeline.generator.flow import FingerFlow, random_flow
from ridgeline.generator.noise import noise, ramp, scatter
from ridgeline.prints.geometry import as_complex, as_planes, blur, sample
from ridgeline.training import loop
from ridgeline.training.corpus import GENERATED_SHARES, View, as_examined
from ridgeline.training.layers import convolution, stack
from ridgeline_schemas.patterns import PATTERNS, Pattern

log = logging.getLogger(__name__)

BATCH = 192
SHARES = {"made up": 0.6, "extracted": 0.25, "real": 0.15}
SURE = 0.75  # A real finger without a label gets the class that its impressions, on average, give at least this.
LEAST_TENT, SMALL_LOOP = 6, 70  # pixels from core to delta
SMALL_LOOP_SHARE, SHARP_ARCH_SHARE = 0.12, 0.3
MOST_EXTRACTED = 9000
ARCH_WEIGHT = 0.5  # Arches are drawn three times as often as they occur, to show their kinds, so each counts for less.
_SIDES = {Pattern.LEFT_LOOP: Pattern.RIGHT_LOOP, Pattern.RIGHT_LOOP: Pattern.LEFT_LOOP}

Example = tuple[np.ndarray, Pattern]


class FlowNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            convolution(2, 16, 4, 2), convolution(16, 16), stack(16, 32, 2, 2), stack(32, 48, 2, 2), stack(48, 64, 2, 2)
        )
        self.head = nn.Linear(64, len(PATTERNS))
        arches = torch.tensor([each in (Pattern.ARCH, Pattern.TENTED_ARCH) for each in PATTERNS])
        self.weights = nn.Buffer(torch.where(arches, ARCH_WEIGHT, 1))

    def logits(self, flow: torch.Tensor) -> torch.Tensor:
        return self.head(self.layers(flow.contiguous(memory_format=torch.channels_last)).amax((2, 3))).float()

    def forward(self, flow: torch.Tensor) -> torch.Tensor:
        return self.logits(flow).softmax(1)

    def loss(self, flow: torch.Tensor, pattern: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(self.logits(flow), pattern, self.weights, label_smoothing=0.01)


def fit_flow_classifier(corpus: Sequence[View], steps: int, seed: int, path: Path) -> None:
    torch.manual_seed(seed)
    network = FlowNetwork()
    made_up = [each for part in loop.collect(partial(_made_up, seed), max(steps // 25, 2)) for each in part]
    pools = {
        "made up": made_up,
        "extracted": [(view.flow, view.pattern) for view in corpus if view.pattern and not view.group][:MOST_EXTRACTED],
        "real": [_example(view, view.pattern) for view in corpus if view.pattern and view.group],
    }
    for stage, share in enumerate((0.5, 0.5)):
        if stage:
            pools["real"] += _self_labelled(network, [view for view in corpus if not view.pattern])
        count = max(round(steps * share), 1)
        batches = loop.in_parallel(partial(_batch, pools, (seed, stage)), count)
        loop.optimise(network, network.loss, batches, count, 4e-3, muon=True)
    loop.export(network, {"flow": flow_planes(made_up[0][0])[None]}, [0], path)


def _example(view: View, pattern: Pattern) -> Example:
    return view.flow, _SIDES.get(pattern, pattern) if view.mirrored else pattern


@torch.no_grad()
def _self_labelled(network: FlowNetwork, views: list[View]) -> list[Example]:
    by_finger = defaultdict(list)
    for view in views:
        by_finger[view.group, view.finger].append(view)
    examples = []
    for seen in by_finger.values():
        flows = np.stack([_mirror(view.flow) if view.mirrored else view.flow for view in seen])
        mean = network(torch.from_numpy(flow_planes(flows)).to(loop.DEVICE)).mean(0)
        if mean.max() >= SURE:
            pattern = PATTERNS[mean.argmax()]
            if (
                pattern is Pattern.TENTED_ARCH
                and np.mean([_has_core(view.flow) for view in seen if view.untouched]) < 0.5
            ):
                pattern = Pattern.ARCH
            examples += [_example(view, pattern) for view in seen]
    log.info("model-labelled %d of %d real views", len(examples), len(views))
    return examples


def _has_core(flow: np.ndarray) -> bool:
    """Whether the flow winds round any point inside the print."""
    ring = (flow[:-1, :-1], flow[:-1, 1:], flow[1:, 1:], flow[1:, :-1])
    winding = sum(np.angle(ring[(k + 1) % 4] * ring[k].conj()) for k in range(4))
    return bool(((winding > np.pi) & (np.abs(ring).min(0) > 0.1)).any())


def _mirror(flow: np.ndarray) -> np.ndarray:
    return flow[:, ::-1].conj()


def _made_up(seed: int, number: int) -> list[Example]:
    """Flows straight from the generator's formula, which cost a hundredth of an image."""
    rng = np.random.default_rng((seed, 3, number))
    examples = []
    for index in rng.choice(len(PATTERNS), 250, p=GENERATED_SHARES):
        formula = _telling_flow(rng, PATTERNS[index])
        angle = formula.doubled_angle(GRID + scatter(rng, 30) + 20j)
        angle += noise(rng, GRID.shape, rng.uniform(4, 13)) * rng.uniform(0.03, 0.25)
        flow = as_complex(blur(as_planes(np.exp(1j * angle)), rng.uniform(0.4, 1.1)))
        size = rng.uniform(0.7, 1.7)
        radius = np.hypot(GRID.real / (size * rng.uniform(140, 190)), GRID.imag / (size * rng.uniform(190, 230)))
        flow *= ramp((1 - radius + 0.06 * noise(rng, GRID.shape, 7)) * 15)
        examples.append((flow, as_examined(rng, formula, PATTERNS[index])))
    return examples


def _telling_flow(rng: np.random.Generator, pattern: Pattern) -> FingerFlow:
    """Small loops and sharp arches are the hard ones, so they come more often. The lowest tents look like arches."""
    if pattern is Pattern.ARCH and rng.random() < SHARP_ARCH_SHARE:
        return replace(random_flow(rng, Pattern.TENTED_ARCH), cores=(), deltas=())
    least, most = (LEAST_TENT, np.inf) if pattern is Pattern.TENTED_ARCH else (0, np.inf)
    if pattern in _SIDES and rng.random() < SMALL_LOOP_SHARE:
        most = SMALL_LOOP
    while True:
        flow = random_flow(rng, pattern)
        if len(flow.cores) != 1 or least <= abs(flow.cores[0] - flow.deltas[0]) <= most:
            return flow


def _batch(pools: dict[str, list[Example]], key: tuple[int, int], number: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng((*key, 4, number))
    flows, patterns = [], []
    for name in rng.choice(list(SHARES), BATCH, p=list(SHARES.values())):
        pool = pools[name] or pools["made up"]
        flow, pattern = pool[rng.integers(len(pool))]
        if rng.random() < 0.5:
            flow, pattern = _mirror(flow), _SIDES.get(pattern, pattern)
        flows.append(_disturbed(rng, flow))
        patterns.append(PATTERNS.index(pattern))
    return flow_planes(np.stack(flows)), np.array(patterns)


def _disturbed(rng: np.random.Generator, flow: np.ndarray) -> np.ndarray:
    turn = complex(np.exp(1j * (rng.uniform(-np.pi, np.pi) if rng.random() < 0.08 else rng.normal(0, 0.17))))
    middle = (ACROSS * STEP - 1) / 2 * (1 + 1j) + scatter(rng, 14)
    flow = sample(flow, GRID * (rng.lognormal(0, 0.1) / turn) + middle, STEP) * turn**2
    for _ in range(rng.poisson(0.8)):  # a patch that was lost or misread
        patch = np.abs(GRID - scatter(rng, 150)) < rng.uniform(15, 85)
        misread = np.exp(1j * (rng.normal(0, 1.5) + rng.uniform(0, 1.5) * noise(rng, GRID.shape, 5)[patch]))
        flow[patch] = np.abs(flow[patch]) * rng.uniform(0.4, 1) * misread * (rng.random() < 0.7)
    return flow
