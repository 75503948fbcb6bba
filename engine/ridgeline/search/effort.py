"""What each effort level does at each size of gallery. docs/scale.md has the measurements behind these numbers."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline_schemas.requests import Effort

# Each table has (prints in the gallery, value); values between are interpolated on logarithmic scales.
LISTS = ((500, 128), (10_000, 40), (1_000_000, 8))  # the most that one code scans
RADII = ((200, 0.38), (20_000, 0.34), (1_000_000, 0.3))  # as a share of a code's bits
CODES = ((10_000, 250_000), (1_000_000, 900_000), (10**9, 9 * 10**8))  # to scan for one print, in all classes
SHORTLISTS = ((1000, 24), (1_000_000, 12), (10**9, 120))
LEVELS = {Effort.FAST: 0.3, Effort.NORMAL: 1, Effort.THOROUGH: 5}  # times the lists, the codes and the shortlist


@dataclass(frozen=True)
class Plan:
    lists: int
    radius: float
    codes: float | None  # A small gallery needs no such limit.
    shortlist: int


@lru_cache(64)
def plan(effort: Effort | str, prints: int) -> Plan:
    if effort not in LEVELS:
        raise RidgelineError(f"effort must be one of {', '.join(Effort)}, not {effort!r}")
    times = LEVELS[Effort(effort)]
    shortlist = round(times * _at_size(SHORTLISTS, prints))
    codes = times * _at_size(CODES, prints) if prints > CODES[0][0] else None
    return Plan(max(round(times * _at_size(LISTS, prints)), 4), _at_size(RADII, prints), codes, shortlist)


def _at_size(table: tuple[tuple[int, float], ...], prints: int) -> float:
    sizes, values = np.log(table).T
    return float(np.exp(np.interp(np.log(max(prints, 1)), sizes, values)))
