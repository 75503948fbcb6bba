"""The DuckDB file of measurements. It is open only while it is read or written, because a writer locks out others."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pyarrow as pa

from ridgeline.logs.writing import Row
from ridgeline.runtime import offline
from ridgeline_schemas.benchmarks import TABLES


class Results:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.started = datetime.now(UTC).replace(tzinfo=None)

    def add(self, table: str, rows: Iterable[Row]) -> None:
        new = pa.Table.from_pylist([row | {"measured": self.started} for row in rows])
        with self._open() as database:
            database.register("new", new)
            database.execute(f"INSERT INTO {table} BY NAME FROM new")

    def query(self, sql: str) -> list[Row]:
        with self._open() as database:
            return database.sql(sql).to_arrow_table().to_pylist()

    @contextmanager
    def _open(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with duckdb.connect(self._path, config=dict(offline.DUCKDB_CONFIG)) as database:
            for name, columns in TABLES.items():
                database.execute(f"CREATE TABLE IF NOT EXISTS {name} (measured TIMESTAMP, {columns})")
            yield database
