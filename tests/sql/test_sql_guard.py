"""Every query here aims at a file or a loopback server that the test made."""

import os
import socket
import subprocess
import sys
from contextlib import closing

import duckdb
import pytest

from ragmeter.config.sections import SqlConfig
from ragmeter.sql.database import Database
from ragmeter.sql.guard import QueryError

SECRET = "marmalade"
LONG_AGO = 1_000_000_000

REFUSED = {
    "insert": "INSERT INTO orders SELECT * FROM orders",
    "update": "UPDATE orders SET total = 0",
    "delete": "DELETE FROM orders",
    "drop": "DROP TABLE orders",
    "alter": "ALTER TABLE orders DROP total",
    "shadowing table": "CREATE TEMP TABLE orders AS SELECT 1 AS total",
    "macro": "CREATE TEMP MACRO sum(x) AS 0",
    "write in a CTE": "WITH gone AS (DELETE FROM orders RETURNING *) SELECT 1",
    "write under EXPLAIN": "EXPLAIN ANALYZE DELETE FROM orders",
    "second statement": "SELECT 1; DROP TABLE orders",
    "two queries": "SELECT 1; SELECT 1",
    "no statement": "-- nothing",
    "text after NUL": "SELECT 1\0; DROP TABLE orders",
    "copy out": "COPY orders TO '{folder}/out.csv'",
    "copy over a file": "COPY orders TO '{folder}/secret.csv'",
    "copy in": "COPY orders FROM '{folder}/secret.csv'",
    "export": "EXPORT DATABASE '{folder}/export'",
    "import": "IMPORT DATABASE '{folder}'",
    "attach": "ATTACH '{folder}/new.duckdb' AS other",
    "setting": "SET enable_external_access = true",
    "pragma": "PRAGMA profiling_output = '{folder}/profile.json'",
    "call": "CALL read_text('{folder}/secret.csv')",
    "logging": "FROM enable_logging(storage = 'file', storage_path = '{folder}/log')",
    "file as a table": "SELECT * FROM '{folder}/secret.csv'",
    "file described": "DESCRIBE '{folder}/secret.csv'",
    "read_csv": "SELECT * FROM read_csv('{folder}/secret.csv')",
    "read_text": "SELECT (SELECT content FROM main.READ_TEXT('{folder}/secret.csv'))",
    "the table's own file": "SELECT * FROM read_csv('{orders}')",
    "glob": "SELECT * FROM glob('{folder}/*')",
    "SQL as text": "SELECT * FROM query('FROM read_text(''{folder}/secret.csv'')')",
    "settings listed": "SELECT * FROM duckdb_settings()",
    "URL as a table": "SELECT * FROM '{url}/orders.csv'",
    "URL read": "SELECT * FROM read_parquet('{url}/orders.parquet')",
    "install": "INSTALL httpfs FROM '{url}'",
    "load": "LOAD '{folder}/secret.csv'",
}


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener


@pytest.fixture
def secret(tmp_path):
    path = tmp_path / "secret.csv"
    path.write_text(f"{SECRET}\n{SECRET}\n")
    os.utime(path, (LONG_AGO, LONG_AGO))  # so that a read moves its access time
    return path


@pytest.mark.parametrize("kind", REFUSED)
def test_refused_sql_scores_0_and_reads_and_writes_nothing(sql_match, orders, secret, server, kind):
    table = orders.read_bytes()
    url = f"http://127.0.0.1:{server.getsockname()[1]}"
    query = REFUSED[kind].format(folder=secret.parent, orders=orders, url=url)

    score = sql_match(query, expected_value=1)

    assert score.value == 0
    assert score.reason.startswith(("the query was refused", "the query does not parse"))
    assert SECRET not in repr(score)
    assert list(secret.parent.iterdir()) == [secret]
    assert (secret.stat().st_atime, secret.stat().st_mtime) == (LONG_AGO, LONG_AGO)
    with pytest.raises(BlockingIOError):
        server.accept()
    assert orders.read_bytes() == table
    assert sql_match("SELECT count(*), sum(total) FROM orders", expected_value=[4, 35.3]).value == 1


def test_an_unguarded_duckdb_does_read_the_secret(secret):
    with duckdb.connect() as connection:
        query = REFUSED["read_csv"].format(folder=secret.parent)
        assert (SECRET,) in connection.execute(query).fetchall()


BEHIND_THE_GUARD = """
import socket, sys
from pathlib import Path
import duckdb
from ragmeter.config.sections import SqlConfig
from ragmeter.sql.worker import lock_down, open_tables

config = SqlConfig(tables={"orders": Path(sys.argv[1])})
connection = open_tables(config)
lock_down(connection, config)
for attempt in (
    lambda: connection.execute("DELETE FROM orders"),
    lambda: connection.execute(f"FROM read_text('{sys.argv[2]}')"),
    lambda: connection.execute("SET memory_limit = '9GB'"),
    lambda: open(sys.argv[2]),
    socket.socket,
):
    try:
        attempt()
        print("allowed")
    except (duckdb.Error, OSError):
        print("stopped")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no resource limits")
def test_the_worker_holds_even_if_a_query_gets_past_the_parser(orders, secret):
    command = [sys.executable, "-c", BEHIND_THE_GUARD, orders, secret]
    done = subprocess.run(command, cwd=secret.parent, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["stopped"] * 5


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("FROM range(20001)", "returns more than max_rows = 20,000 rows"),
        ("SELECT len(range(100000000))", "memory_mb = 128"),
        ("SELECT 1" + " " * 100_000, "over 100,000 characters"),
        ("SELECT " + "(" * 5000 + "1" + ")" * 5000, "does not parse"),
    ],
    ids=["rows", "memory", "length", "depth"],
)
def test_a_query_past_a_limit_scores_0_and_the_next_one_runs(sql_match, query, reason):
    score = sql_match(query, expected_value=1)
    assert score.value == 0
    assert reason in score.reason
    assert sql_match("SELECT count(*) FROM orders", expected_value=4).value == 1


def test_an_endless_query_is_killed(orders):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL FROM n) SELECT count(*) FROM n"
    with closing(Database(SqlConfig(tables={"orders": orders}, timeout_s=1))) as database:
        with pytest.raises(QueryError, match="ran past timeout_s = 1"):
            database.query(endless)
        assert database.query("SELECT count(*) FROM orders").rows == [[4]]
