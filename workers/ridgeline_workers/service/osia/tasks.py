"""Requests that are answered by callback. Each is a file, so it survives a restart, and any service may finish it."""

import json
import time
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from ridgeline.errors import NotFoundError, RidgelineError, WorkerError
from ridgeline.ledger.entries import Actor
from ridgeline.operations import accounting
from ridgeline.operations.galleries import OpenGallery
from ridgeline.runtime.files import locked_file, replace_file
from ridgeline_workers.service.osia import messages, persons
from ridgeline_workers.service.osia.operations import OPERATIONS
from ridgeline_workers.service.osia.outbound import Outbound

MOST_WAITING, AT_ONCE = 1000, 4
PAUSES = (1, 2, 5, 15, 60, 300, 900)  # seconds before each further try at a callback
KEPT_SECONDS, TIDYING_SECONDS = 7 * 86400, 3600


@dataclass(frozen=True)
class Task:
    operation: str
    token: str  # the name of the caller's
    ids: dict[str, str]
    query: dict[str, Any]
    body: Any  # until it is done
    status: str = "PENDING"
    began_after: int | None = None  # the audit's last entry, once it has been begun
    outcome: tuple[int, Any] | None = None
    tries: int = 0


class Tasks:
    """A task's file is in `due` until its result has been delivered or given up on, and then in `ended`."""

    def __init__(self, gallery: OpenGallery, outbound: Outbound) -> None:
        self._gallery, self._outbound = gallery, outbound
        self._due, self._ended = gallery.folder.tasks / "due", gallery.folder.tasks / "ended"
        self._threads, self._running = ThreadPoolExecutor(AT_ONCE), dict[str, Future]()
        self._not_before, self._tidy_at = dict[str, float](), 0.0

    def add(self, task: Task) -> str:
        for folder in (self._due, self._ended):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if len(list(self._due.glob("*.json"))) >= MOST_WAITING:
            raise WorkerError(f"{MOST_WAITING} tasks are waiting; try again")
        _save(self._due / f"{(name := str(uuid.uuid4()))}.json", task)
        return name

    def status(self, name: str, token: str) -> str:
        return self._find(name, token)[1].status

    def redeliver(self, name: str, token: str) -> None:
        with self._lock(self._find(name, token)[0].stem, wait=True):
            path, task = self._find(name, token)
            if task.outcome:
                path.rename(path := self._due / path.name)
                _save(path, replace(task, status="RESPONSE_SCHEDULED", tries=0))
                self._not_before.pop(name, None)

    def keep_up(self) -> None:
        """Begin the tasks that are due, and raise what has gone wrong in any that ended."""
        now, waiting = time.time(), {each.stem for each in self._due.glob("*.json")}
        self._not_before = {name: at for name, at in self._not_before.copy().items() if name in waiting and at > now}
        for name in waiting - self._running.keys() - self._not_before.keys():
            self._running[name] = self._threads.submit(self._advance, name)
        for name in [name for name, each in self._running.items() if each.done()]:
            if error := self._running.pop(name).exception():
                self._not_before[name] = now + PAUSES[-3]
                raise error
        if now > self._tidy_at:
            self._tidy_at = now + TIDYING_SECONDS
            for path in self._ended.glob("*"):
                with suppress(FileNotFoundError):
                    if path.stat().st_mtime < now - KEPT_SECONDS:
                        path.unlink()

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _advance(self, name: str) -> None:
        with suppress(BlockingIOError, FileNotFoundError), self._lock(name, wait=False):
            task = _load(path := self._due / f"{name}.json")
            if not task.outcome:
                task = self._do(name, path, task)
            task = self._deliver(name, task)
            _update(path, task)
            if task.status == "RESPONSE_RETRY":
                self._not_before[name] = time.time() + PAUSES[task.tries - 1]
            else:
                path.rename(self._ended / path.name)

    def _do(self, name: str, path: Path, task: Task) -> Task:
        """A change that was committed just before a stop is in the audit, and is not made twice."""
        gallery, operation = self._gallery.on_behalf_of(Actor(task.token, "osia", name)), OPERATIONS[task.operation]
        asked = persons.Asked(gallery, self._outbound, task.ids, task.query, task.body)
        if task.began_after is None:
            _update(path, task := replace(task, began_after=accounting.last_entry(gallery)))
            outcome = operation.outcome(asked)
        elif accounting.has_committed(gallery, name, task.began_after):
            outcome = (200, persons.ids_of(asked)) if operation.body is messages.Encounter else (204, "OK")
        else:
            outcome = operation.outcome(asked)
        _update(path, task := replace(task, status="RESPONSE_SCHEDULED", outcome=outcome, body=None))
        return task

    def _deliver(self, name: str, task: Task) -> Task:
        assert task.outcome
        (status, content), url = task.outcome, urlsplit(task.query["callback"])
        added = urlencode({"transactionId": task.query["transactionId"], "taskId": name})
        address = url._replace(query=f"{url.query}&{added}" if url.query else added).geturl()
        try:
            self._outbound.send(address, json.dumps(content).encode(), f"application/{'error+' * (status >= 400)}json")
        except RidgelineError:
            state = "RESPONSE_RETRY" if task.tries < len(PAUSES) else "RESPONSE_ERROR"
            return replace(task, status=state, tries=task.tries + 1)
        return replace(task, status="COMPLETED")

    def _find(self, name: str, token: str) -> tuple[Path, Task]:
        """Only the token that began a task sees it."""
        for folder in (self._due, self._ended, self._due):  # It may move either way meanwhile.
            with suppress(ValueError, FileNotFoundError):
                if (task := _load(path := folder / f"{uuid.UUID(name)}.json")).token == token:
                    return path, task
        raise NotFoundError(f"there is no task {name[:80]!r}")

    def _lock(self, name: str, wait: bool) -> Any:
        return locked_file(self._gallery.folder.tasks / f"{name[:2]}.lock", wait=wait)


def _load(path: Path) -> Task:
    return Task(**json.loads(path.read_bytes()))


def _save(path: Path, task: Task) -> None:
    replace_file(path, json.dumps(vars(task)).encode())


def _update(path: Path, task: Task) -> None:
    path.stat()  # An erasure may have removed it.
    _save(path, task)
