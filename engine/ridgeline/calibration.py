"""Scores that mean an error rate: two different fingers reach a score of s once in 10^(s / 10) comparisons."""

import math

import numpy as np

from ridgeline.errors import RidgelineError

LEAST_PAIRS = 500
TAIL_PAIRS = 30  # The table follows the data for as long as this many pairs lie above.


def decibels(rate: float, name: str = "a rate") -> float:
    if not 0 < rate < 1:
        raise RidgelineError(f"{name} must lie between 0 and 1, not {rate}")
    return -10 * math.log10(rate)


def calibrated(raw: float, knots: np.ndarray) -> float:
    (before, low), (last, high) = knots[-2:]
    score = high + (raw - last) * (high - low) / (last - before) if raw > last else np.interp(raw, *knots.T)
    return round(float(score), 2)


def fit_calibration(impostors: np.ndarray) -> list[list[float]]:
    """Knots from raw impostor scores: their own quantiles, then an exponential tail fitted to the highest."""
    if len(impostors) < LEAST_PAIRS:
        raise RidgelineError(f"calibration needs {LEAST_PAIRS} pairs of different fingers, and has {len(impostors)}")
    reach = decibels(TAIL_PAIRS / len(impostors))
    scores = np.r_[0, 0.5, 1.5, np.arange(3, reach - 1, 3), reach]
    raws = np.quantile(impostors, 1 - 10 ** (-scores / 10)) + 1e-6 * scores
    highest = np.sort(impostors)[-min(10 * TAIL_PAIRS, len(impostors) // 10) :]
    tenfold = math.log(10) * np.mean(highest[1:] - highest[0]) + 1e-6
    return np.c_[np.r_[raws, raws[-1] + tenfold], np.r_[scores, reach + 10]].round(7).tolist()
