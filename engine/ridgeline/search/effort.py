"""What each effort level does at each size of gallery. docs/scale.md has what these numbers find and cost."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline_schemas.requests import Effort

# Each table has (prints in the gallery, value); values between are interpolated on logarithmic scales.
CELLS = ((200, 30_000), (10_000, 12_000), (10**6, 8000))  # the most that a print's codes scan between them
# The most codes in those. Past ten million prints, a smaller share would lose mates fast.
CODES = ((10_000, 50_000), (10**6, 320_000), (10**7, 1_800_000), (10**8, 16 * 10**6), (10**9, 5 * 10**7))
RADII = ((200, 0.4), (20_000, 0.35), (10**6, 0.305))  # as a share of a code's bits
LOOKS = ((10_000, 36), (10**6, 400), (10**8, 2000), (10**9, 3000))  # subjects who get a first look
SHORTLIST = ((10**6, 4), (10**8, 40))  # subjects who get the exact re-rank, unless more candidates are asked for
LEVELS = {Effort.FAST: 0.3, Effort.NORMAL: 1, Effort.THOROUGH: 5}  # times the cells, codes, looks and shortlist
ONE_LEVEL = 5  # A model with one level of centroids needs so many times the codes, from as many times fewer cells.

# A person's best finger gets a whole search, and the others one search between them. These are for that search, as
# (the most cells and codes, the looks), each times a whole one's.
OTHER_FINGERS = 2, 0.4
BOTH_WAYS = 1.5, 0.25  # the same for all of a person's fingers, if everyone is to be searched for in turn
WHOLE = 1, 1
# A bare print's codes lie further from its mates'. So one in the probe or the gallery multiplies the scans and looks.
FOR_BARE_PRINTS = 5


@dataclass(frozen=True)
class Plan:
    cells: int
    codes: float
    radius: float
    looks: float
    share: float  # of a whole search, that each of its prints gets


def require_level(effort: Effort | str) -> None:
    if effort not in LEVELS:
        raise RidgelineError(f"effort must be one of {', '.join(Effort)}, not {effort!r}")


def plan(
    effort: Effort | str,
    prints: int,
    fingers: int = 1,
    part: tuple[float, float] = WHOLE,
    two_levels: bool = True,
    bare: bool = False,
) -> Plan:
    """How much to scan and look at among so many prints, for so many of a probe's fingers together."""
    level, searches, coarseness = LEVELS[Effort(effort)], min(part[0], fingers), 1 if two_levels else ONE_LEVEL
    level *= FOR_BARE_PRINTS if bare else 1
    return Plan(
        cells=round(level * searches * _at_size(CELLS, prints) / coarseness),
        codes=level * searches * _at_size(CODES, prints) * coarseness,
        radius=_at_size(RADII, prints),
        looks=level * part[1] * _at_size(LOOKS, prints),
        share=searches / fingers,
    )


def shortlist_length(effort: Effort | str, prints: int, top: int) -> int:
    """It is at least one more than `top`, to show whether that cuts off a match."""
    return max(round(LEVELS[Effort(effort)] * _at_size(SHORTLIST, prints)), top + 1)


@lru_cache(64)
def _at_size(table: tuple[tuple[int, float], ...], prints: int) -> float:
    sizes, values = np.log(table).T
    return float(np.exp(np.interp(np.log(max(prints, 1)), sizes, values)))
