"""Fitting the projection from local vectors to codes, so that one minutia gets one code however it is seen.

A large one is fitted first. It teaches the small one that a model runs.
"""

import itertools
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ridgeline.extraction import vectors
from ridgeline.extraction.ordinal import RANKS
from ridgeline.extraction.reader import MOST_MINUTIAE
from ridgeline.matching.evidence import gather
from ridgeline.matching.minutiae import minutiae_template
from ridgeline.prints.template import Template
from ridgeline.runtime.networks import Network
from ridgeline.training import loop
from ridgeline.training.corpus import CONTEXT_SCALE, View

log = logging.getLogger(__name__)

PAIRS, TAUGHT_PAIRS = 2048, 512  # of minutiae in a batch
TEACHING = 8  # the weight of the small projection's squared distance from the large one
REAL_SHARE = 0.3
TEMPERATURE = 0.06
LONELY_SHARE = 0.1  # of minutiae are shown without their neighbours, so that a code learns to rest on the ridges too
LEAST_LINKS = 9  # Two impressions' minutiae count as the same only if this many pair up.
INPUTS = ("ordinal DCT", "flow", "neighbours")


class Projection(nn.Module):
    """The `small` one does under half the arithmetic.

    `inputs` names those of INPUTS to use; the rest are blanked, which measures what each contributes.
    """

    def __init__(self, small: bool, inputs: Sequence[str] = INPUTS) -> None:
        super().__init__()
        block_values, self.width, dropout = (16, 512, 0) if small else (32, 768, 0.03)
        self.ranks, self.signs = nn.Linear(RANKS, block_values), nn.Linear(RANKS, block_values, bias=False)
        self.used = set(inputs)
        self.in_flow = nn.Buffer(torch.arange(vectors.CONTEXT_VALUES) < vectors.FLOW_VALUES)
        self.context_used = nn.Buffer(torch.where(self.in_flow, float("flow" in inputs), float("neighbours" in inputs)))
        self.of_ridges, self.of_context = (
            nn.Sequential(nn.Dropout(dropout), nn.Linear(values, self.width), nn.BatchNorm1d(self.width))
            for values in (block_values * vectors.BLOCKS_ACROSS**2, vectors.CONTEXT_VALUES)
        )
        self.late = nn.Sequential(
            nn.Linear(self.width, self.width),
            nn.BatchNorm1d(self.width),
            nn.ReLU(),
            nn.Linear(self.width, vectors.CODE_VALUES),
            nn.BatchNorm1d(vectors.CODE_VALUES, affine=False),
        )

    def forward(self, ranks: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        signed = ranks.float() * (("ordinal DCT" in self.used) / RANKS)
        square = signed * signed
        steep = square * square * square  # Only the highest ranks are ridges; the rest are noise.
        blocks, signs = self.ranks(steep), self.signs(steep * signed)
        # A negative image flips every sign. Adding the results for both polarities gives it the same code.
        both = self.of_ridges(torch.cat([blocks + signs, blocks - signs]).relu().flatten(1)).view(2, -1, self.width)
        return self.late((both + self.of_context(context * self.context_used)).relu().sum(0)).float()

    def loss(self, ranks: torch.Tensor, context: torch.Tensor, fingers: torch.Tensor) -> torch.Tensor:
        """Row i of the first half and row i of the second are one minutia."""
        return _unlike_mates(self(ranks, context * (1 / CONTEXT_SCALE)), fingers)

    def taught_loss(
        self, ranks: torch.Tensor, context: torch.Tensor, fingers: torch.Tensor, taught: torch.Tensor
    ) -> torch.Tensor:
        """Two views of a minutia are drawn to the mean of the large projection's values, which is surer than one."""
        shown = self.in_flow | (torch.rand(len(context), 1, device=context.device) >= LONELY_SHARE)
        values = self(ranks, context * shown * (1 / CONTEXT_SCALE))
        wanted = taught.float().unflatten(0, (2, -1)).mean(0).repeat(2, 1)
        return _unlike_mates(values, fingers) + TEACHING * functional.mse_loss(values, wanted)


def _unlike_mates(values: torch.Tensor, fingers: torch.Tensor) -> torch.Tensor:
    first, second = functional.normalize(torch.tanh(1.3 * values)).chunk(2)
    return contrastive_loss(first, second, fingers, TEMPERATURE)


def contrastive_loss(
    first: torch.Tensor, second: torch.Tensor, fingers: torch.Tensor, temperature: float
) -> torch.Tensor:
    """Each code of unit length should be more like its own row of the other side than like any of another finger."""
    own = torch.arange(len(first), device=first.device)
    same_finger = (fingers[:, None] == fingers) & (own[:, None] != own)
    logits = (first @ second.T).float().masked_fill(same_finger, -1) / temperature
    return functional.cross_entropy(logits, own) + functional.cross_entropy(logits.T, own)


def fit_large_projection(corpus: Sequence[View], steps: int, seed: int, path: Path) -> None:
    """Write the network to `path`.

    Which minutiae are the same is known within the views of one source. A first, short fit then pairs up different
    impressions of the real fingers, and the second learns from those too.
    """
    torch.manual_seed(seed)
    rng, network, (ranks, context) = np.random.default_rng(seed), Projection(small=False), _inputs(corpus)
    for stage, share in enumerate((0.15, 0.85)):
        count = max(round(steps * share), 1)
        rows = itertools.islice(minutia_pairs(rng, corpus, _linked(corpus, path) if stage else None), count)
        batches = ((ranks[pair], context[pair], fingers) for pair, fingers in rows)
        loop.optimise(network, network.loss, batches, count, 3e-3, decay=0.1)
        _export(deepcopy(network), rng, corpus, path)


def fit_small_projection(
    corpus: Sequence[View], large: Path, steps: int, seed: int, path: Path, inputs: Sequence[str] = INPUTS
) -> None:
    """Write the network to `path`. Its codes are in the `large` one's space."""
    torch.manual_seed(seed)
    rng, network, teacher = np.random.default_rng(seed), Projection(small=True, inputs=inputs), Network(large)
    taught = loop.stacked(loop.mapped(lambda view: teacher(*view.inputs.values()).astype(np.float16), corpus))
    ranks, context = _inputs(corpus)
    rows = itertools.islice(minutia_pairs(rng, corpus, _linked(corpus, large), TAUGHT_PAIRS), steps)
    batches = ((ranks[pair], context[pair], fingers, taught[pair]) for pair, fingers in rows)
    loop.optimise(network, network.taught_loss, batches, steps, 3e-3, decay=0.05)
    _export(network, rng, corpus, path)


def _inputs(corpus: Sequence[View]) -> tuple[torch.Tensor, torch.Tensor]:
    return loop.stacked([view.ranks for view in corpus]), loop.stacked([view.context for view in corpus])


def _export(network: Projection, rng: np.random.Generator, corpus: Sequence[View], path: Path) -> None:
    examples = [corpus[i].inputs for i in rng.integers(len(corpus), size=200)]
    for layers in (network.of_ridges, network.of_context, network.late):
        fold_normalisation(layers)
    loop.export(network, examples[0], [0], path)
    loop.quantise(path, ({key: value[:3] for key, value in each.items()} for each in examples), ["Gemm"], [])


def templates_of(corpus: Sequence[View], path: Path) -> list[Template]:
    """Each view's template, by the projection in a file."""
    project = Network(path)
    return loop.mapped(
        lambda view: minutiae_template(view.minutiae, project(*view.inputs.values()), view.waves), corpus
    )


def fold_normalisation(layers: nn.Sequential) -> None:
    for i, layer in enumerate(layers):
        if isinstance(layer, nn.BatchNorm1d):
            if not layer.affine:
                layer.weight = nn.Parameter(torch.ones_like(layer.running_var))
                layer.bias = nn.Parameter(torch.zeros_like(layer.running_var))
            layers[i - 1] = nn.utils.fuse_linear_bn_eval(layers[i - 1], layer)
            layers[i] = nn.Identity()


def _numbers(view: View) -> np.ndarray:
    """A number for each minutia that all views of its source share; negative for a spurious one."""
    return np.where(view.origins < 0, -1, view.source * MOST_MINUTIAE * 4 + view.origins)


def _linked(corpus: Sequence[View], projection: Path) -> np.ndarray:
    """A table that gives one of the `_numbers` to minutiae that pair up between impressions, never two of one."""
    same = np.arange((max(view.source for view in corpus) + 1) * MOST_MINUTIAE * 4)
    untouched, by_finger = [view for view in corpus if view.untouched and not view.mirrored], defaultdict(list)
    for view, template in zip(untouched, templates_of(untouched, projection), strict=True):
        by_finger[view.group, view.finger].append((view, template))
    for impressions in by_finger.values():
        links: list[tuple[float, int, int]] = []
        for (first, one), (second, other) in itertools.combinations(impressions[:12], 2):
            pairs = gather(one, other, 1).pairs
            apart = np.abs(one.codes[pairs[:, 0]].astype(int) - other.codes[pairs[:, 1]]).mean(1)
            if np.count_nonzero(apart < 0.75) >= LEAST_LINKS:
                links += zip(apart, _numbers(first)[pairs[:, 0]], _numbers(second)[pairs[:, 1]], strict=True)
        members = {number: {view.source: number} for view, _ in impressions for number in _numbers(view)}
        for _, a, b in sorted(link for link in links if min(link[1:]) >= 0):
            if not members[same[a]].keys() & members[same[b]].keys():
                members[same[a]] |= members[same[b]]
                same[list(members[same[a]].values())] = same[a]
    return same


def minutia_pairs(
    rng: np.random.Generator, corpus: Sequence[View], same: np.ndarray | None = None, pairs: int = PAIRS
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Endless batches: row numbers of so many minutiae and then of their mates, and a number for each one's finger."""
    sizes = [len(view.minutiae) for view in corpus]
    numbers = np.concatenate([_numbers(view) for view in corpus])
    identity = (numbers if same is None else same[numbers]) * 2 + np.repeat([view.mirrored for view in corpus], sizes)
    real = np.repeat([bool(view.group) for view in corpus], sizes)
    finger = np.repeat(
        np.unique([f"{bool(view.group)} {view.finger}" for view in corpus], return_inverse=True)[1], sizes
    )
    rows = np.flatnonzero(numbers >= 0)
    rows = rows[np.argsort(identity[rows], kind="stable")]
    _, start, which, size = np.unique(identity[rows], return_index=True, return_inverse=True, return_counts=True)
    pools = [np.flatnonzero((size[which] > 1) & (real[rows] == kind)) for kind in (True, False)]
    log.info("minutiae with a mate: %d real, %d generated", *map(len, pools))
    real_count = min(round(pairs * REAL_SHARE), len(pools[0]) // 50)
    while True:
        picked = np.r_[rng.choice(pools[0], real_count), rng.choice(pools[1], pairs - real_count)]
        first, count = start[which[picked]], size[which[picked]]
        mates = first + (picked - first + rng.integers(1, count)) % count
        yield torch.from_numpy(rows[np.r_[picked, mates]]).to(loop.DEVICE), torch.from_numpy(finger[rows[picked]])
