"""Fitting a calibration to the raw scores of different fingers."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline.evaluation.impostors import Impostors, compare_strangers, generated_prints
from ridgeline.model.calibration import Calibration
from ridgeline.model.files import Model
from ridgeline.model.loaded import LoadedModel
from ridgeline.training.labelled import LabelledPrint
from ridgeline_schemas.model import CalibrationSpec

LEAST_PAIRS, LEAST_REAL_FINGERS = 500, 100
TAIL_PAIRS = 30  # The table follows the data for as long as this many pairs lie above.
# The conditions are fitted at four shares of the pairs. The least is RARE, or the table's end if that is rarer.
RARE, TAIL_STEPS = 0.0003, np.array((30, 10, 3, 1))
# Past the data, the tail is taken to be this much longer than it looks, since to err that way only costs misses. It
# may lengthen towards its end, so it is also at least as long as it is there.
MARGIN = 1.2
# A large overlap drives most strangers' raw scores far down, but not those of the rare look-alikes. So past the data it
# earns no credit: the tail is taken to start no lower than at even odds.
LEAST_START = 0.0
CAUTION = 1.0  # decibels off each score, since people outside a calibration reach a little higher than those in it
STEPS, RATE = 400, 0.05
PENALTIES = 0.02, 0.3  # on the squared weights of the tail's start, and of its widening


def fit_calibration(sets: Sequence[Impostors], penalties: tuple[float, float] = PENALTIES) -> CalibrationSpec:
    """Fit the strangers' tail and the table of scores. Each set holds pairs from one kind of capture."""
    raw, conditions = (np.concatenate([getattr(each, name) for each in sets]) for name in ("raw", "conditions"))
    if len(raw) < LEAST_PAIRS:
        raise RidgelineError(f"calibration needs {LEAST_PAIRS} pairs of different fingers, and has {len(raw)}")
    # A large set should not drown out the kinds of print that only small ones have.
    weights = np.concatenate([np.full(len(each.raw), max(len(each.raw), 1) ** -0.5) for each in sets])
    start, widening = _fit_tail(raw, conditions, weights / weights.sum(), penalties)
    levels = Calibration(CalibrationSpec(start, widening, [[0, 0]])).level(raw, conditions)

    reach = 10 * math.log10(len(raw) / TAIL_PAIRS)
    scores = np.r_[0, 0.5, 1.5, np.arange(3, reach - 1, 3), reach]
    knots = np.quantile(levels, 1 - 10 ** (-scores / 10)) + 1e-5 * scores
    scores -= CAUTION * np.minimum(scores / 10, 1)
    tenfold = max(MARGIN * _tenfold(levels, min(10 * TAIL_PAIRS, len(raw) // 10)), _tenfold(levels, TAIL_PAIRS))
    table = np.c_[np.r_[knots, knots[-1] + tenfold], np.r_[scores, scores[-1] + 10]]
    return CalibrationSpec(start, widening, table.round(6).tolist(), LEAST_START)


def _tenfold(levels: np.ndarray, count: int) -> float:
    """How much higher a level is that is ten times as rare, if the highest `count` have an exponential tail."""
    highest = np.sort(levels)[-count:]
    return math.log(10) * float(np.mean(highest[1:] - highest[0])) + 1e-5


def _fit_tail(
    raw: np.ndarray, conditions: np.ndarray, weights: np.ndarray, penalties: tuple[float, float]
) -> tuple[list[float], list[float]]:
    """Quantile regression for an exponential tail: where it starts, and the logarithm of how much it widens."""
    if not conditions.shape[1]:
        return [0], [0]
    mean, spread = conditions.mean(0), conditions.std(0) + 1e-6
    given = np.c_[np.ones(len(raw)), (conditions - mean) / spread]
    shares = TAIL_STEPS[:, None] * min(RARE, TAIL_PAIRS / len(raw))
    decades, decay = np.log10(shares[0] / shares), np.outer(penalties, np.ones(given.shape[1]))
    decay[0, 0] = 0

    def gradient(values: np.ndarray) -> np.ndarray:
        """Of the pinball loss. The values are the two rows of weights, and the raw score that a tenfold rarity adds."""
        tail, tenfold = values[:-1].reshape(2, -1), values[-1]
        start, widening = tail @ given.T
        rise = np.exp(np.maximum(widening, 0)) * decades
        pull = (1 - (raw > start + tenfold * rise) / shares) * weights / len(shares)
        by_rise = (pull * rise).sum(0)
        of_tail = np.stack((pull.sum(0), by_rise * tenfold * (widening > 0))) @ given + 2 * decay * tail
        return np.append(of_tail, by_rise.sum())

    first = np.zeros((2, given.shape[1]))
    first[:, 0] = np.quantile(raw, 1 - shares.max()), 0.01
    tail = _descend(gradient, np.append(first, math.log(10)))[:-1].reshape(2, -1)
    slopes = tail[:, 1:] / spread
    start, widening = np.c_[tail[:, 0] - slopes @ mean, slopes].round(6).tolist()
    return start, widening


def _descend(gradient: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    """Adam, with a rate that falls as a cosine."""
    mean, square = np.zeros_like(values), np.zeros_like(values)
    for step in range(1, STEPS + 1):
        slope, rate = gradient(values), RATE * (1 + math.cos(math.pi * (step - 1) / STEPS)) / 2
        mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
        values = values - rate * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    return values


def recalibrated(model: Model, real: Sequence[LabelledPrint], effort: float, seed: int) -> Model:
    """The model with a calibration on these prints or, if they are of too few fingers, on generated ones."""
    if len({each.finger for each in real}) >= LEAST_REAL_FINGERS:
        prints = [(each.image, each.finger) for each in real]
    else:
        prints = generated_prints(max(round(1500 * effort**0.5), 60), seed)
    return model.changed(calibration=fit_calibration([compare_strangers(LoadedModel(model), prints)]))
