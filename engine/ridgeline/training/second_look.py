"""Fitting the network of the second look, on the mates and strangers whom the first score finds hardest."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ridgeline.matching.evidence import gather
from ridgeline.matching.second_look import BLOCK, PLANES, SEEN, is_doubtful, planes
from ridgeline.prints.template import Template
from ridgeline.training import loop
from ridgeline.training.scorer import Measured, Pairs, pair_loss

EACH = 48  # mates in a batch, and strangers
FINE, COARSE = 16, 32
# The most that a patch of 16 pixels can say for a match, in natural logarithms, and against one. Strangers cannot show
# how rare a perfect patch is, so a high score has to come from many.
MOST_FOR, MOST_AGAINST = 0.25, 0.75
HARDNESS, HARD = 0.7, 5  # Strangers are drawn more often by so much a unit of their first score, up to that score.
STORED_SCALE = 24  # Planes travel as int8.


class SecondLook(nn.Module):
    """A score that is linear in the measures, as the first is, plus the evidence of every patch."""

    def __init__(self, first_score: Measured) -> None:
        super().__init__()
        self.overall = first_score
        self.fine = nn.Conv2d(PLANES, FINE, 3, padding=1)
        self.down = nn.Conv2d(FINE, COARSE, 4, BLOCK, 1)
        self.coarse = nn.ModuleList(nn.Conv2d(COARSE, COARSE, 3, padding=1) for _ in range(3))
        self.head = nn.Conv2d(COARSE, 1, 1)
        nn.init.zeros_(self.head.weight)
        nn.init.constant_(self.head.bias, np.log(MOST_AGAINST / MOST_FOR))

    def patches(self, maps: torch.Tensor) -> torch.Tensor:
        """The evidence in (1, rows, columns, PLANES), summed along each row of patches."""
        maps = maps.permute(0, 3, 1, 2)
        seen = maps[:, SEEN : SEEN + 1]
        share = functional.avg_pool2d(seen, BLOCK)
        inside = share.ceil()  # Nothing spreads outside the overlap, so how a map is padded makes no difference.
        features = self.down(self.fine(maps).relu() * seen).relu() * inside
        for layer in self.coarse:
            features = features + layer(features).relu() * inside
        evidence = self.head(features).float().sigmoid() * (MOST_FOR + MOST_AGAINST) - MOST_AGAINST
        return (evidence * share).sum((0, 1, 3))

    def forward(self, maps: torch.Tensor, measures: torch.Tensor) -> torch.Tensor:
        return self.overall(measures) + self.patches(maps).sum()

    def loss(
        self, maps: torch.Tensor, owners: torch.Tensor, measures: torch.Tensor, weights: torch.Tensor
    ) -> torch.Tensor:
        """The pairs' maps lie one under another, mates first. `weights` undo the strangers' uneven draw."""
        raw = self.overall(measures).index_add(0, owners, self.patches(maps[None] / STORED_SCALE))
        return pair_loss(raw[:EACH], raw[EACH:], weights)


def fit_second_look(
    templates: Sequence[Template],
    mated: Pairs,
    others: Pairs,
    first_score: Measured,
    order: float,
    steps: int,
    seed: int,
    path: Path,
) -> None:
    """Write the network. Its loss is the first score's, so the two are on one scale."""
    torch.manual_seed(seed)
    network = SecondLook(deepcopy(first_score))
    rng = np.random.default_rng((seed, 5))
    of_mates, of_others = first_score.of(mated), first_score.of(others).astype(float)
    mates = mated.numbers[is_doubtful(of_mates)]
    chance = others.weights * is_doubtful(of_others) * np.exp(HARDNESS * np.minimum(of_others, HARD))
    drawn = rng.choice(len(chance), (steps, EACH), p=chance / chance.sum())
    numbers = np.concatenate((rng.choice(mates, (steps, EACH)), others.numbers[drawn]), 1)
    weights = (chance.mean() * others.weights[drawn] / chance[drawn] * len(of_mates) / len(mates)).astype(np.float32)
    batches = loop.in_parallel(partial(_batch, templates, numbers, weights, order), steps)
    loop.optimise(network, network.loss, batches, steps, 2e-3, decay=0.1)
    evidence = gather(templates[0], templates[0], order)
    loop.export(
        network, {"planes": planes(evidence.overlay)[None], "measures": evidence.measures[None]}, [0, 1, 2], path
    )


def _batch(
    templates: Sequence[Template], numbers: np.ndarray, weights: np.ndarray, order: float, step: int
) -> tuple[np.ndarray, ...]:
    found = [gather(templates[i], templates[j], order) for i, j in numbers[step]]
    maps = [planes(each.overlay) for each in found]
    heights = np.array([len(each) + BLOCK for each in maps])
    # Few sizes keep a GPU from planning anew for each batch.
    rows, columns = -(-heights.sum() // 256) * 256, -(-max(each.shape[1] for each in maps) // 8) * 8
    sheet = np.zeros((rows, columns, PLANES), np.int8)
    for top, each in zip(heights.cumsum() - heights, maps, strict=True):
        sheet[top : top + len(each), : each.shape[1]] = np.rint(each * STORED_SCALE).clip(-127, 127)
    owners = np.resize(np.repeat(np.arange(len(maps)), heights // BLOCK), rows // BLOCK)
    return sheet, owners, np.stack([each.measures for each in found]), weights[step]
