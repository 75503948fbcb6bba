"""Long-lived child processes that run functions for this one, so that a crash or a hang costs one call.

multiprocessing would import the user's main script again, and its pools do not outlive a crash.
"""

import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ridgeline.errors import CrashError, WorkerError

EXIT_SECONDS = 5  # for a child that has closed its end to finish dying, so that the cause is its own
WATCH_SECONDS = 0.25  # between a child's looks at whether its parent lives


class Children:
    """A pool of child processes: as many as there have been calls at once. They end with this process."""

    def __init__(self, name: str, quiet: bool = False) -> None:
        self._name, self._quiet = name, quiet
        self._idle: deque[_Child] = deque()
        self._all = weakref.WeakSet[_Child]()
        self._owner, self._closed = os.getpid(), False

    def call[Result](
        self, function: Callable[..., Result], *arguments: object, seconds: float | None = None, in_turn: bool = False
    ) -> Result:
        """Run a function in a child, by way of pickle. Raises what the function raises, or WorkerError.

        The child that worked last has the warmest caches, so it is asked, unless each is to be asked `in_turn`.
        """
        child = self._take(in_turn)
        try:
            raised, result = child.ask((function, arguments), seconds)
        except TimeoutError:
            child.end()
            raise WorkerError(f"{self._name} gave no answer in {seconds:.0f} s") from None
        except OSError, EOFError, pickle.UnpicklingError:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(EXIT_SECONDS)
            child.end()
            raise CrashError(self._name, child.process.returncode) from None
        self._idle.append(child)
        if raised:
            raise result
        return result

    @property
    def idle(self) -> int:
        """How many children wait for a call."""
        return len(self._idle)

    def close(self) -> None:
        """Kill the children. Calls that are under way fail."""
        self._closed = True
        for child in list(self._all):
            child.process.kill()
        self.end_idle()

    def end_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().end()

    def _take(self, in_turn: bool) -> _Child:
        if self._owner != os.getpid():  # After a fork, they are still the parent's.
            self._idle, self._owner = deque(), os.getpid()
        with suppress(IndexError):
            while (child := self._idle.popleft() if in_turn else self._idle.pop()).process.poll() is not None:
                child.end()
            return child
        if self._closed:
            raise WorkerError(f"{self._name} has been stopped")
        self._all.add(child := _Child(self._quiet))
        return child


class _Child:
    def __init__(self, quiet: bool) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(os.getpid())],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL if quiet else None,
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            )
        self._answers = self._socket.makefile("rb")
        self.end = weakref.finalize(self, _end, self.process, os.getpid(), self._answers, self._socket)

    def ask(self, question: object, seconds: float | None) -> Any:
        self._socket.settimeout(seconds)
        self._socket.sendall(pickle.dumps(question, pickle.HIGHEST_PROTOCOL))
        return pickle.load(self._answers)


def _end(process: subprocess.Popen, parent: int, *channels: Any) -> None:
    for each in channels:
        each.close()
    if os.getpid() == parent:
        process.kill()
        process.wait()


def _end_with(parent: int) -> None:
    """Exit when the parent has gone. An idle child sees its socket close, but a busy one would go on working."""
    while os.getppid() == parent:
        time.sleep(WATCH_SECONDS)
    os._exit(1)


def _serve() -> None:
    threading.Thread(target=_end_with, args=(int(sys.argv[1]),), daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):  # Sent to the whole group, these are the parent's to act on.
        signal.signal(number, signal.SIG_IGN)
    parent = socket.socket(fileno=sys.stdin.fileno())
    with suppress(EOFError, ConnectionError), parent.makefile("rb") as questions:
        while True:
            function, arguments = pickle.load(questions)
            answer: tuple[bool, object]
            try:
                answer = False, function(*arguments)
            except Exception as error:
                error.add_note(traceback.format_exc())
                answer = True, error
            parent.sendall(pickle.dumps(answer, pickle.HIGHEST_PROTOCOL))


if __name__ == "__main__":
    _serve()
