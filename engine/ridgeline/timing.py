"""Time spent, by stage, and progress."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], None]
"""Long work calls this with each amount that it has done."""


def unwatched(amount: int) -> None:
    pass


class Stopwatch:
    def __init__(self) -> None:
        self._seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self._seconds[name] += time.perf_counter() - started

    def milliseconds(self) -> dict[str, float]:
        return {name: round(1000 * seconds, 3) for name, seconds in self._seconds.items()}
