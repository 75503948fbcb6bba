"""Made-up people. Every print follows from (seed, subject, finger, impression) alone, so any part can be made alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ridgeline.generator.impression import touch
from ridgeline.generator.skin import grow_skin
from ridgeline_schemas.patterns import PATTERNS, Pattern

# Wilson, Candela and Watson (1994) give arch 3.7%, tented arch 2.9%, loops 65.5% and whorls 27.9%. Twin loops are split
# from their whorls here, and loops mostly open towards the little finger.
RIGHT_HAND = dict(zip(PATTERNS, (0.037, 0.029, 0.05, 0.603, 0.219, 0.06, 0.002), strict=True))
LEFT_HAND = RIGHT_HAND | {
    Pattern.LEFT_LOOP: RIGHT_HAND[Pattern.RIGHT_LOOP],
    Pattern.RIGHT_LOOP: RIGHT_HAND[Pattern.LEFT_LOOP],
}
FINGER_ORDER = (2, 7, 3, 8, 1, 6, 4, 9, 5, 10)
"""Index fingers first, as enrolment takes them."""


@dataclass(frozen=True)
class GeneratedPrint:
    subject: str
    finger: int
    impression: int
    pattern: Pattern
    image: np.ndarray


def generate(seed: int, subjects: Iterable[int], fingers: int, impressions: Iterable[int]) -> Iterator[GeneratedPrint]:
    """Prints at 500 dpi of the numbered subjects. Impressions count from 1."""
    impressions = tuple(impressions)
    for subject in subjects:
        skin_condition = np.random.default_rng((seed, subject)).beta(2, 2.1)
        for finger in FINGER_ORDER[:fingers]:
            rng = np.random.default_rng((seed, subject, finger))
            pattern = PATTERNS[rng.choice(len(PATTERNS), p=list((RIGHT_HAND if finger <= 5 else LEFT_HAND).values()))]
            skin = grow_skin(rng, pattern)
            for impression in impressions:
                rng = np.random.default_rng((seed, subject, finger, impression))
                hardship = float(0.5 * skin_condition + 0.5 * rng.beta(1.5, 1.5))
                image = touch(rng, skin, hardship).image
                yield GeneratedPrint(f"g{seed}-{subject:07d}", finger, impression, pattern, image)
