"""Choosing what a probe's print scans: which lists, in which classes, and of which digits."""

import numpy as np

from ridgeline.gallery.selection import Selection
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.index.filing import UNLIKELY_SHARE, digit_of, likely_classes
from ridgeline.model.loaded import load_model
from ridgeline.prints.features import Features
from ridgeline.search import scan
from ridgeline.search.effort import Plan
from ridgeline_schemas.patterns import PATTERNS
from ridgeline_schemas.requests import SearchOptions

SUBJECTS_A_CODE = 100  # whose hits may vote, or twice `top` if that is more
SUREST_CODES = 40  # A finger that has only a share of a search spends it on so many minutiae.
# A scan's cost, in bits, is its list's distance from the code, less this share of the nearest list's, so that codes
# far from every list still get some scans; and these many more for each e-fold of the list's length.
NEAREST_LIST_CREDIT, LONG_LIST_BITS = 0.75, 3.0


def make_query(
    snapshot: Snapshot, selection: Selection, scanner: scan.Scanner, probe: Features, plan: Plan, options: SearchOptions
) -> scan.Query:
    """The scans for one print. The classes that the classifier finds unlikely get only the best of them."""
    quantiser = load_model(snapshot.model).quantiser
    bits = quantiser.bits(probe.template)
    if plan.codes and plan.share < 1 and not probe.template.others:
        bits = bits[:SUREST_CODES]
    lists, distances = quantiser.nearest(bits, plan.lists)
    if plan.codes:
        # The budget is for the prints that are searched, and the lists hold the others too.
        budget = plan.codes * len(probe.template.scales) * snapshot.catalogue.prints / selection.prints
        sizes = scanner.list_sizes(snapshot).take(lists.ravel(), 0)
        scans, everywhere, any_digit = _affordable(distances, sizes, probe.finger, budget, plan.share)
    else:
        scans, any_digit = np.arange(lists.size), np.ones(lists.size, bool)
        everywhere = scans % lists.shape[1] < UNLIKELY_SHARE * lists.shape[1]
    order = np.argsort(lists.ravel()[scans], kind="stable")  # A list that two codes scan is read once.
    return scan.Query(
        bits=bits,
        codes=scans[order] // lists.shape[1],
        lists=lists.ravel()[scans[order]],
        everywhere=everywhere[order],
        likely=frozenset(PATTERNS) if options.all_classes else likely_classes(probe.probabilities),
        # A lone anchor has nothing to agree with, so only distance can choose among its hits.
        radius=round(8 * bits.shape[1] * plan.radius) if len(probe.template.anchors) > 1 else 8 * bits.shape[1] + 1,
        subjects=max(round(SUBJECTS_A_CODE * min(2 * plan.share, 1)), 2 * options.top),
        finger=probe.finger,
        any_digit=any_digit[order],
        among=selection.packed,
    )


def _affordable(
    distances: np.ndarray, sizes: np.ndarray, finger: int, budget: float, share: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The likeliest scans that fit the budget; which of them cover the unlikely classes; and which cover every digit.

    The budget counts codes, because lists differ tenfold in length. A finger that has only a `share` of it scans its
    own digit first, spends what is left on the others, and leaves out the unlikely classes.
    """
    whole = sizes.sum(1)
    own = sizes[:, 0] + sizes[:, digit_of(finger)] if finger else whole
    cost = (distances - NEAREST_LIST_CREDIT * distances[:, :1]).ravel() + LONG_LIST_BITS * np.log(whole + 1.0)
    order = np.argsort(cost, kind="stable")
    in_whole, in_own = np.cumsum(whole[order]), np.cumsum(own[order])
    count = max(min(int(in_whole.searchsorted(budget)), int(in_own.searchsorted(share * budget))), 1)
    everywhere = in_whole[:count] < (UNLIKELY_SHARE * budget if share == 1 else 0)
    any_digit = (in_whole - in_own)[:count] <= (share * budget - in_own[count - 1] if share < 1 else np.inf)
    return order[:count], everywhere, any_digit
