"""Fitting the projection from local vectors to codes, so that one minutia gets one code however it is seen."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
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
from ridgeline.training import loop
from ridgeline.training.corpus import CONTEXT_SCALE, View

log = logging.getLogger(__name__)

PAIRS = 2048
WIDTH = 768
REAL_SHARE = 0.3
TEMPERATURE = 0.06
LEAST_LINKS = 9  # Two impressions' minutiae count as the same only if this many pair up.
INPUTS = ("ranks", "signs", "flow", "neighbours")


class Projection(nn.Module):
    """`inputs` names those of INPUTS to use; the rest are blanked, which measures what each contributes."""

    def __init__(self, inputs: Sequence[str] = INPUTS) -> None:
        super().__init__()
        self.ranks, self.signs = nn.Linear(RANKS, 32), nn.Linear(RANKS, 32, bias=False)
        self.used = set(inputs)
        in_flow = torch.arange(vectors.CONTEXT_VALUES) < vectors.FLOW_VALUES
        self.context_used = nn.Buffer(torch.where(in_flow, float("flow" in inputs), float("neighbours" in inputs)))
        inputs_wide = 32 * vectors.BLOCKS_ACROSS**2 + vectors.CONTEXT_VALUES
        self.early = nn.Sequential(nn.Dropout(0.05), nn.Linear(inputs_wide, WIDTH), nn.BatchNorm1d(WIDTH), nn.ReLU())
        self.late = nn.Sequential(
            nn.Linear(WIDTH, WIDTH),
            nn.BatchNorm1d(WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, vectors.CODE_VALUES),
            nn.BatchNorm1d(vectors.CODE_VALUES, affine=False),
        )

    def forward(self, ranks: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        signed = ranks.float() * (1 / RANKS)
        square = signed * signed
        steep = square * square * square  # Only the highest ranks are ridges; the rest are noise.
        blocks = self.ranks(steep if "ranks" in self.used else 0 * steep)
        signs = self.signs(steep * signed if "signs" in self.used else 0 * steep)
        # A negative image flips every sign. Adding the results for both polarities gives it the same code.
        context = context * self.context_used
        both = torch.cat([torch.cat([each.relu().flatten(1), context], 1) for each in (blocks + signs, blocks - signs)])
        return self.late(self.early(both).view(2, -1, WIDTH).sum(0)).float()

    def loss(self, ranks: torch.Tensor, context: torch.Tensor, fingers: torch.Tensor) -> torch.Tensor:
        """Row i of the first half and row i of the second are one minutia."""
        codes = functional.normalize(torch.tanh(1.3 * self(ranks, context * (1 / CONTEXT_SCALE))))
        first, second = codes.chunk(2)
        return contrastive_loss(first, second, fingers, TEMPERATURE)


def contrastive_loss(
    first: torch.Tensor, second: torch.Tensor, fingers: torch.Tensor, temperature: float
) -> torch.Tensor:
    """Each code of unit length should be more like its own row of the other side than like any of another finger."""
    own = torch.arange(len(first), device=first.device)
    same_finger = (fingers[:, None] == fingers) & (own[:, None] != own)
    logits = (first @ second.T).float().masked_fill(same_finger, -1) / temperature
    return functional.cross_entropy(logits, own) + functional.cross_entropy(logits.T, own)


def fit_projection(
    corpus: Sequence[View], steps: int, seed: int, path: Path, inputs: Sequence[str] = INPUTS
) -> list[Template]:
    """Write the network to `path`, and return each view's template.

    Which minutiae are the same is known within the views of one source. A first, short fit then pairs up different
    impressions of the real fingers, and the second learns from those too.
    """
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    network = Projection(inputs)
    ranks = torch.from_numpy(np.concatenate([view.ranks for view in corpus])).to(loop.DEVICE)
    context = torch.from_numpy(np.concatenate([view.context for view in corpus])).to(loop.DEVICE)
    same = np.arange((max(view.source for view in corpus) + 1) * MOST_MINUTIAE * 4)
    for stage, share in enumerate((0.15, 0.85)):
        if stage:
            _link_impressions(network, [view for view in corpus if view.untouched and not view.mirrored], same)
        count = max(round(steps * share), 1)
        rows = itertools.islice(minutia_pairs(rng, corpus, same), count)
        batches = ((ranks[pair], context[pair], fingers) for pair, fingers in rows)
        loop.optimise(network, network.loss, batches, count, 3e-3, decay=0.1)
    templates = [_template(network, view) for view in corpus]
    examples = [_inputs(corpus[i]) for i in rng.integers(len(corpus), size=64)]
    fold_normalisation(network.early)
    fold_normalisation(network.late)
    loop.export(network, examples[0], [0], path)
    loop.quantise(path, ({key: value[:3] for key, value in each.items()} for each in examples), ["Gemm"], [])
    return templates


def fold_normalisation(layers: nn.Sequential) -> None:
    for i, layer in enumerate(layers):
        if isinstance(layer, nn.BatchNorm1d):
            if not layer.affine:
                layer.weight = nn.Parameter(torch.ones_like(layer.running_var))
                layer.bias = nn.Parameter(torch.zeros_like(layer.running_var))
            layers[i - 1] = nn.utils.fuse_linear_bn_eval(layers[i - 1], layer)
            layers[i] = nn.Identity()


def _inputs(view: View) -> dict[str, np.ndarray]:
    return {"ranks": view.ranks, "context": view.context.astype(np.float32) / CONTEXT_SCALE}


@torch.no_grad()
def _template(network: Projection, view: View) -> Template:
    projected = network(*(torch.from_numpy(each).to(loop.DEVICE) for each in _inputs(view).values()))
    return minutiae_template(view.minutiae, projected.cpu().numpy(), view.waves)


def _numbers(view: View) -> np.ndarray:
    """A number for each minutia that all views of its source share; negative for a spurious one."""
    return np.where(view.origins < 0, -1, view.source * MOST_MINUTIAE * 4 + view.origins)


def _link_impressions(network: Projection, untouched: list[View], same: np.ndarray) -> None:
    """Give one entry in `same` to the minutiae that pair up between impressions, never two of one impression."""
    by_finger = defaultdict(list)
    for view in untouched:
        by_finger[view.group, view.finger].append((view, _template(network, view)))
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


def minutia_pairs(
    rng: np.random.Generator, corpus: Sequence[View], same: np.ndarray | None = None
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Endless batches: row numbers of PAIRS minutiae and then of their mates, and a number for each one's finger."""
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
    real_count = min(round(PAIRS * REAL_SHARE), len(pools[0]) // 50)
    while True:
        picked = np.r_[rng.choice(pools[0], real_count), rng.choice(pools[1], PAIRS - real_count)]
        first, count = start[which[picked]], size[which[picked]]
        mates = first + (picked - first + rng.integers(1, count)) % count
        yield torch.from_numpy(rows[np.r_[picked, mates]]).to(loop.DEVICE), torch.from_numpy(finger[rows[picked]])
