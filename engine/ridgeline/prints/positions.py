"""Finger positions, by ANSI/NIST-ITL's numbers and by name."""

import re

from ridgeline.errors import RidgelineError
from ridgeline.prints.values import number, text

SINGLE_FINGERS: dict[float, int] = {each: each for each in range(11)} | {11: 1, 12: 6, 16: 0, 17: 0}
"""11 and 12 are the thumbs, pressed flat; 16 and 17 are extra digits."""

_OTHERS: dict[float, str] = {
    13: "a slap of the right four fingers",
    14: "a slap of the left four fingers",
    15: "a slap of both thumbs",
    19: "a whole finger or a fingertip",
    **dict.fromkeys(range(20, 39), "a palm print"),
    **dict.fromkeys(range(40, 55), "a slap of several fingers"),
}
_DIGITS = {"thumb": 1, "index": 2, "fore": 2, "pointer": 2, "middle": 3, "ring": 4, "little": 5, "pinky": 5, "small": 5}
_HANDS = {"right": 0, "r": 0, "left": 5, "l": 5}
_NAMED = {"": 0, "unknown": 0} | {
    name: offset + position
    for hand, offset in _HANDS.items()
    for digit, position in _DIGITS.items()
    for name in (hand + digit, digit + hand)
}


def describe(position: int) -> str:
    return f"{_OTHERS.get(position, 'an unknown part of the hand')} (position {position})"


def parse_finger(value: object) -> int:
    """A finger's position, from a number from 1 to 10 or a name such as "Right Index"; 0 for unknown."""
    finger = SINGLE_FINGERS.get(number(value), _NAMED.get(_plain(value)))
    if finger is None:
        means = f" means {_OTHERS[number(value)]}, and" if number(value) in _OTHERS else ""
        raise RidgelineError(f"finger {value!r}{means} is not 0 to 10 or a name such as 'right index'")
    return finger


def names_a_finger(name: str) -> bool:
    """Whether it is a name such as "left_index", with or without a number after it."""
    return bool(_NAMED.get(_plain(name).rstrip("0123456789")))


def _plain(name: object) -> str:
    return re.sub(r"finger|hand|[\s_.,()]+|(?<=[a-z])-", "", text(name).lower())
