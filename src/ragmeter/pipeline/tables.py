"""The `[sql]` tables as the pipeline sees them: their words, and a query's result as an answer."""

import re
from collections.abc import Collection, Set

from msgspec import Struct
from msgspec.structs import replace

from ragmeter.config.sections import SqlConfig
from ragmeter.pipeline.extractive import DECLINED
from ragmeter.pipeline.keywords import Analyser
from ragmeter.records.response import Context, Response
from ragmeter.sql.database import Database
from ragmeter.sql.guard import QueryError
from ragmeter.sql.values import Rows
from ragmeter.text.tokens import has_phrase

_KNOWN_VALUES = 500  # of each text column
_SHOWN_ROWS = 50
_NUMERIC = re.compile(r"U?(?:TINY|SMALL|BIG|HUGE)?INT(?:EGER)?$|DECIMAL|DOUBLE|FLOAT")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")


class Column(Struct, frozen=True):
    """`terms` are the words of its name, and `values` some of its distinct texts."""

    name: str
    type: str
    terms: Set[str]
    values: list[str]

    @property
    def is_number(self) -> bool:
        return bool(_NUMERIC.match(self.type)) and "id" not in self.terms


class TableWords(Struct, frozen=True):
    name: str
    terms: Set[str]
    columns: list[Column]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Tables:
    """Queries go through the same guarded database that scores them."""

    def __init__(self, config: SqlConfig, analyse: Analyser) -> None:
        self._database = Database(config)
        self._analyse, self._max_rows = analyse, config.max_rows
        self.schema = self._database.schema
        try:
            listed = self._database.query(
                "SELECT table_name, list([column_name, data_type] ORDER BY ordinal_position) "
                "FROM information_schema.columns GROUP BY 1 ORDER BY 1"
            )
            self._tables = [self._table(name, columns) for name, columns in listed.rows]
        except BaseException:
            self.close()
            raise

    def without(self, sources: Collection[str] | str) -> list[TableWords]:
        return [] if sources == "*" else [t for t in self._tables if t.name not in sources]

    def answer(self, written: Response) -> Response:
        """Run a response's query, and give its rows as the answer and as the one context."""
        if not written.sql:
            return replace(DECLINED, contexts=[], usage=written.usage)
        try:
            result = self._database.query(written.sql)
        except QueryError as error:
            return replace(written, answer=f"The query {error}.", status="bad_sql", contexts=[])
        used = next((t.name for t in self._tables if has_phrase(written.sql, t.name)), "tables")
        context = Context(_as_markdown(result), f"{used}#result", used, kind="table")
        cells = [cell for row in result.rows for cell in row]
        answer = (
            context.text if len(result.columns) > 1 else ", ".join(map(_cell, cells[:_SHOWN_ROWS]))
        )
        if len(cells) > _SHOWN_ROWS and len(result.columns) == 1:
            answer += f", and {len(cells) - _SHOWN_ROWS:,} more"
        return replace(
            written,
            answer=answer if cells else "No rows match.",
            status="answered",
            contexts=[context],
            source_ids=[str(context.id)],
        )

    def close(self) -> None:
        self._database.close()

    def _table(self, table: str, columns: list[list[str]]) -> TableWords:
        described = [
            Column(
                name,
                kind,
                self._words(name),
                self._values(table, name) if kind == "VARCHAR" else [],
            )
            for name, kind in columns
        ]
        return TableWords(table, self._words(table), described)

    def _words(self, name: str) -> Set[str]:
        return self._analyse.term_set(_CAMEL_CASE.sub(" ", name))

    def _values(self, table: str, name: str) -> list[str]:
        column = quoted(name)
        found = self._database.query(
            f"SELECT DISTINCT {column} FROM (SELECT {column} FROM {quoted(table)} LIMIT 100000) "
            f"WHERE length({column}) <= 80 ORDER BY 1 LIMIT {min(_KNOWN_VALUES, self._max_rows)}"
        )
        return [value for (value,) in found.rows if self._analyse(value)]


def _as_markdown(result: Rows) -> str:
    rows = [result.columns, ["---"] * len(result.columns), *result.rows[:_SHOWN_ROWS]]
    lines = [f"| {' | '.join(map(_cell, row))} |" for row in rows]
    left_out = len(result.rows) - _SHOWN_ROWS
    return "\n".join([*lines, f"and {left_out:,} more rows"] if left_out > 0 else lines)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return "NULL" if value is None else " ".join(str(value).split())
