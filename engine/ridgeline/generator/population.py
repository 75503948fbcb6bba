"""Made-up people. Every print follows from (seed, subject, finger, impression) alone, so any part can be made alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np

from ridgeline.generator import hands
from ridgeline.generator.impression import touch
from ridgeline.generator.skin import Skin, grow_skin
from ridgeline.prints.positions import SLAPS
from ridgeline_schemas.patterns import PATTERNS, Pattern

# Wilson, Candela and Watson (1994) give arch 3.7%, tented arch 2.9%, loops 65.5% and whorls 27.9%. Twin loops are split
# from their whorls here, and loops mostly open towards the little finger.
RIGHT_HAND = dict(zip(PATTERNS, (0.037, 0.029, 0.05, 0.603, 0.219, 0.06, 0.002), strict=True))
MIRRORED = {Pattern.LEFT_LOOP: Pattern.RIGHT_LOOP, Pattern.RIGHT_LOOP: Pattern.LEFT_LOOP}
# A person's classes go together. These are the chances that a left finger takes the class of the same right one,
# mirrored, and that a right finger takes that of another. Neither changes how common each class is.
LIKE_OTHER_HAND, LIKE_OTHER_FINGER = 0.55, 0.4
FINGER_ORDER = (2, 7, 3, 8, 1, 6, 4, 9, 5, 10)
"""Index fingers first, as enrolment takes them."""


@dataclass(frozen=True)
class GeneratedPrint:
    subject: str
    finger: int
    impression: int
    pattern: Pattern
    image: np.ndarray


def subject_name(seed: int, subject: int) -> str:
    return f"g{seed}-{subject:07d}"


def generate(seed: int, subjects: Iterable[int], fingers: int, impressions: Iterable[int]) -> Iterator[GeneratedPrint]:
    """Prints at 500 dpi of the numbered subjects. Impressions count from 1."""
    impressions = tuple(impressions)
    for subject in subjects:
        for finger, pattern, skin in islice(grow_fingers(seed, subject), fingers):
            for impression in impressions:
                rng = np.random.default_rng((seed, subject, finger, impression))
                image = touch(rng, skin, _hardship(rng, seed, subject)).image
                yield GeneratedPrint(subject_name(seed, subject), finger, impression, pattern, image)


def generate_slaps(seed: int, subject: int, impression: int, whole: bool = True) -> dict[int, hands.Slap]:
    """A person's right slap, left slap and thumbs, by position. Unless they must be `whole`, some lack a finger."""
    skins, slaps = _skins(seed, subject), {}
    pads = {finger: hands.pad_of(skin) for finger, skin in skins.items()}
    for position in SLAPS:
        rng = np.random.default_rng((seed, subject, position, impression))
        slaps[position] = hands.press_slap(rng, position, pads, skins[1], _hardship(rng, seed, subject), whole)
    return slaps


@lru_cache(1)
def _skins(seed: int, subject: int) -> dict[int, Skin]:
    return {finger: skin for finger, _, skin in grow_fingers(seed, subject)}


def _hardship(rng: np.random.Generator, seed: int, subject: int) -> float:
    """How hard an impression is: half from the person's skin, and half from the occasion."""
    return float(0.5 * np.random.default_rng((seed, subject)).beta(2, 2.1) + 0.5 * rng.beta(1.5, 1.5))


def grow_fingers(seed: int, subject: int) -> Iterator[tuple[int, Pattern, Skin]]:
    """A person's fingers, in FINGER_ORDER: each one's position, class and skin."""
    for finger, (pattern, rng) in draw_patterns(seed, subject).items():
        yield finger, pattern, grow_skin(rng, pattern)


def draw_patterns(seed: int, subject: int) -> dict[int, tuple[Pattern, np.random.Generator]]:
    """Each finger's class, with the random numbers that its skin is to grow from."""
    person, drawn = np.random.default_rng((seed, subject, 0, 0, 1)), dict[int, tuple[Pattern, np.random.Generator]]()
    for finger in FINGER_ORDER:
        rng, luck = np.random.default_rng((seed, subject, finger)), person.random()
        pattern = PATTERNS[rng.choice(len(PATTERNS), p=list(RIGHT_HAND.values()))]
        if finger > 5:
            pattern = drawn[finger - 5][0] if luck < LIKE_OTHER_HAND else pattern
            pattern = MIRRORED.get(pattern, pattern)
        elif drawn and luck < LIKE_OTHER_FINGER:
            pattern = drawn[int(person.choice([each for each in drawn if each <= 5]))][0]
        drawn[finger] = pattern, rng
    return drawn
