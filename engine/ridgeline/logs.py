"""Logs: each run appends Parquet files, and DuckDB reads them as tables.

A DuckDB database file would let only one process in at a time.
"""

import errno
import logging
import math
import os
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from ridgeline import log_files, offline
from ridgeline.errors import RidgelineError
from ridgeline.inputs.values import without_secrets
from ridgeline_schemas.logs import TABLES
from ridgeline_schemas.results import Identification

Row = dict[str, Any]

_logger = logging.getLogger(__name__)


class RunLog:
    """A context manager. The run is listed when it ends, however it ends; what it appends can be read at once."""

    def __init__(
        self,
        folder: Path,
        command: str,
        sources: Iterable[Path | str],
        model: str,
        on_failure: Callable[[str], None] | None = None,
    ) -> None:
        """With `on_failure`, a write that fails is reported to it and does not stop the run."""
        started = datetime.now(UTC).replace(microsecond=0)
        self.run = f"{started:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
        self.folder = folder
        source = " ".join(map(without_secrets, sources))
        self._description = {"started": started, "command": command, "source": source, "model": model}
        self._clock, self._on_failure = time.perf_counter(), on_failure
        self._files, self._searches = Counter[str](), deque[Row]()
        if not on_failure:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def append(self, table: str, rows: Iterable[Row]) -> None:
        self._write(table, pa.Table.from_pylist([row | {"run": self.run} for row in rows], TABLES[table]))

    def append_columns(self, table: str, columns: Mapping[str, Any]) -> None:
        count = len(next(iter(columns.values())))
        self._write(table, pa.table({"run": pa.repeat(self.run, count), **columns}, TABLES[table]))

    def note_search(self, found: Identification) -> None:
        """Keep a search's row for the next `flush`. This never waits, for a disk or for another thread."""
        self._searches.append(search_row(found))

    def flush(self, at_least: int = 1) -> None:
        """Write the searches that have been noted, if there are so many."""
        if len(self._searches) >= at_least:
            rows = []
            with suppress(IndexError):
                while True:
                    rows.append(self._searches.popleft())
            self.append("searches", rows)

    def __enter__(self) -> "RunLog":
        return self

    def __exit__(self, *_: object) -> None:
        self.flush()
        self.append("runs", [self._description | {"seconds": round(time.perf_counter() - self._clock, 3)}])

    def _write(self, name: str, table: pa.Table) -> None:
        if not len(table):
            return
        try:
            for folder in (self.folder, self.folder / name):  # Not its parents: a gallery that has gone stays gone.
                folder.mkdir(mode=0o700, exist_ok=True)
            log_files.add(folder, table)
            if self._files[name] % log_files.MANY == 0:
                log_files.merge(folder, TABLES[name])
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


class Logs:
    """The logs in a folder, as tables. Each query sees all that has been written by then."""

    def __init__(self, folder: Path) -> None:
        if not any((folder / name).is_dir() for name in TABLES):
            raise RidgelineError(f"{folder} holds no logs")
        self._folder, self._warned = folder, set[Path]()

    def query(self, sql: str, parameters: Mapping[str, Any] | Sequence[Any] = ()) -> list[Row]:
        import duckdb  # Only those who read logs wait for it.

        with ExitStack() as stack:
            database = stack.enter_context(duckdb.connect(config=offline.DUCKDB_CONFIG))
            for name in TABLES:
                database.register(name, stack.enter_context(self._table(name, name in sql.lower())))
            try:
                result = database.sql(sql, params=parameters or None)
                return [] if result is None else result.to_arrow_table().to_pylist()
            except duckdb.Error as error:
                raise RidgelineError(f"the query failed: {error}") from None

    @contextmanager
    def _table(self, name: str, needed: bool) -> Iterator[Any]:
        from pyarrow import dataset

        if not needed:
            yield TABLES[name].empty_table()
            return
        with suppress(OSError):  # The logs may be read-only.
            log_files.merge(self._folder / name, TABLES[name], rounds=math.inf)
        with log_files.listed(self._folder / name) as (sound, damaged):
            for path in set(damaged) - self._warned:
                _logger.warning("%s is damaged, so its rows are left out; remove it", path)
            self._warned.update(damaged)
            yield dataset.dataset(list(map(str, sound)), TABLES[name], "parquet")
