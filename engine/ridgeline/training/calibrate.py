"""Fitting a calibration to the raw scores of different fingers."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from ridgeline.errors import RidgelineError
from ridgeline.evaluation.impostors import Impostors
from ridgeline.model.calibration import Calibration
from ridgeline_schemas.model import CalibrationSpec

LEAST_PAIRS = 500
TAIL_PAIRS = 30  # The table follows the data for as long as this many pairs lie above.
TAIL_SHARES = (0.01, 0.003, 0.001, 0.0003)
# Past the data, the tail is taken to be this much longer than it looks: to err that way only costs misses.
MARGIN = 1.2
CAUTION = 1.0  # decibels off each score, since people outside a calibration reach a little higher than those in it
STEPS = 400


def fit_calibration(sets: Sequence[Impostors]) -> CalibrationSpec:
    """Fit the strangers' tail and the table of scores. Each set holds pairs from one kind of capture."""
    raw, conditions = (np.concatenate([getattr(each, name) for each in sets]) for name in ("raw", "conditions"))
    if len(raw) < LEAST_PAIRS:
        raise RidgelineError(f"calibration needs {LEAST_PAIRS} pairs of different fingers, and has {len(raw)}")
    # A large set should not drown out the kinds of print that only small ones have.
    weights = np.concatenate([np.full(len(each.raw), max(len(each.raw), 1) ** -0.5) for each in sets])
    start, widening = _fit_tail(raw, conditions, weights / weights.sum())
    levels = Calibration(CalibrationSpec(start, widening, [[0, 0]])).level(raw, conditions)

    reach = 10 * math.log10(len(raw) / TAIL_PAIRS)
    scores = np.r_[0, 0.5, 1.5, np.arange(3, reach - 1, 3), reach]
    knots = np.quantile(levels, 1 - 10 ** (-scores / 10)) + 1e-5 * scores
    scores -= CAUTION * np.minimum(scores / 10, 1)
    highest = np.sort(levels)[-min(10 * TAIL_PAIRS, len(raw) // 10) :]
    tenfold = MARGIN * math.log(10) * np.mean(highest[1:] - highest[0]) + 1e-5
    return CalibrationSpec(
        start, widening, np.c_[np.r_[knots, knots[-1] + tenfold], np.r_[scores, scores[-1] + 10]].round(6).tolist()
    )


def _fit_tail(raw: np.ndarray, conditions: np.ndarray, weights: np.ndarray) -> tuple[list[float], list[float]]:
    """Quantile regression for an exponential tail: where it starts, and the logarithm of how much it widens."""
    if not conditions.shape[1]:
        return [0], [0]
    mean, spread = conditions.mean(0), conditions.std(0) + 1e-6
    given, scores, weight, shares = (
        torch.tensor(each, dtype=torch.float32)
        for each in (
            np.c_[np.ones(len(raw)), (conditions - mean) / spread],
            raw,
            weights,
            np.array(TAIL_SHARES)[:, None],
        )
    )
    tail, tenfold = torch.zeros(2, given.shape[1]), torch.tensor(math.log(10))
    tail[0, 0], tail[1, 0] = float(np.quantile(raw, 1 - TAIL_SHARES[0])), 0.01
    optimiser = torch.optim.Adam([tail.requires_grad_(), tenfold.requires_grad_()], 0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        start, widening = tail @ given.T
        quantiles = start + tenfold * widening.relu().exp() * torch.log10(TAIL_SHARES[0] / shares)
        pinball = ((quantiles + (scores - quantiles).relu() / shares) @ weight).mean()
        optimiser.zero_grad()
        (pinball + 0.02 * tail[0, 1:].square().sum() + 0.3 * tail[1].square().sum()).backward()
        optimiser.step()
        schedule.step()
    slopes = tail.detach().numpy()[:, 1:] / spread
    start, widening = np.c_[tail.detach().numpy()[:, 0] - slopes @ mean, slopes].round(6).tolist()
    return start, widening
