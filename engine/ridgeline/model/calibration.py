"""Scores that mean an error rate: two different fingers reach a score of s once in 10^(s / 10) comparisons.

Strangers' raw scores run higher between some kinds of print than others: large rolled prints offer more to agree on by
chance. So a raw score is first measured against the strangers' tail for its pair's conditions, then read off one table.
"""

import math

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline_schemas.model import CalibrationSpec


def decibels(rate: float, name: str) -> float:
    if not 0 < rate < 1:
        raise RidgelineError(f"{name} must lie between 0 and 1, not {rate}")
    return -10 * math.log10(rate)


class Calibration:
    def __init__(self, spec: CalibrationSpec) -> None:
        self._tail = np.array([spec.start, spec.widening])
        self._levels, self._scores = np.array(spec.knots).T
        self._least_start = -math.inf if spec.least_start is None else spec.least_start

    def level(self, raw: np.ndarray | float, conditions: np.ndarray) -> np.ndarray:
        """A raw score's height in the strangers' tail for its pair's `conditions`, which are (..., c)."""
        start, widening = (conditions @ self._tail[:, 1:].T + self._tail[:, 0]).T
        return (raw - start) * np.exp(-np.maximum(widening, 0))

    def score(self, raw: np.ndarray | float, conditions: np.ndarray) -> np.ndarray:
        level, levels, scores = self.level(raw, conditions), self._levels, self._scores
        slope = (scores[-1] - scores[-2]) / (levels[-1] - levels[-2])
        ceiling = scores[-2] + slope * np.maximum(raw - self._least_start - levels[-2], 0)
        return np.minimum(np.interp(level, levels, scores) + slope * np.maximum(level - levels[-1], 0), ceiling)
