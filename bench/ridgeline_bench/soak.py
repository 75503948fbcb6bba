"""The service under more mixed work than it can take, and what is left of it after a kill."""

import random
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ridgeline import Gallery, RidgelineError
from ridgeline.inputs.captures import Capture
from ridgeline.logs.writing import Row
from ridgeline.runtime.processors import available_processors
from ridgeline_bench import processes
from ridgeline_bench.client import Client, Server, serving

CLIENTS_A_CORE, QUEUE_A_CORE = 5, 3  # so that some are turned away
WRITES = 0.3  # of a client's turns


def soak(path: Path, prints: Sequence[Capture], seconds: float) -> Row:
    """Overload a served copy of the gallery, and count its faults. `prints` are of distinct fingers that it lacks."""
    count, memory, segments = CLIENTS_A_CORE * available_processors(), [], 0
    if len(prints) < count:
        raise RidgelineError(f"the soak needs at least {count} prints")
    with TemporaryDirectory(dir=path.parent) as scratch:
        gallery = Gallery(copy := processes.clone(path, Path(scratch) / "gallery"))
        before = gallery.info()
        with (
            serving(copy, "--queue", QUEUE_A_CORE * available_processors()) as server,
            ThreadPoolExecutor(count) as threads,
        ):
            users = [_User(server, number, [each.read() for each in prints[number::count]]) for number in range(count)]
            work = [threads.submit(user.work, time.monotonic() + seconds) for user in users]
            while not all(each.done() for each in work):
                memory.append(processes.tree_bytes(server.process.pid, private=True))
                segments = max(segments, gallery.info().segments)
                time.sleep(min(2, seconds / 10))
            server.process.kill()
        counts = sum((each.result() for each in work), Counter[str]())
        held = [subject for user in users for subject in user.enrolled.values()]
        lost = sum(not gallery.prints(subject) for subject in held) + len(gallery.check().damage)
        lost += abs(gallery.info().prints - before.prints - len(held))
    return {name: counts[name] for name in ("searches", "enrolments", "deletions", "overloaded", "errors", "wrong")} | {
        "prints": before.prints,
        "filler": before.filler,
        "seconds": seconds,
        "lost": lost,
        "most_segments": segments,
        "private_bytes": [int(np.median(part)) for part in np.array_split(memory, 5)],
    }


class _User:
    """A client with prints of its own, which only it enrols and deletes, so that it knows each right answer."""

    def __init__(self, server: Server, number: int, images: list[bytes]) -> None:
        self._client, self._number, self._images = Client(server), number, images
        self._counts = Counter[str]()
        self.enrolled: dict[int, str] = {}

    def work(self, until: float) -> Counter[str]:
        rng = random.Random(self._number)
        while time.monotonic() < until:
            image = rng.randrange(len(self._images))
            if rng.random() < WRITES:
                self._change(image)
            found = self._ask("searches", "POST", "/v1/identify", [self._images[image]])
            matches = [each["subject"] for each in found.get("candidates", ()) if each["match"]]
            own = [each for each in matches if each.startswith("soak-")]
            self._counts["wrong"] += own != ([self.enrolled[image]] if image in self.enrolled else [])
        return self._counts

    def _change(self, image: int) -> None:
        if image in self.enrolled:
            self._ask("deletions", "DELETE", f"/v1/subjects/{self.enrolled.pop(image)}")
            return
        subject = f"soak-{self._number}-{self._counts['enrolments']}"
        if self._ask("enrolments", "POST", f"/v1/subjects/{subject}/prints", [self._images[image]]):
            self.enrolled[image] = subject

    def _ask(self, kind: str, *request: Any) -> dict[str, Any]:
        """Send a request until it is admitted. The answer is empty if the image was refused."""
        while (answer := self._client.ask(*request))[0] == 429:
            self._counts["overloaded"] += 1
            time.sleep(0.1)
        self._counts[kind if answer[0] in (200, 422) else "errors"] += 1
        return answer[1] if answer[0] == 200 else {}
