"""The process that runs queries. It reads one JSON value a line and answers each with one.

The first line is the `[sql]` section, and each later one is a query. The working directory is a
private folder that keeps the copy of the tables, so that a new worker need not load them again.
"""

import faulthandler
import json
import sys
from pathlib import Path
from typing import Any

import duckdb
import msgspec
from duckdb import DuckDBPyConnection as Connection

from ragmeter.config.sections import SqlConfig
from ragmeter.errors import InputError
from ragmeter.sql.guard import QueryError, checked_query, ordering_columns
from ragmeter.sql.tables import describe_tables, load_tables
from ragmeter.sql.values import json_value

MAX_RESULT_BYTES = 64 * 2**20

_COPY = Path("ragmeter.duckdb")
_OWN_MEMORY_MB = 256  # for the result, and what DuckDB leaves out of its own count
_OFFLINE: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


def main() -> None:
    config = msgspec.json.decode(input(), type=SqlConfig, dec_hook=lambda kind, text: kind(text))
    try:
        connection = open_tables(config)
    except InputError as error:
        _send({"path": str(error.path), "place": error.place, "cause": error.cause})
        return
    schema = describe_tables(connection)
    lock_down(connection, config)
    _send({"schema": schema})
    for line in sys.stdin:
        # The parent enforces the time limit. This ends a query whose parent has been killed.
        faulthandler.dump_traceback_later(config.timeout_s + 2, exit=True)
        _send(_answer(connection, json.loads(line), config))
        faulthandler.cancel_dump_traceback_later()


def open_tables(config: SqlConfig) -> Connection:
    """Open the copy of the tables read-only, making it first if it is not there."""
    if not _COPY.exists():
        with duckdb.connect(str(_COPY), config=_OFFLINE) as writer:
            load_tables(writer, config.tables)
    # One thread adds floats and breaks ties in the same order every time.
    return duckdb.connect(str(_COPY), read_only=True, config={**_OFFLINE, "threads": 1})


def lock_down(connection: Connection, config: SqlConfig) -> None:
    """Take away files, the network and memory: in DuckDB, then in the operating system."""
    for setting in (
        "TimeZone = 'UTC'",
        "python_enable_replacements = false",
        f"memory_limit = '{config.memory_mb}MiB'",
        "temp_directory = ''",
        "enable_external_access = false",
        "lock_configuration = true",
    ):
        connection.execute(f"SET GLOBAL {setting}").fetchall()
    # DuckDB imports Python's types on first use, which needs files.
    _answer(connection, "SELECT now(), uuid(), 1.5, current_date, INTERVAL 1 DAY", config)
    if sys.platform == "win32":
        return
    import resource

    limits = {resource.RLIMIT_NOFILE: 0, resource.RLIMIT_FSIZE: 0, resource.RLIMIT_CORE: 0}
    if sys.platform == "linux":  # others do not count mapped memory
        at_rest = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        limits[resource.RLIMIT_DATA] = at_rest + (config.memory_mb + _OWN_MEMORY_MB) * 2**20
    for kind, limit in limits.items():
        hard = resource.getrlimit(kind)[1]
        if hard == resource.RLIM_INFINITY or limit < hard:
            resource.setrlimit(kind, (limit, limit))


def _answer(connection: Connection, sql: str, config: SqlConfig) -> dict[str, Any]:
    try:
        with connection.cursor() as cursor:  # a query leaves nothing behind for the next
            return _run(cursor, sql, config.max_rows)
    except QueryError as error:
        return {"error": str(error)}
    except (MemoryError, duckdb.OutOfMemoryException):
        return {"error": f"needs more than memory_mb = {config.memory_mb}", "restart": True}
    except duckdb.PermissionException:
        return {"error": "was refused: it reads from outside the tables"}
    except Exception as error:
        cause = " ".join(str(error).partition("\n\n")[0].split())[:300]
        broken = isinstance(error, duckdb.FatalException | duckdb.InternalException)
        return {"error": f"does not run: {cause}", "restart": broken}


def _run(cursor: Connection, sql: str, max_rows: int) -> dict[str, Any]:
    [(parsed,)] = cursor.execute("SELECT json_serialize_sql(?::VARCHAR)", [sql]).fetchall()
    query = checked_query(json.loads(parsed))
    cursor.execute(sql)
    columns = [column[0] for column in cursor.description]
    rows: list[Any] = []
    size = 0
    while batch := json_value(cursor.fetchmany(1024)):
        rows += batch
        size += len(json.dumps(batch))
        if len(rows) > max_rows:
            raise QueryError(f"returns more than max_rows = {max_rows:,} rows")
        if size > MAX_RESULT_BYTES:
            raise QueryError(f"returns more than {MAX_RESULT_BYTES // 2**20} MiB")
    return {"columns": columns, "rows": rows, "ordered_by": ordering_columns(query, columns)}


def _send(message: dict[str, Any]) -> None:
    sys.stdout.write(json.dumps(message) + "\n")
    sys.stdout.flush()


if __name__ == "__main__":
    main()
