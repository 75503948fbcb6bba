"""Fitting the score of a pair of prints, and the quality of one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ridgeline.matching.evidence import gather
from ridgeline.matching.minutiae import quality_measures
from ridgeline.prints.template import Template
from ridgeline.training import loop
from ridgeline.training.corpus import View

CHUNK = 2000
BATCH = 2048
IMPOSTOR_ODDS = 300  # The fit attends most to the scores that about one impostor in a thousand or fewer reach.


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


def fit_scorer(
    corpus: Sequence[View],
    templates: Sequence[Template],
    order: float,
    impostors: int,
    seed: int,
    scorer: Path,
    quality: Path,
) -> None:
    """Write both networks."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    of_mates = mated_pairs(rng, corpus, impostors // 8)
    mated, others = (measure(templates, pairs, order) for pairs in (of_mates, unmated_pairs(rng, corpus, impostors)))
    network = fit_score(rng, mated, others)
    loop.export(network, {"measures": mated[:1]}, [0], scorer)
    mated_scores = network(torch.from_numpy(mated)).detach().numpy()

    # Quality is the rank that a print's scores against its mates are expected to have among all mated scores.
    rank = np.tile(mated_scores.argsort().argsort() / len(mated), 2).astype(np.float32)
    alone = np.stack([quality_measures(each) for each in templates])[of_mates.T.ravel()]
    predictor = nn.Sequential(Measured(alone), nn.Sigmoid())
    steps = min(len(alone) // 20, 1500)
    batches = (
        (torch.from_numpy(alone[i]), torch.from_numpy(rank[i])) for i in rng.integers(len(alone), size=(steps, BATCH))
    )
    loop.optimise(predictor, lambda given, wanted: functional.mse_loss(predictor(given), wanted), batches, steps, 1e-2)
    loop.export(predictor, {"measures": alone[:1]}, [0], quality)


def fit_score(rng: np.random.Generator, mated: np.ndarray, others: np.ndarray) -> Measured:
    """Logistic regression, so that the raw score is a log-likelihood ratio."""
    network = Measured(np.r_[mated[:5000], others[:20000]])
    steps = min(len(others) // 50, 6000)
    mated_rows, other_rows = (torch.from_numpy(each).to(loop.DEVICE) for each in (mated, others))

    def batches() -> Iterator[loop.Batch]:
        # Nearly all impostors are easy. Draw the hard ones more often, and weigh them less to match.
        for start in range(0, steps, 200):
            with torch.no_grad():
                chance = torch.cat([network(part) for part in other_rows.split(1 << 16)]).add(-3).sigmoid() + 1e-3
            chance /= chance.mean()
            count = min(200, steps - start)
            for drawn in torch.multinomial(chance, count * BATCH, replacement=True).view(count, BATCH):
                yield mated_rows[torch.randint(len(mated), (BATCH,))], other_rows[drawn], 1 / chance[drawn]

    def loss(genuine: torch.Tensor, impostor: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        offset = float(np.log(IMPOSTOR_ODDS))
        missed = functional.softplus(offset - network(genuine)).mean()
        return missed + IMPOSTOR_ODDS * (weight * functional.softplus(network(impostor) - offset)).mean()

    loop.optimise(network, loss, batches(), steps, 1e-2, decay=0.05)
    return network.cpu()


def measure(templates: Sequence[Template], pairs: np.ndarray, order: float) -> np.ndarray:
    return np.concatenate(loop.collect(partial(_measure_chunk, templates, pairs, order), -(-len(pairs) // CHUNK)))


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


def unmated_pairs(rng: np.random.Generator, corpus: Sequence[View], count: int) -> np.ndarray:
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
