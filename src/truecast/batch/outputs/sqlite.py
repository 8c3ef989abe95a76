"""Writes one table of a SQLite database in one transaction. The database's other tables are not touched."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

from truecast.batch.outputs.table import Table
from truecast.storage.errors import BatchError
from truecast.storage.journal import Journal

DEFAULT_TABLE = "extractions"

_BUSY_TIMEOUT_SECONDS = 30
# SQLite keeps this comment in the table's definition.
_OWNER_COMMENT = "/* truecast output */"
# Every other type is TEXT. A NUMERIC column would round a decimal to a float.
_SQL_TYPES = {"boolean": "INTEGER", "integer": "INTEGER", "float": "REAL"}


def write_sqlite(journal: Journal, path: Path, *, overwrite: bool) -> None:
    """If the columns are unchanged, only the rows are replaced, so the table keeps its indexes."""
    table, table_name = Table(journal), journal.run.table or DEFAULT_TABLE
    identifier = _quote_identifier(table_name)
    columns = (f"{_quote_identifier(c.name)} {_SQL_TYPES.get(c.type, 'TEXT')}" for c in table.columns)
    definition = f"CREATE TABLE {identifier} ({_OWNER_COMMENT} {', '.join(columns)})"
    path.parent.mkdir(parents=True, exist_ok=True)
    with _open_database(path) as connection, connection:
        connection.execute("BEGIN IMMEDIATE")
        previous_definition = _get_definition(connection, table_name)
        if previous_definition and _OWNER_COMMENT not in previous_definition and not overwrite:
            raise BatchError(f"cannot write {path}: its table {table_name!r} is not the output of a batch")
        if previous_definition == definition:
            connection.execute(f"DELETE FROM {identifier}")
        else:
            connection.execute(f"DROP TABLE IF EXISTS {identifier}")
            connection.execute(definition)
        connection.executemany(
            f"INSERT INTO {identifier} VALUES ({', '.join('?' * len(table.columns))})",
            (list(map(_to_sql_value, row)) for row in table.iter_typed_rows()),
        )


def inspect_table(path: Path, table_name: str) -> tuple[bool, bool]:
    """Whether the database at `path` has the table, and whether a batch wrote it."""
    with _open_database(path) as connection:
        definition = _get_definition(connection, table_name)
    return bool(definition), _OWNER_COMMENT in definition


@contextmanager
def _open_database(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(
            sqlite3.connect(path, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None)
        ) as connection:
            yield connection
    except sqlite3.Error as error:
        raise BatchError(f"cannot write {path}: {error}") from error


def _get_definition(connection: sqlite3.Connection, table_name: str) -> str:
    query = "SELECT sql FROM sqlite_schema WHERE name = ? COLLATE NOCASE AND type != 'trigger'"
    return next((str(sql) for (sql,) in connection.execute(query, [table_name])), "")


def _quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _to_sql_value(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    return str(value) if isinstance(value, Decimal) else value
