"""Parquet, read by DuckDB. A row's line is its number, from 1."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from orchestrator.tables.records import Source, UnreadableTable

ROWS_PER_FETCH = 2048
_CASTS = {
    # Through text, so that 57.16 does not become 57.15999984741211.
    "FLOAT": "::VARCHAR::DOUBLE",
    # DuckDB would need pytz to hand these over.
    "TIMESTAMP WITH TIME ZONE": "::VARCHAR",
}


def open_parquet(path: Path) -> Source:
    with _selecting(path, "*", "DESCRIBE") as description:
        schema = description.fetchall()
    values = ", ".join(f"#{place}{_CASTS.get(kind, '')}" for place, (_, kind, *_) in enumerate(schema, 1))

    def rows() -> Iterator[tuple[object, ...]]:
        with _selecting(path, values) as result:
            while fetched := result.fetchmany(ROWS_PER_FETCH):
                yield from fetched

    return Source([name for name, *_ in schema], lambda: enumerate(rows(), 1))


@contextmanager
def _selecting(path: Path, values: str, prefix: str = "") -> Iterator[duckdb.DuckDBPyConnection]:
    statement = f"{prefix} SELECT {values} FROM read_parquet(?, hive_partitioning = false)"
    try:
        with duckdb.connect(
            config={"autoinstall_known_extensions": False, "autoload_known_extensions": False, "threads": 1}
        ) as connection:
            yield connection.execute(statement, [glob.escape(str(path.resolve()))])
    except duckdb.Error as error:
        raise UnreadableTable(f"{path} cannot be read as Parquet: {str(error).splitlines()[0]}") from None
