"""Cutting long work into shares. The caller says who works on them."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

Item = TypeVar("Item")
Whole = TypeVar("Whole", bound=Any)

Spread = Callable[..., Iterable[Any]]
"""Works like `map` with one iterable, perhaps in other processes."""


def slices(whole: Whole, size: int) -> Iterator[Whole]:
    return (whole[start : start + size] for start in range(0, len(whole), size))


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])
