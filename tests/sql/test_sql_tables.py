import sqlite3
from contextlib import closing

import duckdb
import pytest

from ragmeter.config.sections import SqlConfig
from ragmeter.errors import InputError
from ragmeter.sql.database import Database


def test_csv_parquet_duckdb_and_sqlite_files_all_become_tables(tmp_path):
    (tmp_path / "it's [1].csv").write_text("zip;city\n007;NA\n")
    (tmp_path / "it's 1.csv").write_text("wrong\n1\n")
    with duckdb.connect(tmp_path / "shop.db") as shop:
        shop.execute("CREATE TABLE items AS SELECT 2 AS n; CREATE TABLE payroll AS SELECT 3 AS n")
        shop.execute(f"COPY (SELECT 1 AS n) TO '{tmp_path / 'a.parquet'}'")
    with closing(sqlite3.connect(tmp_path / "crm.sqlite")) as crm:
        crm.executescript(
            "CREATE TABLE people (name TEXT, born DATE, left DATE, score NUMERIC);"
            "INSERT INTO people VALUES ('', '2001-02-03', 'never', 1), (NULL, NULL, NULL, 1.5);"
            "CREATE TABLE teams (id INTEGER)"
        )
    files = {'odd "name': "it's [1].csv", "a": "a.parquet", "items": "shop.db", "crm": "crm.sqlite"}
    config = SqlConfig(tables={name: tmp_path / file for name, file in files.items()})
    with closing(Database(config)) as database:
        names = [name for [name] in database.query("SHOW TABLES").rows]
        assert names == ["a", "items", 'odd "name', "people", "teams"]
        assert database.query('FROM "odd ""name", a, items').rows == [["007", "NA", 1, 2]]
        people = database.query('SELECT name, year(born), "left", score FROM people')
        assert people.rows == [["", 2001, "never", 1], [None, None, None, 1.5]]


def test_the_schema_lists_types_and_the_values_of_short_columns(orders):
    with closing(Database(SqlConfig(tables={"orders": orders}))) as database:
        assert database.schema.splitlines() == [
            'CREATE TABLE "orders" ( -- 4 rows',
            '  "id" BIGINT,',
            "  \"customer\" VARCHAR, -- values: 'Ada', 'Bo', 'Cy'",
            '  "total" DOUBLE,',
            '  "paid" BOOLEAN,',
            '  "placed" DATE,',
            ");",
        ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), ("", "empty"), ("a,b\n1,2\n3,4,5\n6\n", "as many cells")],
)
def test_a_table_that_cannot_be_read_is_named(tmp_path, content, cause):
    path = tmp_path / "t.csv"
    if content is not None:
        path.write_text(content)
    with pytest.raises(InputError, match=f't.csv, table "t": .*{cause}'):
        Database(SqlConfig(tables={"t": path}))


def test_a_changed_file_is_loaded_again_and_closing_one_user_leaves_the_other(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("n\n1\n")
    config = SqlConfig(tables={"t": path})
    with closing(Database(config)) as first:
        with closing(Database(config)) as second:
            second.close()
        path.write_text("n\n2\n")
        with closing(Database(config)) as changed:
            assert (first.query("FROM t").rows, changed.query("FROM t").rows) == ([[1]], [[2]])
