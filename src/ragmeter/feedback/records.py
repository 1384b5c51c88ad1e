"""Rows of any file that cases can come in, with their columns under our names."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from ragmeter.errors import InputError
from ragmeter.inputs.formats.files import file_rows
from ragmeter.inputs.reading import Place, Reading
from ragmeter.inputs.tools.parts import dig, inside
from ragmeter.parsing.fields import normal_name
from ragmeter.parsing.values import shown

T = TypeVar("T")

_ROW_LISTS = ("votes", "feedback", "ratings", "data", "rows", "items", "records", "events")


@dataclass(slots=True)
class Row:
    """`keys` maps each field that the row has to its column."""

    values: dict[Any, Any]
    keys: Mapping[str, Any]
    place: Place
    reading: Reading

    def get(self, field: str, read: Callable[[Any], T]) -> T | None:
        if field not in self.keys:
            return None
        try:
            return read(self.values[self.keys[field]])
        except ValueError as error:
            raise self.error(f"{shown(self.keys[field])} {error}") from None

    def error(self, cause: str) -> InputError:
        return self.reading.error(self.place, cause)


def named_rows(
    reading: Reading, names: Mapping[str, str], columns: Mapping[str, str]
) -> Iterator[Row]:
    """Stream a file. `names` maps column names to fields, best first, and `columns` is `--map`."""
    mapped = {normal_name(column): field for field, column in columns.items()}
    table = mapped | {n: f for n, f in names.items() if f not in columns and n not in mapped}
    nested = [column for column in columns.values() if "." in column]
    reading.columns = {name: name for name in table if len(name) > 1}  # these mark a table's header
    unseen = dict(columns)

    @lru_cache(maxsize=1000)
    def keys_of(keys: tuple[Any, ...]) -> dict[str, Any]:
        reading.notes.columns |= dict.fromkeys(map(str, keys[:12]), "")
        given = {normal_name(key): key for key in keys}
        found = {field: given[name] for name, field in reversed(table.items()) if name in given}
        for field in found:
            unseen.pop(field, None)
        return found

    for place, values in _unwrapped(reading):
        if not isinstance(values, dict):
            raise reading.error(place, f"a row must be an object, not {shown(values)}")
        for path in nested:
            if (value := dig(values, *path.split("."))) is not None:
                values[path] = value
        yield Row(values, keys_of(tuple(values)), place, reading)
    for field, column in unseen.items():
        raise reading.error(
            None, f"--map {field}={column} names no column. {columns_seen(reading)}"
        )


def _unwrapped(reading: Reading) -> Iterator[tuple[Place, Any]]:
    for place, row in file_rows(reading):
        lists = (key for key in _ROW_LISTS if type(row.get(key)) is list)
        key = next(lists, None) if isinstance(row, dict) else None
        if key is None or not all(isinstance(item, dict) for item in row[key]):
            yield place, row
            continue
        for number, item in enumerate(row[key], 1):
            yield inside(place, f"{key} {number}", item, reading), item


def columns_seen(reading: Reading) -> str:
    return f"The columns are {', '.join(map(shown, list(reading.notes.columns)[:12])) or 'none'}"
