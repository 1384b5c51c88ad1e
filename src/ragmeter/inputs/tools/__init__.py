"""Other tools' layouts of a row. Each module recognises some, and turns them into flat rows."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ragmeter.inputs.columns import field_path
from ragmeter.inputs.state import Place, Reading, Rows
from ragmeter.parsing.fields import normal_name

# Turns one row into any number of simpler ones. ValueError says what is wrong with the row.
Shape = Callable[[Place, dict[Any, Any], Reading], Rows]


def dig(value: Any, *path: str) -> Any:
    """Return what lies at a path of keys and list positions, or None."""
    for key in path:
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            value = value.get(key) if isinstance(value, Mapping) else None
    return value


def objects(value: Any, what: str) -> list[dict[str, Any]]:
    """Return a list of objects, or none if the value is missing."""
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise ValueError(f'"{what}" must be a list of objects')
    return value


def keys_by_name(row: Iterable[Any]) -> dict[str, Any]:
    return {normal_name(key): key for key in row}


def question_key(row: Iterable[Any], reading: Reading) -> Any:
    """Return the key under which a row has its question, or None."""
    if mapped := reading.columns.get("question"):
        return keys_by_name(row).get(normal_name(mapped))
    return next((key for key in row if field_path(key) == "question"), None)


def has_nested_question(row: dict[Any, Any], reading: Reading) -> bool:
    """Say whether `--map` finds the question deep in the row, which then needs no reshaping."""
    path = reading.columns.get("question", "")
    return "." in path and isinstance(dig(row, *path.split(".")), str)


def inside(place: Place, step: str, item: Any, reading: Reading) -> Place:
    """Return the place of a part of a row: its own line if it knows it."""
    line: int | None = getattr(item, "line", None)
    return line or f"{reading.where(place)}, {step}"
