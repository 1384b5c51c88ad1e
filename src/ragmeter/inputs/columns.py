"""Deciding what each column is for. This happens once per set of keys, not once per row."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

from ragmeter.inputs.cells import cell_reader
from ragmeter.inputs.fields import CASE_READERS, as_reference
from ragmeter.inputs.names import LOOSE, NAMES, field_path, likely_field, resembled_field
from ragmeter.inputs.reading import Place, Reading
from ragmeter.parsing.fields import Reader, Step, normal_name, under
from ragmeter.parsing.parse import RESPONSE_READERS, response_reader
from ragmeter.parsing.values import as_milliseconds, plain

_RANK = {name: rank for rank, name in enumerate(NAMES)}


class Layout(NamedTuple):
    """How to read rows that have one set of keys."""

    case: list[Step]
    metadata: list[Step]
    response: list[Step]


def checked_map(columns: Mapping[str, str], reading: Reading) -> dict[str, str]:
    """Return `--map` with each field under its own name."""
    checked = {}
    for name, column in columns.items():
        path = field_path(name)
        if path is None:
            close = get_close_matches(normal_name(name), NAMES, 1)
            hint = f' Did you mean "{close[0]}"?' if close else ""
            if field_path(column):
                hint = f" The field comes first: --map {column}={name}"
            raise reading.error(None, f'--map names "{name}", which is not a field.{hint}')
        checked[path] = column
    return checked


def make_layout(keys: Iterable[Any], place: Place, reading: Reading) -> Layout:
    layout = Layout([], [], [])
    uses = _uses(list(keys), place, reading)
    for key, path in uses:
        field, _, part = path.partition(".")
        use = path
        read: Reader
        if field == "metadata" and part:
            steps, field, read, use = layout.metadata, part, plain, "metadata"
        elif field in CASE_READERS:
            steps, read = layout.case, _case_reader(key, field, part)
        elif not reading.answers:
            reading.notes.columns.setdefault(str(key), "ignored")
            continue
        elif field in RESPONSE_READERS:
            steps, read = layout.response, response_reader(path)[1]
        else:
            steps, read = layout.response, as_milliseconds
        steps.append((key, field, cell_reader(path, str(key), read, reading)))
        reading.notes.columns[str(key)] = "evidence" if use == "passages" else use
    return layout


def _case_reader(key: Any, field: str, part: str) -> Reader:
    if field == "references" and not normal_name(key).endswith("s"):
        return as_reference
    return under(part, CASE_READERS[field]) if part else CASE_READERS[field]


def _uses(keys: list[Any], place: Place, reading: Reading) -> list[tuple[Any, str]]:
    """Pair each key with a field's path. What fills no field goes under "metadata."."""
    uses = [
        (key, path) for path, column in reading.columns.items() for key in _find(column, keys)[:1]
    ]
    mapped = {key for key, _ in uses}
    rivals: dict[str, list[Any]] = {}
    for key in keys:
        if key not in mapped:
            rivals.setdefault(reading.hints.get(key) or field_path(key) or "", []).append(key)
    spare = rivals.pop("", [])
    for key in spare:
        _check_spelling(key, rivals, reading)
    for path, names in rivals.items():
        chosen = [] if path in reading.columns else _choose(path, names, place, reading)
        uses += [(key, path) for key in chosen]
        if reading.answers or path.partition(".")[0] in CASE_READERS:
            spare += [key for key in names if key not in chosen]
    return uses + [(key, f"metadata.{str(key).strip()}") for key in spare if str(key).strip()]


def _find(column: str, keys: list[Any]) -> list[Any]:
    exact = [key for key in keys if key == column]
    return exact or [key for key in keys if normal_name(key) == normal_name(column)]


def _choose(path: str, keys: list[Any], place: Place, reading: Reading) -> list[Any]:
    """Return which of the columns that could fill a field do. Several can fill a list."""
    hinted = [key for key in keys if key in reading.hints]
    if path == "metadata" or hinted:
        return keys if path == "metadata" else hinted
    numbered = [key for key in keys if normal_name(key) not in NAMES]
    numbered.sort(key=lambda key: (len(normal_name(key)), normal_name(key)))
    named = sorted(set(keys) - set(numbered), key=lambda key: (_RANK[normal_name(key)], str(key)))
    if path == "references" or not named:
        return named + numbered
    if len(named) > 1 and normal_name(named[0]) == normal_name(named[1]):
        raise reading.error(
            place,
            f'"{named[0]}" and "{named[1]}" are both the {path}. Remove one, or choose with '
            f'--map {path}="{named[0]}"',
        )
    for other in named[1:] + numbered:
        if normal_name(other) not in LOOSE:
            reading.warn(
                f'"{named[0]}" was read as {path}, and "{other}" was not. '
                f'To use that one, pass --map {path}="{other}".'
            )
    return named[:1]


def _check_spelling(key: Any, filled: Mapping[str, Any], reading: Reading) -> None:
    if str(key) in reading.notes.columns or len(reading.notes.columns) > 500:
        return
    resembled = resembled_field(key)
    name = resembled or likely_field(key)
    if name is None or NAMES[name] in filled or NAMES[name] in reading.columns:
        return
    if reading.answers or NAMES[name].partition(".")[0] in CASE_READERS:
        guess = f"may hold the {name}" if resembled else f'looks like a misspelling of "{name}"'
        reading.warn(
            f'"{key}" {guess}, but was kept as metadata. Rename it, or pass --map {name}="{key}".'
        )
