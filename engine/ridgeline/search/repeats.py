"""Finding which of one person's prints are of the same finger.

Ten prints make 45 pairs, which would take longer to score than the search itself. So their codes vote first, as they
would in the index, and only the pairs with enough votes are scored.
"""

from collections.abc import Sequence

import numpy as np

from ridgeline.matching.hamming import hamming
from ridgeline.model.loaded import LoadedModel
from ridgeline.prints.template import Template
from ridgeline.search.voting import vote

SAME_FINGER = 45  # Prints that score this against each other count as one finger.
RADIUS = 0.3  # as a share of a code's bits
LEAST_VOTES = 4500  # which 98 in 100 real pairs of one finger get, and 5 in 100 of two fingers

Repeats = dict[tuple[int, int], float]
"""The score of each two prints that are of one finger, the later first."""


def find_repeats(loaded: LoadedModel, templates: Sequence[Template], positions: Sequence[int]) -> Repeats:
    """Prints that are said to be of one position are not compared."""
    pairs = [(i, j) for i, j in look_alikes(loaded, templates) if not 0 != positions[i] == positions[j]]
    scores = {(i, j): loaded.scorer.score(templates[i], templates[j]) for i, j in pairs}
    return {pair: score for pair, score in scores.items() if score >= SAME_FINGER}


def tell_fingers_apart(positions: Sequence[int], repeats: Repeats) -> np.ndarray:
    """A number for each print, shared by impressions of one finger: those at one position, or that match each other."""
    numbers = np.array([positions.index(position) if position else i for i, position in enumerate(positions)], int)
    for i, j in repeats:
        numbers[numbers == numbers[i]] = numbers[j]
    return numbers


def look_alikes(loaded: LoadedModel, templates: Sequence[Template], first: int = 1) -> list[tuple[int, int]]:
    """The pairs that have enough votes: of each template from the `first`, with those before it."""
    if len(templates) < 2 or len(templates[0].anchors) == 1:  # A lone anchor has nothing to agree with.
        return [(i, j) for i in range(first, len(templates)) for j in range(i)]
    codes = [loaded.quantiser.bits(each.all_codes) for each in templates]
    bits, anchors = np.concatenate(codes), np.concatenate([each.all_anchors for each in templates])
    owners, radius = np.repeat(np.arange(len(codes)), list(map(len, codes))), round(8 * bits.shape[1] * RADIUS)
    pairs, start = [], sum(map(len, codes[:first]))
    for i, own in enumerate(codes[first:], first):
        distances = hamming(bits[:start], own).ravel()
        hits = np.flatnonzero(distances < radius)
        others, code = np.divmod(hits, len(own))
        weights = (radius - distances[hits].astype(np.int64)) ** 2
        voted, votes = vote(owners[others], code, weights, anchors[others, :3], anchors[start:])
        pairs += [(i, j) for j in voted[votes >= LEAST_VOTES].tolist()]
        start += len(own)
    return pairs
