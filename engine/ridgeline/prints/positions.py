"""Finger positions, by ANSI/NIST-ITL's numbers and by name."""

import re
from typing import Any

from ridgeline.errors import RidgelineError
from ridgeline.prints.values import number, text

RIGHT_SLAP, LEFT_SLAP, BOTH_THUMBS = SLAPS = (13, 14, 15)
POSITIONS: dict[float, int] = {each: each for each in (*range(11), *SLAPS)} | {11: 1, 12: 6, 16: 0, 17: 0}
"""The positions that can be used, and what each is taken as. 11 and 12 are flat thumbs; 16 and 17, extra digits."""

_IN_ORDER = ("thumb", "index", "middle", "ring", "little")
NAMES = dict(enumerate((f"{hand} {digit}" for hand in ("right", "left") for digit in _IN_ORDER), 1)) | {
    0: "unknown finger",
    RIGHT_SLAP: "right slap",
    LEFT_SLAP: "left slap",
    BOTH_THUMBS: "both thumbs",
}

_OTHERS: dict[float, str] = {
    19: "a whole finger or a fingertip",
    **dict.fromkeys(range(20, 39), "a palm print"),
    **dict.fromkeys(range(40, 55), "another set of fingers than a hand's four or both thumbs"),
}
_DIGITS = {"thumb": 1, "index": 2, "fore": 2, "pointer": 2, "middle": 3, "ring": 4, "little": 5, "pinky": 5, "small": 5}
_HANDS = {"right": 0, "r": 0, "left": 5, "l": 5}
_NAMED = {
    **{"": 0, "unknown": 0},
    **dict.fromkeys(("thumbs", "boththumbs", "twothumbs", "thumbslap", "thumbsslap", "slapthumbs"), BOTH_THUMBS),
    **{
        name: offset + position
        for hand, offset in _HANDS.items()
        for digit, position in _DIGITS.items()
        for name in (hand + digit, digit + hand)
    },
    **{
        name: LEFT_SLAP if offset else RIGHT_SLAP
        for hand, offset in _HANDS.items()
        for word in ("slap", "four", "fours")  # "four fingers" loses its "finger"
        for name in (hand + word, word + hand)
    },
}


def describe(position: int) -> str:
    return f"{_OTHERS.get(position, 'an unknown part of the hand')} (position {position})"


def parse_finger(value: object) -> int:
    """A position, from a number from 1 to 15 or a name such as "Right Index" or "left slap"; 0 for unknown."""
    finger = POSITIONS.get(number(value), _NAMED.get(_plain(value)))
    if finger is None:
        means = f" means {_OTHERS[number(value)]}, and" if number(value) in _OTHERS else ""
        raise RidgelineError(f"finger {value!r}{means} is not 0 to 15 or a name such as 'right index' or 'left slap'")
    return finger


def in_words(position: int) -> str:
    """Its name as it stands in a sentence."""
    return NAMES[position] if position == BOTH_THUMBS else f"the {NAMES[position]}"


def other_hand[Fingers: Any](finger: Fingers) -> Fingers:
    """The same finger of the other hand, for a position or an array of them; 0 for unknown."""
    return (finger > 0) * ((finger + 4) % 10 + 1)


def names_a_finger(name: str) -> bool:
    """Whether it is a name such as "left_index", with or without a number after it."""
    return bool(_NAMED.get(_plain(name).rstrip("0123456789")))


def _plain(name: object) -> str:
    return re.sub(r"finger|hand|[\s_.,()]+|(?<=[a-z])-", "", text(name).lower())
