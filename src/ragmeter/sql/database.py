"""The configured tables, behind a worker process that can be limited and killed."""

import hashlib
import json
import os
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Lock, Timer
from typing import Any

import msgspec

from ragmeter.config.sections import SqlConfig
from ragmeter.errors import InputError, UnavailableError, import_extra
from ragmeter.sql.guard import QueryError
from ragmeter.sql.values import QueryResult

# The pipeline and sql_match open the same tables in one run, and share one loaded copy.
_processes: dict[str, "_WorkerProcess"] = {}
_users: Counter[str] = Counter()
_lock = Lock()
MAX_QUERY_CHARACTERS = 100_000

_INHERITED = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "LANG", "LC_ALL")  # never a credential


def table_digests(config: SqlConfig) -> dict[str, str]:
    """Return the SHA-256 of each table's file, under "table:NAME"."""
    digests = {}
    for name, path in config.tables.items():
        try:
            with path.open("rb") as file:
                digests[f"table:{name}"] = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise InputError(path, f'table "{name}"', str(error.strerror)) from error
    return digests


class Database:
    """Runs read-only queries, from any thread. `schema` describes the tables for a prompt.

    Making one loads the tables, and raises InputError for a file that cannot be read.
    """

    def __init__(self, config: SqlConfig) -> None:
        key = repr((config, table_digests(config)))
        with _lock:
            if key not in _processes:
                _processes[key] = _WorkerProcess(config)
            _users[key] += 1
            self._process = _processes[key]
        self._key: str | None = key
        self.schema = self._process.schema

    def query(self, sql: str) -> QueryResult:
        """Return a query's rows. QueryError's message continues the words "the query ..."."""
        return self._process.query(sql)

    def close(self) -> None:
        with _lock:
            key, self._key = self._key, None
            if key is not None:
                _users[key] -= 1
                if not _users[key]:
                    _processes.pop(key).close()


class _WorkerProcess:
    """Starts the worker, sends it one timed query at a time, and replaces it when it dies."""

    def __init__(self, config: SqlConfig) -> None:
        if find_spec("duckdb") is None:  # only the worker pays for importing it
            import_extra("duckdb", "sql", "Running SQL")
        self._config = config
        self._lock = Lock()
        self._folder = TemporaryDirectory(prefix="ragmeter-sql-")
        self._worker: subprocess.Popen[bytes] | None = None
        try:
            self.schema = self._start()
        except BaseException:
            self.close()
            raise

    def query(self, sql: str) -> QueryResult:
        if len(sql) > MAX_QUERY_CHARACTERS:
            raise QueryError(f"was refused: it has over {MAX_QUERY_CHARACTERS:,} characters")
        if "\0" in sql:
            raise QueryError("was refused: it holds a NUL character")
        with self._lock:
            if self._worker is None:
                self._start()
            reply = self._timed_exchange(json.dumps(sql).encode())
            if reply.get("restart"):
                self._stop()
        if "error" in reply:
            raise QueryError(reply["error"])
        return QueryResult(**reply)

    def close(self) -> None:
        self._stop()
        self._folder.cleanup()

    def _start(self) -> str:
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment["PYTHONPATH"] = os.pathsep.join(filter(os.path.isabs, sys.path))
        environment["PYTHONUTF8"] = "1"
        self._worker = subprocess.Popen(
            [sys.executable, "-m", "ragmeter.sql.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self._folder.name,
            env=environment,
            start_new_session=True,  # Ctrl-C must not look like a query that failed
        )
        settings = msgspec.json.encode(self._config, enc_hook=lambda p: str(Path(p).absolute()))
        reply = self._exchange(settings)
        if reply is None:
            raise UnavailableError(
                "DuckDB stopped while it loaded the tables. Check that it imports, and that the "
                "temporary folder has room for a copy of them."
            )
        if "schema" not in reply:
            raise InputError(**reply)
        return str(reply["schema"])

    def _timed_exchange(self, line: bytes) -> dict[str, Any]:
        worker, late = self._worker, Event()
        assert worker is not None

        def expire() -> None:
            late.set()
            worker.kill()

        timer = Timer(self._config.timeout_s, expire)
        timer.start()
        try:
            reply = self._exchange(line)
        finally:
            timer.cancel()
            timer.join()
        if late.is_set():
            return {"error": f"ran past timeout_s = {self._config.timeout_s:g}", "restart": True}
        ended = f"ended DuckDB, most likely by going past memory_mb = {self._config.memory_mb}"
        return reply or {"error": ended, "restart": True}

    def _exchange(self, line: bytes) -> dict[str, Any] | None:
        """Send a line and return the reply, or None if the worker has ended."""
        worker = self._worker
        assert worker is not None
        assert worker.stdin is not None
        assert worker.stdout is not None
        try:
            worker.stdin.write(line + b"\n")
            worker.stdin.flush()
            return dict(json.loads(worker.stdout.readline()))
        except (OSError, ValueError):
            return None

    def _stop(self) -> None:
        if self._worker is not None:
            with suppress(OSError), self._worker as worker:
                worker.kill()
            self._worker = None
