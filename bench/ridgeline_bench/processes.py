"""Running work as a user would, in processes of its own, on so many cores."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import psutil

from ridgeline.errors import RidgelineError
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.runtime.children import Children
from ridgeline.runtime.processors import pin
from ridgeline_workers.cli.application import COULD_NOT_RUN

SAMPLE_SECONDS = 0.5


@dataclass(frozen=True)
class Ran:
    seconds: float
    peak_bytes: int  # resident in all its processes together
    output: bytes

    @property
    def lines(self) -> list[dict[str, Any]]:
        return list(map(json.loads, self.output.splitlines()))


def start(*arguments: object, cores: int | None = None, **options: Any) -> subprocess.Popen:
    """Start a `ridgeline` command."""
    line = [sys.executable, "-m", "ridgeline_workers.cli", *map(str, arguments)]
    return subprocess.Popen(line, preexec_fn=lambda: pin(cores), **options)


def ridgeline(*arguments: object, cores: int | None = None) -> Ran:
    with TemporaryFile() as out, TemporaryFile() as errors:
        started, peak = time.perf_counter(), 0
        process = start(*arguments, cores=cores, stdout=out, stderr=errors)
        with ThreadPoolExecutor(1) as waiter:  # A wait with a timeout would poll, and see the end late.
            ended = waiter.submit(process.wait)
            while not wait([ended], SAMPLE_SECONDS).done:
                peak = max(peak, tree_bytes(process.pid))
        seconds = time.perf_counter() - started
        out.seek(0)
        errors.seek(0)
        if not 0 <= process.wait() < COULD_NOT_RUN:
            raise RidgelineError(f"ridgeline {arguments[0]} failed: {errors.read().decode()[-2000:]}")
        return Ran(seconds, peak, out.read())


@contextmanager
def node(cores: int) -> Iterator[str]:
    """Run a cluster of one node, on loopback. Gives its address."""
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(16))
    with start("node", "--port", 0, "--cpus", cores, "--json", stdout=subprocess.PIPE) as process:
        try:
            if not (line := process.stdout and process.stdout.readline()):
                raise RidgelineError("the Ray node did not start")
            yield json.loads(line)["cluster"]
        finally:
            process.terminate()


def tree_bytes(pid: int, private: bool = False) -> int:
    """The memory of a process and its descendants. `private` leaves out mapped files."""
    total = 0
    with suppress(psutil.Error):
        for each in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)):
            with suppress(psutil.Error):
                memory = each.memory_info()
                total += memory.rss - private * memory.shared
    return total


def on_one_core[Result](function: Callable[..., Result], *arguments: object) -> Result:
    with closing(Children("the measuring process")) as child:
        child.call(pin, 1)
        return child.call(function, *arguments)


def clone(gallery: Path, copy: Path) -> Path:
    """Copy a gallery by hard links, which is safe because its files are only ever replaced, but for the ledger's."""

    def link_or_copy(source: str, target: str) -> None:
        (shutil.copy if Path(source).parent == GalleryFolder(gallery).ledger.folder else os.link)(source, target)

    shutil.rmtree(copy, ignore_errors=True)
    passed_over = shutil.ignore_patterns("*.lock", "logs", "incoming", "retired", "dedup", "migration")
    return shutil.copytree(gallery, copy, copy_function=link_or_copy, ignore=passed_over)
