"""Querying the logs."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from ridgeline.errors import RidgelineError
from ridgeline.logs import table_files
from ridgeline.logs.writing import Row
from ridgeline.runtime import offline
from ridgeline_schemas.logs import TABLES

_logger = logging.getLogger(__name__)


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
            table_files.merge(self._folder / name, TABLES[name], rounds=math.inf)
        with table_files.listed(self._folder / name) as (sound, damaged):
            for path in set(damaged) - self._warned:
                _logger.warning("%s is damaged, so its rows are left out; remove it", path)
            self._warned.update(damaged)
            yield dataset.dataset(list(map(str, sound)), TABLES[name], "parquet")
