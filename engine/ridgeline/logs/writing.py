"""Writing one run's rows to the logs."""

import errno
import os
import threading
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from ridgeline.logs import table_files
from ridgeline.prints.values import without_secrets
from ridgeline_schemas.logs import TABLES
from ridgeline_schemas.results import Identification

Row = dict[str, Any]

DELAY_SECONDS = 0.25


class RunLog:
    """The log of one run, which is listed in `runs` when it is closed. It is also a context manager."""

    def __init__(
        self,
        folder: Path,
        command: str,
        sources: Iterable[Path | str],
        model: str,
        on_failure: Callable[[str], None] | None = None,
    ) -> None:
        """With `on_failure`, a thread writes the rows soon after and reports to it, so no caller waits or fails."""
        started = datetime.now(UTC).replace(microsecond=0)
        self.run = f"{started:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
        self.folder = folder
        source = " ".join(map(without_secrets, sources))
        self._description: Row = {"started": started, "command": command, "source": source, "model": model}
        self._clock, self._on_failure = time.perf_counter(), on_failure
        self._files, self._waiting = Counter[str](), {name: deque[Row]() for name in TABLES}
        self._timer: threading.Timer | None = None
        self._writing = threading.Lock()
        if not on_failure:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def append(self, table: str, rows: Iterable[Row]) -> None:
        self._waiting[table].extend([row | {"run": self.run} for row in rows])
        if not self._on_failure:
            self.flush()
        elif not (self._timer and self._timer.is_alive()):
            self._timer = timer = threading.Timer(DELAY_SECONDS, self.flush)
            timer.daemon = True
            timer.start()

    def append_columns(self, table: str, **columns: Any) -> None:
        count = len(next(iter(columns.values())))
        self._write(table, pa.table({"run": pa.repeat(self.run, count), **columns}, TABLES[table]))

    def flush(self) -> None:
        with self._writing:
            self._timer = None
            for name, waiting in self._waiting.items():
                if rows := [waiting.popleft() for _ in range(len(waiting))]:
                    self._write(name, pa.Table.from_pylist(rows, TABLES[name]))

    def close(self) -> None:
        if description := self._description:
            self._description, seconds = {}, round(time.perf_counter() - self._clock, 3)
            self._waiting["runs"].append(description | {"run": self.run, "seconds": seconds})
            self.flush()

    def __enter__(self) -> RunLog:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _write(self, name: str, table: pa.Table) -> None:
        try:
            for folder in (self.folder, self.folder / name):  # Not its parents: a gallery that has gone stays gone.
                folder.mkdir(mode=0o700, exist_ok=True)
            table_files.add(folder, table)
            if self._files[name] % table_files.MANY == 0:
                table_files.merge(folder, TABLES[name])
            self._files[name] += 1
        except OSError as error:
            if not self._on_failure:
                raise
            self._on_failure(os.strerror(error.errno or errno.EIO))


def search_row(found: Identification) -> Row:
    best = found.candidates[0] if found.candidates else None
    return {
        "searched_at": datetime.now(UTC),
        "probe": found.probe,
        "status": found.status,
        "threshold": found.threshold,
        "best_subject": best and best.subject,
        "best_score": best and best.score,
        "share_searched": found.searched.share if found.prints else None,
        "codes_scanned": found.searched.codes if found.prints else None,
    } | {f"{stage}_ms": spent for stage, spent in found.milliseconds.items()}
