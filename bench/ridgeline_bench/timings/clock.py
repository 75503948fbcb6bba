"""Timing calls by name, over several rounds."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ridgeline.logs.writing import Row

LEAST_ROUNDS, MOST_ROUNDS = 3, 9
ENOUGH_SECONDS = 15


class Clock:
    def __init__(self) -> None:
        self._seconds: dict[tuple[str, str], list[float]] = defaultdict(list)

    @contextmanager
    def timing(self, what: str, given: str = "") -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._seconds[what, given].append(time.perf_counter() - started)

    def call[Result](
        self, given: str, function: Callable[..., Result], *arguments: object, **options: object
    ) -> Result:
        """Time a call under its function's name."""
        with self.timing(function.__name__, given):
            return function(*arguments, **options)

    def rows(self) -> Iterator[Row]:
        """The median of each call, in the order in which they were first made."""
        for number, ((what, given), seconds) in enumerate(self._seconds.items()):
            yield {"number": number, "what": what, "input": given, "seconds": statistics.median(seconds)}


def rounds() -> Iterator[int]:
    """The numbers of the rounds. There are fewer if they are slow."""
    started = time.perf_counter()
    for number in range(MOST_ROUNDS):
        if number < LEAST_ROUNDS or time.perf_counter() - started < ENOUGH_SECONDS:
            yield number
