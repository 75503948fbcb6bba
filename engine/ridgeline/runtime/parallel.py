"""Cutting long work into shares, and the Runner, by which a front end says where work runs and how progress shows."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

ReportProgress = Callable[[int], None]
"""Long work calls this with each amount that it has done."""


def no_progress(amount: int) -> None:
    pass


@dataclass(frozen=True)
class Pool:
    """Workers for one job. `map` gives results in the order of the shares, and has only a few under way at a time."""

    count: int = 0  # none means this process
    map: Callable[..., Iterator[Any]] = map

    def share_size(self, items: int, most: int) -> int:
        """Items in a share: at most `most`, and such that the workers get equally many shares and finish together."""
        lanes, items = max(self.count, 1), max(items, 1)
        return -(-items // (lanes * -(-items // (lanes * most))))


class Runner:
    """Does all work in the calling process, and shows no progress. Front ends override what they do otherwise."""

    merges_in_background = False

    def compute[**Arguments, Item](
        self, work: Callable[Arguments, Item], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Item:
        """Do one piece of work that keeps a processor busy."""
        return work(*given, **named)

    def compute_each[Item](self, work: Callable[[Any], Item], shares: Iterable[Any]) -> list[Item]:
        """Do several such pieces, at once if there are workers for that."""
        return [self.compute(work, share) for share in shares]

    def free_workers(self) -> int:
        """How many pieces could begin now."""
        return 1

    def commit[**Arguments, Item](
        self, work: Callable[Arguments, Item], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Item:
        """Do one piece of work that may wait for the commit lock."""
        return work(*given, **named)

    def compute_apart[**Arguments, Item](
        self, work: Callable[Arguments, Item], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Item:
        """Do one piece of work that may take minutes, or wait for searches, without holding up any of them."""
        return work(*given, **named)

    def pool(self, prints: int) -> AbstractContextManager[Pool]:
        """Workers for a job that takes as long as extracting so many prints."""
        return nullcontext(Pool())

    def holders(self, gallery: Any) -> AbstractContextManager[Callable[[], Any]]:
        """For a long job inside `pool`: a function that says who holds the gallery's partitions now."""
        return nullcontext(lambda: gallery.holders)

    def progress(self, total: int | None, name: str) -> AbstractContextManager[ReportProgress]:
        return nullcontext(no_progress)

    def track[Item](self, items: Iterable[Item], total: int | None, name: str) -> Iterator[Item]:
        """Yield the items, counting each as progress."""
        with self.progress(total, name) as advance:
            for item in items:
                yield item
                advance(1)


def slices[Whole: Any](whole: Whole, size: int) -> Iterator[Whole]:
    return (whole[start : start + size] for start in range(0, len(whole), size))


def batches[Item](items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])
