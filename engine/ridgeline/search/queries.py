"""Choosing the cells that a probe's prints scan, and putting a cost on each scan: the lower, the likelier a mate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ridgeline.index.filing import class_odds
from ridgeline.index.quantiser import Quantiser
from ridgeline.prints.features import Features
from ridgeline.runtime.kernels import kernel
from ridgeline.search.effort import Plan
from ridgeline_schemas.patterns import PATTERNS

SUREST_CODES = 40  # A finger that has only a share of a search spends it on so many minutiae.
# A scan's cost is its cell's distance from the code, less this share of the nearest cell's, so that codes far from
# every cell still get some scans...
NEAREST_CELL_CREDIT = 0.9
# ...and so much more for each e-fold of doubt about the minutia, and of odds against the class.
DOUBTFUL_MINUTIA, UNLIKELY_CLASS = 900, 150
IN_EVERY_CLASS = 0.03  # This share of the scans, the cheapest, costs the same in every class, so that none is left out.


@dataclass(frozen=True)
class Query:
    """The scans of one or more prints."""

    bits: np.ndarray  # the prints' codes
    anchors: np.ndarray  # their minutiae
    prints: np.ndarray  # and which print each is of
    positions: np.ndarray  # of each print; 0 if unknown
    cells: np.ndarray  # which cell each scan is of, in rising order
    codes: np.ndarray  # which code it is for
    costs: np.ndarray  # from 0
    costs_by_class: np.ndarray  # the same in the index of each of PATTERNS, (classes, scans)
    highest_cost: int  # that any scan may have
    radius: int


def make_query(quantiser: Quantiser, prints: Sequence[Features], plan: Plan) -> Query:
    """It depends on the gallery only by the plan, so every partition makes the same one."""
    templates = [each.template for each in prints]
    used = [slice(SUREST_CODES if plan.share < 1 and not each.others else None) for each in templates]
    own = [each.all_anchors[some] for each, some in zip(templates, used, strict=True)]
    codes = np.concatenate([each.all_codes[some] for each, some in zip(templates, used, strict=True)])
    anchors, owners = np.concatenate(own), np.arange(len(own)).repeat(list(map(len, own)))
    first_cells, distances = quantiser.around(codes, -(-plan.cells // len(codes)))
    doubt = -DOUBTFUL_MINUTIA * np.log(np.maximum(anchors[:, 3], 0.05, dtype=np.float64))
    offsets = np.rint(doubt - NEAREST_CELL_CREDIT * distances.min((1, 2))).astype(np.int64)
    scans = np.sort(_cheapest(first_cells, distances, offsets, plan.cells))
    scanning, costs = scans >> 16 & 0xFFFF, (scans & 0xFFFF).astype(np.int16)
    of_classes = -UNLIKELY_CLASS * np.log(
        [*(class_odds(each.probabilities) for each in prints), np.ones(len(PATTERNS))]
    )
    sure = costs <= np.partition(costs, count := int(IN_EVERY_CLASS * len(costs)))[count]
    return Query(
        bits=quantiser.bits(codes),
        anchors=anchors,
        prints=owners,
        positions=np.array([each.finger for each in prints]),
        cells=scans >> 32,
        codes=scanning,
        costs=costs,
        costs_by_class=costs + np.rint(of_classes.T).astype(np.int16).take(np.where(sure, -1, owners[scanning]), 1),
        highest_cost=int(costs.max()),
        # A lone anchor has nothing to agree with, so only distance can choose among its hits.
        radius=round(codes.shape[1] * plan.radius) if len(anchors) > len(prints) else codes.shape[1] + 1,
    )


@kernel
def _cheapest(first_cells: np.ndarray, distances: np.ndarray, offsets: np.ndarray, count: int) -> np.ndarray:
    """About `count` scans, each as its cell, code and cost in one number."""
    rows = distances.reshape(len(distances), -1)
    least = min([rows[i].min() + offsets[i] for i in range(len(rows))])
    low, high = least, least + (1 << 12)
    while low < high:
        cut = (low + high) // 2
        low, high = (low, cut) if _count_within(rows, offsets, cut) >= count else (cut + 1, high)
    scans, found = np.empty(_count_within(rows, offsets, low) + 1, np.int64), 0
    for i in range(len(distances)):
        for k in range(distances.shape[1]):
            row, limit = distances[i, k], np.int16(low - offsets[i])
            if _count(row, limit):
                base = (first_cells[i, k] << 32 | i << 16) + offsets[i] - least
                for j in range(len(row)):
                    scans[found] = base + (j << 32) + row[j]
                    found += row[j] <= limit
    return scans[:found]


@kernel
def _count_within(rows: np.ndarray, offsets: np.ndarray, cut: int) -> int:
    return sum([_count(rows[i], np.int16(cut - offsets[i])) for i in range(len(rows))])


@kernel
def _count(row: np.ndarray, limit: np.int16) -> int:
    total = np.int32(0)
    for j in range(len(row)):
        total = np.int32(total + np.int32(row[j] <= limit))
    return int(total)
