"""Which partition holds a subject. A gallery that is not divided is its own only partition, whose name is empty."""

import uuid
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

import numpy as np

KEY_BITS = 64

Partitions = Collection[str] | None
"""Some partitions by name, or None for all."""


def among(names: Iterable[str], wanted: Partitions) -> list[str]:
    return [name for name in names if wanted is None or name in wanted]


def leading_bits(name: str) -> str:
    """The binary digits that the keys of a partition's subjects begin with."""
    return name.partition("-")[0]


def share_of(name: str) -> float:
    """The share of all subjects that a partition may be expected to hold."""
    return 0.5 ** len(leading_bits(name))


def new_name(bits: str) -> str:
    return f"{bits}-{uuid.uuid4().hex}"


def owners(names: Sequence[str], keys: np.ndarray) -> np.ndarray:
    """For each of some subjects' keys, the index of its partition among these, which are in order."""
    return _first_keys(tuple(names)).searchsorted(keys, "right") - 1


def split(names: Sequence[str], keys: np.ndarray) -> dict[str, np.ndarray]:
    """For each partition that holds some of these subjects: which."""
    owner = owners(names, keys)
    return {names[number]: owner == number for number in np.flatnonzero(np.bincount(owner)).tolist()}


@lru_cache(8)
def _first_keys(names: tuple[str, ...]) -> np.ndarray:
    return np.array([int(leading_bits(name).ljust(KEY_BITS, "0"), 2) for name in names], np.uint64)
