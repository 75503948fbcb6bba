"""Comparing a few prints with a few others, without the index: a subject's new prints with their old, or a case's."""

from collections.abc import Sequence
from itertools import compress, product

import numpy as np

from ridgeline.model.loaded import LoadedModel
from ridgeline.prints.features import Features
from ridgeline.prints.template import Template
from ridgeline.search.agreement import AGREES, FINGERS, Agreement, Side, count_fingers
from ridgeline.search.repeats import SAME_FINGER, find_repeats, look_alikes, tell_fingers_apart

FEW_PAIRS = 10  # that are all scored; of more, only those with enough votes are


def score_table(loaded: LoadedModel, first: Sequence[Features], second: Sequence[Features]) -> np.ndarray:
    """Scores, (first, second), or NaN. A print meets those at its position and, unless one is its finger, the rest."""
    scores = np.full((len(first), len(second)), np.nan)
    for row, own in zip(scores, first, strict=True):
        placed = np.array([0 < own.finger == each.finger for each in second], bool)
        for columns in (placed, ~placed):
            if not (row >= SAME_FINGER).any():
                row[columns] = [loaded.scorer.score(own.template, each.template) for each in compress(second, columns)]
    return scores


def compare_with_own(loaded: LoadedModel, new: Sequence[Features], own: Sequence[Features]) -> Agreement:
    """How many new fingers agree and disagree with a subject's. Where none could disagree, none is compared."""
    first, second = {each.finger for each in new}, {each.finger for each in own}
    too_many = 0 in first | second and len(new) + len(own) > FINGERS
    if not (new and own and (first & second - {0} or too_many)):
        return Agreement(0, 0)
    return count_fingers(score_table(loaded, new, own), side_of(loaded, new), side_of(loaded, own))


def disagreeing(loaded: LoadedModel, prints: Sequence[Features]) -> int:
    """How many of one subject's fingers have clear prints that are plainly not of one finger."""
    clearest, *others = ([prints[i] for i in each] for each in in_rounds(prints))
    return max((compare_with_own(loaded, each, clearest).disagree for each in others), default=0)


def in_rounds(prints: Sequence[Features]) -> list[list[int]]:
    """The indexes of each known position's clearest print, then those of each one's next clearest, and so on."""
    rounds: list[dict[int, int]] = [{}]
    for number in sorted(range(len(prints)), key=lambda each: -prints[each].quality):
        if position := prints[number].finger:
            rounds += [{}] * (position in rounds[-1])
            next(each for each in rounds if position not in each)[position] = number
    return [list(each.values()) for each in rounds]


def may_share_a_finger(loaded: LoadedModel, first: Sequence[Template], second: Sequence[Template]) -> bool:
    """A quick test, which errs towards yes."""
    together, pairs = [*first, *second], list(product(range(len(first), len(first) + len(second)), range(len(first))))
    if len(pairs) > FEW_PAIRS:
        pairs = [(i, j) for i, j in look_alikes(loaded, together, len(first)) if j < len(first)]
    return any(loaded.scorer.score(together[i], together[j]) >= AGREES for i, j in pairs)


def side_of(loaded: LoadedModel, prints: Sequence[Features]) -> Side:
    def fingers(chosen: np.ndarray) -> np.ndarray:
        own = [prints[i].finger for i in chosen]
        return tell_fingers_apart(own, find_repeats(loaded, [prints[i].template for i in chosen], own))

    positions, qualities = np.array([(each.finger, each.quality) for each in prints]).T
    return Side(positions, qualities, fingers)
