"""Objects that hold many rows: under a key, under categories, under ids, or as columns."""

import re
from collections.abc import Mapping, Sized
from typing import Any

from ragmeter.cases.reading import Place, Reading, Rows
from ragmeter.cases.shapes.parts import Shape, dig, has_nested_question, inside, question_key
from ragmeter.data.fields import normal_name
from ragmeter.data.values import as_name

_ROW_LISTS = (
    *("cases", "test_cases", "tests", "examples", "samples", "goldens", "questions", "queries"),
    *("data", "dataset", "rows", "items", "records", "results", "predictions", "responses"),
)
_CATEGORY_ENDING = re.compile(r"[_ -](?:queries|questions|cases|tests|examples)$", re.IGNORECASE)


def recognise(row: dict[Any, Any], reading: Reading) -> Shape | None:
    question = question_key(row, reading)
    if has_nested_question(row, reading) or (
        question is not None and not _is_column(row[question])
    ):
        return None
    if (
        question is not None
        and all(map(_is_column, row.values()))
        and not _holds_rows(row[question])
    ):
        return _columns
    if isinstance(row.get("columns"), list) and isinstance(row.get("data"), list):
        return _split_table
    if any(_is_section(key, value, reading) for key, value in row.items()):
        return _sections
    if row and all(_is_case(value, reading) for value in row.values()):
        return _keyed
    return None


def _is_column(value: object) -> bool:
    if isinstance(value, Mapping):  # pandas' to_json and to_dict key a column by the index
        return not {"text", "content"} & value.keys()
    return isinstance(value, Sized) and not isinstance(value, str | bytes)


def _holds_rows(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _is_case(value: object, reading: Reading) -> bool:
    return isinstance(value, dict) and question_key(value, reading) is not None


def _is_section(key: Any, value: object, reading: Reading) -> bool:
    if not isinstance(value, list):
        return False
    is_named = normal_name(key) in _ROW_LISTS or bool(_CATEGORY_ENDING.search(str(key)))
    return is_named or any(_is_case(item, reading) for item in value[:20])


def _sections(place: Place, row: dict[Any, Any], reading: Reading) -> Rows:
    """Yield the rows of every list. A key that is no mere word for rows is their category."""
    if isinstance(row.get("name"), str):
        reading.notes.name = as_name(row["name"])
    if reading.notes.format == "JSONL":
        reading.notes.format = "JSON"
    for key, items in row.items():
        if not _is_section(key, items, reading):
            if _holds_rows(items) or (
                isinstance(items, dict) and any(map(_holds_rows, items.values()))
            ):
                reading.warn(f'"{key}" was skipped, because it is not a list of cases.')
            continue
        name = normal_name(key)
        shared = {} if name in _ROW_LISTS else {"category": _CATEGORY_ENDING.sub("", str(key))}
        if name in ("development", "held_out"):
            shared = {"split": name}
        for number, item in enumerate(items, 1):
            where = getattr(item, "line", f'"{key}", item {number}')
            yield (
                where,
                _with_defaults({"question": item} if isinstance(item, str) else item, shared),
            )


def _with_defaults(item: Any, defaults: dict[str, Any]) -> Any:
    if not defaults or not isinstance(item, dict):
        return item
    given = {normal_name(key) for key in item}
    return item | {key: value for key, value in defaults.items() if key not in given}


def _keyed(place: Place, row: dict[Any, Any], reading: Reading) -> Rows:
    """Yield rows that sit under their ids. Keys that only count the rows are pandas' index."""
    is_index = [str(key) for key in row] == [str(number) for number in range(len(row))]
    for key, item in row.items():
        yield (
            inside(place, f'"{key}"', item, reading),
            _with_defaults(item, {} if is_index else {"id": key}),
        )


def _columns(place: Place, row: dict[Any, Any], reading: Reading) -> Rows:
    if not all(map(_is_column, row.values())):
        raise ValueError("some of its values are columns and some are not")
    columns = [
        list(cells.values() if isinstance(cells, Mapping) else cells) for cells in row.values()
    ]
    if len({len(cells) for cells in columns}) > 1:
        lengths = ", ".join(f'"{key}" {len(cells)}' for key, cells in row.items())
        raise reading.error(None, f"the columns differ in length: {lengths}")
    for number, cells in enumerate(zip(*columns, strict=True), 1):
        yield f"row {number}", dict(zip(row, cells, strict=True))


def _split_table(place: Place, row: dict[Any, Any], reading: Reading) -> Rows:
    """Yield the rows of pandas' to_json(orient="split")."""
    names, data = dig(row, "columns"), dig(row, "data")
    if not isinstance(names, list) or not isinstance(data, list):
        raise ValueError('"columns" and "data" must be lists')
    for number, cells in enumerate(data, 1):
        if not isinstance(cells, list) or len(cells) != len(names):
            raise ValueError(f'row {number} of "data" does not have one cell for each column')
        yield f"row {number}", dict(zip(map(str, names), cells, strict=True))


# Their rows may have a shape of their own.
WRAPPERS = (_sections, _keyed, _columns, _split_table)
