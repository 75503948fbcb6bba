"""The service under more mixed work than it can take, and what is left of it after a kill."""

import random
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Barrier, BrokenBarrierError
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
RACE_EVERY = 10  # turns, all clients enrol one print at once, each under an id of its own


def soak(path: Path, prints: Sequence[Capture], seconds: float) -> Row:
    """Overload a served copy of the gallery, and count its faults. `prints` are of distinct fingers that it lacks."""
    count, memory, segments = CLIENTS_A_CORE * available_processors(), [], 0
    if len(prints) < 2 * count:
        raise RidgelineError(f"the soak needs at least {2 * count} prints")
    with TemporaryDirectory(dir=path.parent) as scratch:
        gallery = Gallery(copy := processes.clone(path, Path(scratch) / "gallery"))
        before, last = gallery.info(), gallery.verify_audit().entries
        raced, own, start = [each.read() for each in prints[::2]], prints[1::2], Barrier(count)
        with (
            serving(copy, "--queue", QUEUE_A_CORE * available_processors()) as server,
            ThreadPoolExecutor(count) as threads,
        ):
            users = [
                _User(server, number, [each.read() for each in own[number::count]], raced, start)
                for number in range(count)
            ]
            work = [threads.submit(user.work, time.monotonic() + seconds) for user in users]
            while not all(each.done() for each in work):
                memory.append(processes.tree_bytes(server.process.pid, private=True))
                segments = max(segments, gallery.info().segments)
                time.sleep(min(2, seconds / 10))
            server.process.kill()
        counts = sum((each.result() for each in work), Counter[str]())
        held = [subject for user in users for subject in (*user.enrolled.values(), *user.won.values())]
        audited = Counter(
            (each.action, *each.subjects[: each.action != "identify"]) for each in gallery.audit(after=last)
        )
        told = sum((user.acknowledged for user in users), Counter[tuple[str | None, ...]]())
        audited = Counter({key: count for key, count in audited.items() if key[0] != "open_case"})
        counts["unaudited"] = (audited - told).total() + (told - audited).total() + (not gallery.verify_audit().intact)
        lost = sum(not gallery.prints(subject) for subject in held) + len(gallery.check().damage)
        lost += abs(gallery.info().prints - before.prints - len(held))
        for number in range(max(user.races for user in users)):
            ids = (each.subject for each in gallery.identify(raced[number]).candidates if each.match)
            counts.update(races=1, twice=sum(each.startswith("race-") for each in ids) > 1)
    names = "searches", "enrolments", "deletions", "races", "twice", "unaudited", "overloaded", "errors", "wrong"
    return {name: counts[name] for name in names} | {
        "prints": before.prints,
        "filler": before.filler,
        "seconds": seconds,
        "lost": lost,
        "most_segments": segments,
        "private_bytes": [int(np.median(part)) for part in np.array_split(memory, 5)],
    }


class _User:
    """A client with prints of its own, which only it enrols and deletes, so that it knows each right answer."""

    def __init__(self, server: Server, number: int, images: list[bytes], raced: list[bytes], start: Barrier) -> None:
        self._client, self._number, self._images, self._raced, self._start = (
            Client(server),
            number,
            images,
            raced,
            start,
        )
        self._counts, self.races = Counter[str](), 0
        self.enrolled, self.won = dict[int, str](), dict[int, str]()
        self.acknowledged = Counter[
            tuple[str | None, ...]
        ]()  # what the audit should have: actions, with their subjects

    def work(self, until: float) -> Counter[str]:
        rng, turns = random.Random(self._number), 0
        while time.monotonic() < until:
            if (turns := turns + 1) % RACE_EVERY == 0 and self.races < len(self._raced):
                with suppress(BrokenBarrierError):
                    self._start.wait()
                    self._enrol(self.won, self.races, self._raced[self.races], f"race-{self.races}-{self._number}")
                    self.races += 1
            image = rng.randrange(len(self._images))
            if rng.random() < WRITES:
                self._change(image)
            status, found = self._ask("searches", "POST", "/v1/identify", [self._images[image]])
            self.acknowledged["identify",] += status in (200, 422)
            matches = [each["subject"] for each in found.get("candidates", ()) if each["match"]]
            own = [each for each in matches if each.startswith("soak-")]
            self._counts["wrong"] += own != ([self.enrolled[image]] if image in self.enrolled else [])
        self._start.abort()
        return self._counts

    def _change(self, image: int) -> None:
        if subject := self.enrolled.pop(image, None):
            self.acknowledged["delete", subject] += (
                self._ask("deletions", "DELETE", f"/v1/subjects/{subject}")[0] == 200
            )
        else:
            self._enrol(self.enrolled, image, self._images[image], f"soak-{self._number}-{self._counts['enrolments']}")

    def _enrol(self, kept: dict[int, str], number: int, image: bytes, subject: str) -> None:
        status, _ = self._ask("enrolments", "POST", f"/v1/subjects/{subject}/prints", [image])
        self.acknowledged.update({("enrol", subject): status == 200, ("refuse", subject): status == 409})
        if status == 200:
            kept[number] = subject

    def _ask(self, kind: str, *request: Any) -> tuple[int, dict[str, Any]]:
        """Send a request until it is admitted."""
        while (answer := self._client.ask(*request))[0] == 429:
            self._counts["overloaded"] += 1
            time.sleep(0.1)
        self._counts[kind if answer[0] in (200, 409, 422) else "errors"] += 1
        return answer
