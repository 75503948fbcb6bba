"""Attributes: pairs of text, such as region=North, that are kept with an encounter and can narrow a search."""

import hashlib
import math
import unicodedata
from collections.abc import Collection, Iterable, Mapping

from ridgeline.errors import RidgelineError
from ridgeline.prints.values import number, printable, text
from ridgeline_schemas.requests import Between, Where

MOST_ATTRIBUTES, LONGEST_KEY, LONGEST_VALUE = 32, 64, 256

GROUP = "group "  # and a hash of its name: the key of an attribute that puts an encounter in a group

Conditions = frozenset[tuple[str, frozenset[str] | Between]]
"""For each key, the values that are wanted."""


def parse_key(key: object) -> str:
    """A key in the form that is stored. Like a column's name, it is the same in any case."""
    plain = _plain(key).lower()
    if not 0 < len(plain) <= LONGEST_KEY or "=" in plain:
        raise RidgelineError(
            f"an attribute's key must have 1 to {LONGEST_KEY} characters and no '=', not {plain[:80]!r}"
        )
    return plain


def parse_attributes(given: Mapping[str, object]) -> dict[str, str]:
    """Attributes in the form that is stored. One with an empty value is left out."""
    if len(given) > MOST_ATTRIBUTES:
        raise RidgelineError(f"there are {len(given)} attributes, where at most {MOST_ATTRIBUTES} are kept")
    parsed = {parse_key(key): _value(key, value) for key, value in given.items()}
    if len(parsed) < len(given):
        raise RidgelineError("an attribute is given twice; keys are the same in any case")
    return {key: value for key, value in parsed.items() if value}


def parse_pairs(pairs: Iterable[str], name: str) -> dict[str, str]:
    """Attributes from texts of the form KEY=VALUE. `name` is that of the option or field that gave them."""
    return parse_attributes({key: each if each[1:] else each[0] for key, each in split_pairs(pairs, name).items()})


def parse_where(where: Where) -> Conditions:
    wanted: dict[str, frozenset[str]] = {}
    ranges = {
        parse_key(k): Between(_value(k, v.low), _value(k, v.high)) for k, v in where.items() if isinstance(v, Between)
    }
    for key, given in (item for item in where.items() if not isinstance(item[1], Between)):
        values = [_value(key, each) for each in (given if isinstance(given, list | tuple | set) else [given])]
        if not values or not all(values):
            raise RidgelineError(f"the condition on {key!r} has no value")
        wanted[parse_key(key)] = wanted.get(parse_key(key), frozenset()).union(values)
    return frozenset((*wanted.items(), *ranges.items()))


def is_between(value: str, limits: Between) -> bool:
    def in_order(first: object, second: object) -> bool:
        numbers = number(first), number(second)
        return text(first) <= text(second) if any(map(math.isnan, numbers)) else numbers[0] <= numbers[1]

    return (not limits.low or in_order(limits.low, value)) and (not limits.high or in_order(value, limits.high))


def group_attributes(names: Collection[str]) -> dict[str, str]:
    """The attributes that put an encounter in these groups. Unlike keys, their names differ by case."""
    if wrong := [each for each in names if not each or _plain(each) != each]:
        raise RidgelineError(f"a group's name must be composed text, with no space at its ends, not {wrong[0][:80]!r}")
    return {GROUP + hashlib.sha256(each.encode()).hexdigest()[:16]: each for each in names}


def groups_of(attributes: Mapping[str, str]) -> list[str]:
    return [value for key, value in attributes.items() if key.startswith(GROUP)]


def without_groups(attributes: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in attributes.items() if not key.startswith(GROUP)}


def split_pairs(pairs: Iterable[str], name: str) -> dict[str, list[str]]:
    """Each key's values, from texts of the form KEY=VALUE. `name` is that of the option or field that gave them."""
    values: dict[str, list[str]] = {}
    for key, sign, value in (each.partition("=") for each in pairs):
        if not sign:
            raise RidgelineError(f"{name} takes KEY=VALUE, as in region=North, not {key[:80]!r}")
        values.setdefault(key, []).append(value)
    return values


def _value(key: str, value: object) -> str:
    if isinstance(value, list | tuple | set | dict):
        raise RidgelineError(f"the attribute {key!r} must have one value")
    if len(plain := _plain(value)) > LONGEST_VALUE:
        raise RidgelineError(f"the attribute {key!r} has over {LONGEST_VALUE} characters")
    return plain


def _plain(value: object) -> str:
    return unicodedata.normalize("NFC", printable(text(value)))
