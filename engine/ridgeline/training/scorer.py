"""Fitting the score of a pair of prints, and the quality of one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ridgeline.matching.evidence import gather
from ridgeline.matching.minutiae import quality_measures
from ridgeline.prints.template import Template
from ridgeline.training import loop
from ridgeline.training.corpus import FAMILY, View

CHUNK = 2000
BATCH = 2048
IMPOSTOR_ODDS = 1000  # The fit attends most to the scores that about one impostor in a thousand or fewer reach.
# Logistic regression alone leaves open how a score grows past those, where the thresholds of large galleries lie. Two
# things settle it: mates are drawn towards a margin at about such a threshold, and twins, who look more alike than any
# other strangers at hand, are held down.
MARGIN, MARGIN_SOFTNESS, MARGIN_WEIGHT = 20, 5, 10
TWIN_SHARE = 0.015  # of the impostors' weight
RANK_POWER = 1.6  # Many views are poorer than real prints, which would otherwise all rank high among them.


@dataclass(frozen=True)
class Pairs:
    numbers: np.ndarray  # (n, 2) of templates
    measures: np.ndarray
    weights: np.ndarray  # with a mean of 1


class Measured(nn.Module):
    """Linear in some sums and their roots.

    A network that bends does no better at the error rates that can be measured, and it levels off beyond them, where
    large galleries need the score to go on growing with the evidence.
    """

    def __init__(self, measures: np.ndarray) -> None:
        super().__init__()
        expanded = self._expand(torch.from_numpy(measures))
        self.mean, self.scale = nn.Buffer(expanded.mean(0)), nn.Buffer(1 / (expanded.std(0) + 1e-3))
        self.weights = nn.Linear(expanded.shape[1], 1)

    @staticmethod
    def _expand(measures: torch.Tensor) -> torch.Tensor:
        return torch.cat([measures, measures.sqrt()], 1)

    def forward(self, measures: torch.Tensor) -> torch.Tensor:
        with torch.autocast(measures.device.type, enabled=False):
            return 3 * self.weights((self._expand(measures) - self.mean) * self.scale)[:, 0]

    @torch.no_grad()
    def of(self, pairs: Pairs) -> np.ndarray:
        parts = torch.from_numpy(pairs.measures).split(1 << 16)
        return torch.cat([self(each.to(self.mean.device)) for each in parts]).cpu().numpy()


def fit_quality(templates: Sequence[Template], mated: Pairs, score: Measured, seed: int, path: Path) -> None:
    """Quality is the rank that a print's scores against its mates are expected to have among all mated scores."""
    rng = np.random.default_rng(seed)
    rank = np.tile(score.of(mated).argsort().argsort() / len(mated.numbers), 2).astype(np.float32) ** RANK_POWER
    alone = np.stack([quality_measures(each) for each in templates])[mated.numbers.T.ravel()]
    predictor = nn.Sequential(Measured(alone), nn.Sigmoid())
    steps = min(len(alone) // 20, 1500)
    batches = (
        (torch.from_numpy(alone[i]), torch.from_numpy(rank[i])) for i in rng.integers(len(alone), size=(steps, BATCH))
    )
    loop.optimise(predictor, lambda given, wanted: functional.mse_loss(predictor(given), wanted), batches, steps, 1e-2)
    loop.export(predictor, {"measures": alone[:1]}, [0], path)


def fit_score(mated: Pairs, others: Pairs, seed: int, path: Path) -> Measured:
    """Write the network, and return it. Within the impostors' reach, its raw score is a log-likelihood ratio."""
    torch.manual_seed(seed)
    network = Measured(np.r_[mated.measures[:5000], others.measures[:20000]])
    steps = min(len(others.numbers) // 50, 6000)
    mated_rows, other_rows, weights = (
        torch.from_numpy(each).to(loop.DEVICE) for each in (mated.measures, others.measures, others.weights)
    )

    def batches() -> Iterator[loop.Batch]:
        # Nearly all impostors are easy. Draw the hard ones more often, and weigh them less to match.
        for start in range(0, steps, 200):
            with torch.no_grad():
                chance = torch.cat([network(part) for part in other_rows.split(1 << 16)]).add(-3).sigmoid() + 1e-3
            chance /= (chance * weights).mean()
            count = min(200, steps - start)
            for drawn in torch.multinomial(chance * weights, count * BATCH, replacement=True).view(count, BATCH):
                yield mated_rows[torch.randint(len(mated_rows), (BATCH,))], other_rows[drawn], 1 / chance[drawn]

    def loss(genuine: torch.Tensor, impostor: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        return pair_loss(network(genuine), network(impostor), weight)

    loop.optimise(network, loss, batches(), steps, 1e-2, decay=0.05)
    loop.export(network, {"measures": mated.measures[:1]}, [0], path)
    return network


def pair_loss(mated: torch.Tensor, others: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """The loss of raw scores of mates and of weighted impostors."""
    offset = float(np.log(IMPOSTOR_ODDS))
    missed = functional.softplus(offset - mated) + MARGIN_WEIGHT * torch.sigmoid((MARGIN - mated) / MARGIN_SOFTNESS)
    return missed.mean() + IMPOSTOR_ODDS * (weights * functional.softplus(others - offset)).mean()


def measure(templates: Sequence[Template], pairs: np.ndarray, order: float, weights: np.ndarray | None = None) -> Pairs:
    measures = loop.collect(partial(_measure_chunk, templates, pairs, order), -(-len(pairs) // CHUNK))
    weights = np.ones(len(pairs)) if weights is None else weights
    return Pairs(pairs, np.concatenate(measures), (weights / weights.mean()).astype(np.float32))


def _measure_chunk(templates: Sequence[Template], pairs: np.ndarray, order: float, number: int) -> np.ndarray:
    chunk = pairs[number * CHUNK : (number + 1) * CHUNK]
    return np.stack([gather(templates[i], templates[j], order).measures for i, j in chunk])


def mated_pairs(rng: np.random.Generator, corpus: Sequence[View], most: int) -> np.ndarray:
    """Views of one finger. Two of one real image share its noise, so they are left out."""
    by_finger = defaultdict(list)
    for number, view in enumerate(corpus):
        by_finger[view.group, view.finger, view.mirrored].append(number)
    source = np.array([view.source for view in corpus])
    real, generated = [np.empty((0, 2), int)], []
    for (group, _, _), numbers in by_finger.items():
        pairs = np.array(numbers)[np.c_[np.triu_indices(len(numbers), 1)]]
        if group:
            real.append(pairs[source[pairs[:, 0]] != source[pairs[:, 1]]])
        else:
            generated.append(pairs)
    of_generated = rng.permutation(np.concatenate(generated))[: most // 2]
    return rng.permutation(np.r_[of_generated, rng.permutation(np.concatenate(real))[: 2 * len(of_generated)]])


def impostor_pairs(rng: np.random.Generator, corpus: Sequence[View], count: int) -> tuple[np.ndarray, np.ndarray]:
    """About so many pairs of strangers, then up to a fifth as many of twins, and the weight of each."""
    families: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, view in enumerate(corpus):
        if not view.group:
            families[int(view.finger) // FAMILY][view.finger].append(number)
    related = [pair for each in families.values() for two in combinations(each.values(), 2) for pair in product(*two)]
    strangers, twins = _strangers(rng, corpus, count), rng.permutation(related)[: count // 5]
    weights = np.repeat((1 / len(strangers), TWIN_SHARE / len(twins)), (len(strangers), len(twins)))
    return np.r_[strangers, twins], weights


def _strangers(rng: np.random.Generator, corpus: Sequence[View], count: int) -> np.ndarray:
    """Pairs of different fingers. Real ones, if there are any, make half."""
    group, finger = (
        np.unique([getattr(view, key) for view in corpus], return_inverse=True)[1] for key in ("group", "finger")
    )
    members = [np.flatnonzero(group == each) for each in range(group.max() + 1)]  # The generated group sorts first.
    shares = [1.0] + [1 / max(len(members) - 1, 1)] * (len(members) - 1)
    pairs = np.concatenate(
        [rng.choice(each, (round(count * share / sum(shares)), 2)) for each, share in zip(members, shares, strict=True)]
    )
    return rng.permutation(pairs[finger[pairs[:, 0]] != finger[pairs[:, 1]]])
