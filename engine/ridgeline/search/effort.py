"""What each effort level does at each size of gallery. docs/scale.md has what these numbers find and cost."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline_schemas.requests import Effort

# Each table has (prints in the gallery, value); values between are interpolated on logarithmic scales.
LISTS = ((500, 96), (10_000, 40), (1_000_000, 8))  # the most that one code scans
RADII = ((200, 0.38), (20_000, 0.34), (1_000_000, 0.3))  # as a share of a code's bits
CODES = ((10_000, 250_000), (1_000_000, 800_000), (10**9, 8 * 10**8))  # to scan for one print, in all classes
SHORTLISTS = ((1000, 24), (1_000_000, 12), (10**9, 120))
LEVELS = {Effort.FAST: 0.3, Effort.NORMAL: 1, Effort.THOROUGH: 5}  # times the lists, the codes and the shortlist
# Nearly every mate that the index loses is a fragment's. So a probe with fewer anchors than this gets more effort.
FRAGMENT, MOST_FOR_A_FRAGMENT = 40, 4
# A person's best finger gets a whole search. The others share the codes of so many more, the next best getting so many
# parts to their one, and none less than it would among ten fingers.
OTHER_FINGERS, NEXT_BEST = ((10_000, 4), (1_000_000, 2)), 2


@dataclass(frozen=True)
class Plan:
    lists: int
    radius: float
    codes: float | None  # A small gallery needs no such limit.
    shortlist: float  # the places that this finger adds to it
    share: float  # of those codes that this finger may scan


def require_level(effort: Effort | str) -> None:
    if effort not in LEVELS:
        raise RidgelineError(f"effort must be one of {', '.join(Effort)}, not {effort!r}")


def plan(effort: Effort | str, prints: int, anchors: int, rank: int = 0, fingers: int = 1) -> Plan:
    """How much to scan and re-rank among so many prints, for the probe's print of this rank, with so many anchors."""
    share = _share(prints, rank, fingers) if rank else 1
    times = LEVELS[Effort(effort)] * (min(max(FRAGMENT / anchors, 1) ** 2, MOST_FOR_A_FRAGMENT) if share == 1 else 1)
    return Plan(
        lists=max(round(times * _at_size(LISTS, prints)), 4),
        radius=_at_size(RADII, prints),
        codes=times * _at_size(CODES, prints) if prints > CODES[0][0] else None,
        # A mate that is found at all nearly always has the most votes, so the shortlist can shrink faster.
        shortlist=times * _at_size(SHORTLISTS, prints) * share**3,
        share=share,
    )


def _share(prints: int, rank: int, fingers: int) -> float:
    parts = [NEXT_BEST, *[1] * 8][: fingers - 1]
    return min(_at_size(OTHER_FINGERS, prints) * parts[min(rank, len(parts)) - 1] / sum(parts), 1)


@lru_cache(64)
def _at_size(table: tuple[tuple[int, float], ...], prints: int) -> float:
    sizes, values = np.log(table).T
    return float(np.exp(np.interp(np.log(max(prints, 1)), sizes, values)))
