"""Copy the configured tables into one DuckDB file, and describe them for a prompt."""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Connection

from ragmeter.errors import InputError

_LISTED_VALUES = 12  # a text column with more distinct values than this only gets examples


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def load_tables(connection: Connection, tables: Mapping[str, Path]) -> None:
    """Create a table for each file. The kind of a file is read from its first bytes."""
    for name, path in tables.items():
        try:
            with path.open("rb") as file:
                head = file.read(16)
            if not head:
                raise ValueError("the file is empty.")
            if head.startswith(b"SQLite format 3"):
                _load_sqlite(connection, name, path)
            elif head[8:12] == b"DUCK":
                _load_duckdb(connection, name, path)
            else:
                _load_file(connection, name, path, parquet=head.startswith(b"PAR1"))
        except (OSError, ValueError, sqlite3.Error, duckdb.Error) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n\n")[0][:400]
            raise InputError(path, f'table "{name}"', cause) from error


def _load_file(connection: Connection, name: str, path: Path, *, parquet: bool) -> None:
    # DuckDB reads a path as a pattern.
    exact = _literal("".join(f"[{c}]" if c in "*?[" else c for c in str(path)))
    if parquet:
        reader = f"read_parquet({exact}, hive_partitioning = false)"
    else:
        options = "header = true, skip = 0, sample_size = -1, hive_partitioning = false"
        reader = f"read_csv({exact}, {options})"
    _run(connection, f"CREATE TABLE {quoted(name)} AS FROM {reader}")
    columns = _run(connection, f"DESCRIBE {quoted(name)}")
    # Given rows of uneven length, DuckDB picks a separator that the file does not have.
    if not parquet and len(columns) == 1 and not set(",;\t").isdisjoint(str(columns[0][0])):
        raise ValueError("the rows do not all have as many cells as the header.")


def _chosen(name: str, available: list[str]) -> list[str]:
    """A database file gives the table that the key names, or else all of its tables."""
    if not available:
        raise ValueError("the database has no tables.")
    return [table for table in available if table.lower() == name.lower()] or available


def _load_duckdb(connection: Connection, name: str, path: Path) -> None:
    _run(connection, f"ATTACH {_literal(path)} AS origin (READ_ONLY)")
    found = _run(
        connection,
        "SELECT table_name FROM information_schema.tables "
        "WHERE table_catalog = 'origin' AND table_schema = 'main' ORDER BY 1",
    )
    for table in map(quoted, _chosen(name, [str(row[0]) for row in found])):
        _run(connection, f"CREATE TABLE {table} AS FROM origin.main.{table}")
    _run(connection, "DETACH origin")


def _load_sqlite(connection: Connection, name: str, path: Path) -> None:
    """Go through Python's own reader, because DuckDB's is an extension that it would download."""
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as origin:
        found = origin.execute(
            "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') "
            "AND name NOT GLOB 'sqlite_*' ORDER BY 1"
        )
        for table in map(quoted, _chosen(name, [row[0] for row in found])):
            _copy_sqlite_table(connection, origin, table)


def _copy_sqlite_table(connection: Connection, origin: sqlite3.Connection, table: str) -> None:
    declared = {row[1]: row[2].upper() for row in origin.execute(f"PRAGMA table_info({table})")}
    rows = Path("rows.jsonl")
    with rows.open("w", encoding="utf-8") as file:
        for row in origin.execute(f"SELECT {', '.join(map(quoted, declared))} FROM {table}"):
            file.write(json.dumps(dict(zip(declared, row, strict=True)), default=bytes.hex) + "\n")
    types = ", ".join(f"{_literal(c)}: '{_stored_type(origin, table, c)}'" for c in declared)
    reader = f"read_json('{rows}', format = 'newline_delimited', columns = {{{types}}})"
    _run(connection, f"CREATE TABLE {table} AS FROM {reader}")
    rows.unlink()
    for column, kind in declared.items():
        if kind in ("BOOLEAN", "DATE", "DATETIME", "TIMESTAMP"):
            with suppress(duckdb.ConversionException):  # SQLite does not enforce a declared type
                _run(connection, f"ALTER TABLE {table} ALTER {quoted(column)} TYPE {kind}")


def _stored_type(origin: sqlite3.Connection, table: str, column: str) -> str:
    found = origin.execute(f"SELECT DISTINCT typeof({quoted(column)}) FROM {table}")
    kinds = {row[0] for row in found}
    if kinds <= {"null", "integer"}:
        return "BIGINT"
    return "DOUBLE" if kinds <= {"null", "integer", "real"} else "VARCHAR"


def describe_tables(connection: Connection) -> str:
    """Return CREATE TABLE statements, with the values that a query on text would have to guess."""
    statements = []
    for (name,) in _run(connection, "SHOW TABLES"):
        table = quoted(str(name))
        [(rows,)] = _run(connection, f"SELECT count(*) FROM {table}")
        lines = [f"CREATE TABLE {table} ( -- {rows} rows"]
        for column, kind, *_ in _run(connection, f"DESCRIBE {table}"):
            values = _values(connection, table, quoted(str(column))) if kind == "VARCHAR" else ""
            lines.append(f"  {quoted(str(column))} {kind},{values}")
        statements.append("\n".join([*lines, ");"]))
    return "\n".join(statements)


def _values(connection: Connection, table: str, column: str) -> str:
    found = _run(
        connection,
        f"SELECT DISTINCT left({column}, 40) FROM (SELECT {column} FROM {table} LIMIT 100000) "
        f"WHERE {column} IS NOT NULL ORDER BY 1 LIMIT {_LISTED_VALUES + 1}",
    )
    values = [_literal(" ".join(str(row[0]).split())) for row in found]
    if len(values) > _LISTED_VALUES:
        return f" -- such as {', '.join(values[:3])}"
    return f" -- values: {', '.join(values)}" if values else ""


def _run(connection: Connection, sql: str) -> list[tuple[object, ...]]:
    return connection.execute(sql).fetchall()
