"""Which prints are compared with which. A finger is a subject and position."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

MOST_IMPOSTOR_PAIRS = 200_000


@dataclass(frozen=True)
class Protocol:
    """Which prints of a labelled set are enrolled, and which are probes. They are numbered in the source's order."""

    fingers: np.ndarray  # a number for each print's finger
    enrolled: np.ndarray  # each finger's first impression
    probes: np.ndarray  # its others
    apart: bool = False  # whether those two came from separate sources instead

    @classmethod
    def of(cls, fingers: Sequence[str], impressions: Sequence[int | None]) -> Protocol:
        by_finger = defaultdict(list)
        for number in sorted(range(len(fingers)), key=lambda n: impressions[n] or 0):
            by_finger[fingers[number]].append(number)
        enrolled = np.array(sorted(numbers[0] for numbers in by_finger.values()), int)
        return cls(
            np.unique(fingers, return_inverse=True)[1], enrolled, np.setdiff1d(np.arange(len(fingers)), enrolled)
        )

    @classmethod
    def of_two(cls, fingers: Sequence[str], enrolled: int) -> Protocol:
        """The first so many prints are enrolled, and the rest are probes."""
        return cls(
            np.unique(fingers, return_inverse=True)[1], np.arange(enrolled), np.arange(enrolled, len(fingers)), True
        )

    def pairs(self) -> np.ndarray:
        """The (n, 2) pairs to compare: of two impressions, the second with every first; of more, all with all.

        With separate sources, it is each probe with each enrolled print. Every mated pair is there.
        Of the others, a seeded sample is taken if there are too many.
        """
        by_finger = np.split(np.argsort(self.fingers, kind="stable"), np.cumsum(np.bincount(self.fingers))[:-1])
        mated = np.concatenate([prints[np.c_[np.triu_indices(len(prints), 1)[::-1]]] for prints in by_finger])
        if self.apart:
            mated = mated[(mated[:, 0] >= len(self.enrolled)) & (mated[:, 1] < len(self.enrolled))]
        all_against_all = max(map(len, by_finger)) > 2 and not self.apart
        everything = np.arange(len(self.fingers))
        first, second = (everything, everything) if all_against_all else (self.probes, self.enrolled)
        others = sample_pairs(first, second, MOST_IMPOSTOR_PAIRS * (1 + all_against_all))
        keep = self.fingers[others[:, 0]] != self.fingers[others[:, 1]]
        return np.r_[mated, others[keep & (others[:, 0] > others[:, 1]) if all_against_all else keep]]


def sample_pairs(first: np.ndarray, second: np.ndarray, most: int) -> np.ndarray:
    """(n, 2), in order: every pair, or a seeded sample of them."""
    total = len(first) * len(second)
    drawn = np.sort(np.random.default_rng(0).choice(total, min(total, most), replace=False))
    return np.c_[first[drawn // len(second)], second[drawn % len(second)]]
