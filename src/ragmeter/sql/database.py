"""The configured tables, behind a worker process that can be limited and killed."""

import hashlib
from collections import Counter
from threading import Lock

from ragmeter.config.sections import SqlConfig
from ragmeter.errors import InputError
from ragmeter.sql.process import Process
from ragmeter.sql.values import Rows

# The pipeline and sql_match open the same tables in one run, and share one loaded copy.
_processes: dict[str, Process] = {}
_users: Counter[str] = Counter()
_lock = Lock()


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
                _processes[key] = Process(config)
            _users[key] += 1
            self._process = _processes[key]
        self._key: str | None = key
        self.schema = self._process.schema

    def query(self, sql: str) -> Rows:
        """Return a query's rows. QueryError's message continues the words "the query ..."."""
        return self._process.query(sql)

    def close(self) -> None:
        with _lock:
            key, self._key = self._key, None
            if key is not None:
                _users[key] -= 1
                if not _users[key]:
                    _processes.pop(key).close()
