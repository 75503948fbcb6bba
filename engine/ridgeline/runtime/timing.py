"""Time spent, by stage."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class Stopwatch:
    def __init__(self) -> None:
        self._seconds: dict[str, float] = defaultdict(float)

    @classmethod
    def total(cls, parts: Iterable[Stopwatch]) -> Stopwatch:
        whole = cls()
        for name, seconds in (item for part in parts for item in part._seconds.items()):
            whole._seconds[name] += seconds
        return whole

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self._seconds[name] += time.perf_counter() - started

    def timing[Item](self, name: str, items: Iterator[Item]) -> Iterator[Item]:
        """Yield the items, counting the time that each takes to make as this stage's."""
        while True:
            with self.stage(name):
                if (item := next(items, None)) is None:
                    return
            yield item

    def milliseconds(self) -> dict[str, float]:
        return {name: round(1000 * seconds, 3) for name, seconds in self._seconds.items()}
