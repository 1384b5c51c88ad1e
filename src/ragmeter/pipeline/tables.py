"""Answers from the `[sql]` tables: their vocabulary, SQL written by rule, and results as text."""

import re
from collections.abc import Collection, Sequence, Set

from msgspec import Struct
from msgspec.structs import replace

from ragmeter.config.sections import SqlConfig
from ragmeter.pipeline.answers import DECLINED
from ragmeter.pipeline.keywords import Analyser
from ragmeter.records.response import Context, Response
from ragmeter.sql.database import Database
from ragmeter.sql.guard import QueryError
from ragmeter.sql.values import QueryResult
from ragmeter.text.tokens import has_phrase, token_line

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


class TableVocabulary(Struct, frozen=True):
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

    def without(self, sources: Collection[str] | str) -> list[TableVocabulary]:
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

    def _table(self, table: str, columns: list[list[str]]) -> TableVocabulary:
        described = [
            Column(
                name,
                kind,
                self._words(name),
                self._values(table, name) if kind == "VARCHAR" else [],
            )
            for name, kind in columns
        ]
        return TableVocabulary(table, self._words(table), described)

    def _words(self, name: str) -> Set[str]:
        return self._analyse.term_set(_CAMEL_CASE.sub(" ", name))

    def _values(self, table: str, name: str) -> list[str]:
        column = quoted(name)
        found = self._database.query(
            f"SELECT DISTINCT {column} FROM (SELECT {column} FROM {quoted(table)} LIMIT 100000) "
            f"WHERE length({column}) <= 80 ORDER BY 1 LIMIT {min(_KNOWN_VALUES, self._max_rows)}"
        )
        return [value for (value,) in found.rows if self._analyse(value)]


def _as_markdown(result: QueryResult) -> str:
    rows = [result.columns, ["---"] * len(result.columns), *result.rows[:_SHOWN_ROWS]]
    lines = [f"| {' | '.join(map(_cell, row))} |" for row in rows]
    left_out = len(result.rows) - _SHOWN_ROWS
    return "\n".join([*lines, f"and {left_out:,} more rows"] if left_out > 0 else lines)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return "NULL" if value is None else " ".join(str(value).split())


_MONTHS = "january february march april may june july august september october november december"
_COUNT = re.compile(r" (?:how many|number of|count) ")
_FUNCTIONS = {
    "avg": re.compile(r" (?:average|mean) "),
    "median": re.compile(r" median "),
    "sum": re.compile(r" (?:total|sum|altogether|combined) "),
    "max": re.compile(r" (?:most|highest|largest|biggest|maximum|top|latest) "),
    "min": re.compile(r" (?:least|fewest|lowest|smallest|minimum|earliest) "),
}
_SIGNS = {
    **dict.fromkeys(["more than", "greater than", "over", "above"], ">"),
    **dict.fromkeys(["less than", "fewer than", "under", "below"], "<"),
    "at least": ">=",
    "at most": "<=",
}
_COMPARISON = re.compile(rf" ({'|'.join(_SIGNS)}) (-?\d+(?:\.\d+)?)(?= )")
_PERIOD = re.compile(rf" (?:in|during) (?:({_MONTHS.replace(' ', '|')}) )?((?:19|20)\d\d)(?= )")
_KEY = re.compile(r" (\w+) (?:id |number )?(\d+)(?= )")
_GROUP = re.compile(r" (?:per|by|each|every) (\w+(?: \w+)?)")
_WHICH = re.compile(r" (?:which|what) (?!is |was |are |were )(\w+(?: \w+)?)")
_DISTINCT = re.compile(r" how many (?:different |distinct |unique )?(\w+)")
_UNPLACED = re.compile(
    r" (?:not|no|never|except|without|t|between|before|after|share|percent\w*|\d\S*) "
)

# Words that ask for a calculation, and so count towards routing a question to the tables.
CALCULATING = (
    "count total sum altogether combined average mean median highest largest "
    "biggest maximum top latest least fewest lowest smallest minimum earliest different distinct "
    f"unique greater less fewer per list table row {_MONTHS}"
)


def asks_to_calculate(question: str) -> bool:
    line = token_line(question)
    return any(cue.search(line) for cue in (_COUNT, *_FUNCTIONS.values()))


def named_values(question: str, column: Column) -> list[str]:
    line = token_line(question)
    return [value for value in column.values if token_line(value) in line]


def write_sql(question: str, table: TableVocabulary, analyse: Analyser) -> str:
    """Return a query, or "" when the question is beyond these rules."""
    conditions, rest = _conditions(question, table, analyse)
    if _UNPLACED.search(rest):
        return ""
    where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
    rows = f"FROM {quoted(table.name)}{where}"

    def column_after(cue: re.Pattern[str]) -> Column | None:
        found = cue.search(rest)
        return _column(table.columns, set(analyse(found[1])) - table.terms) if found else None

    terms = analyse.term_set(rest)
    function = next((name for name, cue in _FUNCTIONS.items() if cue.search(rest)), None)
    number = _column([column for column in table.columns if column.is_number], terms)
    measure = f"{function or 'sum'}({quoted(number.name)})" if number else "count(*)"
    subject, group = column_after(_WHICH), column_after(_GROUP)
    extreme = next((name for name in ("max", "min") if _FUNCTIONS[name].search(rest)), None)
    if subject and extreme and not subject.is_number:
        name, order = quoted(subject.name), "DESC" if extreme == "max" else "ASC"
        total = measure.replace(f"{extreme}(", "sum(", 1)
        return f"SELECT {name} {rows} GROUP BY 1 ORDER BY {total} {order}, 1 LIMIT 1"
    if not number and not _COUNT.search(rest):
        wanted = subject or _column(table.columns, terms - table.terms)
        lookup = wanted and conditions and not function
        return (
            f"SELECT DISTINCT {quoted(wanted.name)} {rows} ORDER BY 1" if wanted and lookup else ""
        )
    if group and not group.is_number:
        return f"SELECT {quoted(group.name)}, {measure} {rows} GROUP BY 1 ORDER BY 1"
    if (counted := column_after(_DISTINCT)) and not counted.is_number:
        return f"SELECT count(DISTINCT {quoted(counted.name)}) {rows}"
    return f"SELECT {measure} {rows}"


def _conditions(question: str, table: TableVocabulary, analyse: Analyser) -> tuple[list[str], str]:
    """Return the filters, and the question's tokens without the words that they came from."""
    conditions, rest = [], token_line(question)
    for column in table.columns:
        if values := named_values(rest, column):
            listed = ", ".join("'" + value.replace("'", "''") + "'" for value in values)
            conditions.append(f"{quoted(column.name)} IN ({listed})")
            for value in values:
                rest = rest.replace(token_line(value), " ")
    numbers = [column for column in table.columns if column.is_number]
    while found := _COMPARISON.search(rest):
        before, after = rest[: found.start()].split(), rest[found.end() :].split()
        compared = _column(numbers, set(analyse(" ".join(before[-2:] + after[:1]))))
        if not (compared := compared or (numbers[0] if len(numbers) == 1 else None)):
            break
        conditions.append(f"{quoted(compared.name)} {_SIGNS[found[1]]} {found[2]}")
        others = [w for w in before[-2:] + after[:1] if compared.terms.isdisjoint(analyse(w))]
        rest = f" {' '.join(before[:-2] + others + after[1:])} "
    dates = [column for column in table.columns if column.type.startswith(("DATE", "TIMESTAMP"))]
    if dates and (found := _PERIOD.search(rest)):
        date = quoted((_column(dates, analyse.term_set(rest)) or dates[0]).name)
        conditions.append(f"year({date}) = {found[2]}")
        if found[1]:
            conditions.append(f"month({date}) = {_MONTHS.split().index(found[1]) + 1}")
        rest = rest.replace(found[0], "", 1)
    if found := _KEY.search(rest):
        named = analyse.term_set(found[1]) | {"id"}
        keys = [c for c in table.columns if "id" in c.terms and c.terms <= named]
        if keys and (len(keys[0].terms) > 1 or named & table.terms):
            conditions.append(f"CAST({quoted(keys[0].name)} AS VARCHAR) = '{found[2]}'")
            rest = rest.replace(found[0], "", 1)
    return conditions, rest


def _column(columns: Sequence[Column], terms: Set[str]) -> Column | None:
    """Return the column that has the largest share of its name among the terms."""
    named = [column for column in columns if column.terms & terms]
    return max(named, key=lambda c: len(c.terms & terms) / len(c.terms), default=None)
