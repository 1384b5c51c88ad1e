"""Decides which field each column fills, once for each set of keys and not for each row."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

from ragmeter.inputs.fields import CASE_NAMES, CASE_READERS, as_reference, cell_reader
from ragmeter.inputs.state import Place, ReadState
from ragmeter.parsing.fields import KeyReader, Reader, normal_name, under
from ragmeter.parsing.responses import RESPONSE_NAMES, RESPONSE_READERS, response_reader
from ragmeter.parsing.steps import steps_under
from ragmeter.parsing.values import as_milliseconds, plain
from ragmeter.records.case import ONCE_METADATA

NAMES = {
    **CASE_NAMES,
    **RESPONSE_NAMES,
    **dict.fromkeys(("latency_ms", "duration_ms", "response_time_ms"), "latency_ms"),
}
# Columns for these fields stay in the metadata too, where users' code has always found them.
ALSO_METADATA = ("steps", *ONCE_METADATA)
_OBJECTS = ("metadata", "expected_labels", "labels", "usage", "timings")
_NUMBERED = re.compile(r"(.+?)_?([0-9]{1,3})")
_NUMBERED_FIELDS = ("contexts", "references", "evidence", "passages")
# Loose names yield to better ones without a warning, and attract no spelling suggestions.
LOOSE = ("input", "prompt", "output", "result", "context", "docs", "chunks", "documents", "qid")
# In the others, one letter makes another word: "user_id", "has_answer".
_SUGGESTED = [
    name
    for name in NAMES
    if name not in LOOSE and not re.search("id$|sql$|^(bot|rag|llm)_|^steps|^in_", name)
]
_RESEMBLED = {
    "references": re.compile(
        r"(?:expected|gold|golden|ground|gt|correct|ideal|true|reference|target|human)_(?:\w+_)?"
        r"(?:answer|response|reply|output)s?"
    ),
    "answer": re.compile(r"(?!has_|is_|no_)\w+_(?:answer|response|reply)|answer_text"),
    "relevant": re.compile(r"(?:relevant|gold|expected)_(?:doc|document|chunk|passage)\w*"),
}


def field_path(name: object) -> str | None:
    """Return the field that a column's name stands for, such as "answer" or "labels.mode"."""
    normal = normal_name(name)
    if normal in NAMES:
        return NAMES[normal]
    field, dot, key = str(name).strip().partition(".")
    if dot and key and normal_name(field) in _OBJECTS:
        return f"{normal_name(field)}.{key}"
    numbered = _NUMBERED.fullmatch(normal)
    if numbered and NAMES.get(numbered[1]) in _NUMBERED_FIELDS:
        return NAMES[numbered[1]]
    return None


def likely_field(key: Any) -> str | None:
    """Return the name of the field that a column's name is a near miss of."""
    given = normal_name(key)[:40]
    for name in get_close_matches(given, _SUGGESTED, 3, 0.8):
        # A shared first word makes any two names look alike: "expected_outcome" is no slip.
        first, _, rest = name.partition("_")
        is_shared = rest and given.startswith(f"{first}_")
        if not is_shared or get_close_matches(given[len(first) + 1 :], [rest], 1, 0.72):
            return name
    return None


def resembled_field(key: Any) -> str | None:
    """Return the field that a team's own name, such as "GPT-4 answer", probably means."""
    given = normal_name(key)[:40]
    return next((field for field, names in _RESEMBLED.items() if names.fullmatch(given)), None)


_RANK = {name: rank for rank, name in enumerate(NAMES)}


class Layout(NamedTuple):
    """How to read rows that have one set of keys."""

    case: list[KeyReader]
    metadata: list[KeyReader]
    response: list[KeyReader]


def checked_map(columns: Mapping[str, str], reading: ReadState) -> dict[str, str]:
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


def make_layout(keys: Iterable[Any], place: Place, reading: ReadState) -> Layout:
    layout = Layout([], [], [])
    uses = _uses(list(keys), place, reading)
    # The copies come first, so that the notes name such a column by its field.
    copies = [
        (key, f"metadata.{str(key).strip()}")
        for key, path in uses
        if path in ALSO_METADATA and key not in reading.hints
    ]
    for key, path in copies + uses:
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
        read = cell_reader(path, str(key), read, reading)
        if path in ALSO_METADATA and path not in reading.columns and key not in reading.hints:
            read = _or_warning(path, key, read, reading)
        steps.append((key, field, read))
        reading.notes.columns[str(key)] = "evidence" if use == "passages" else use
    return layout


def _or_warning(path: str, key: Any, read: Reader, reading: ReadState) -> Reader:
    """Return a reader for a column that a team may have given this name for its own purpose."""

    def read_or_warn(value: object) -> Any:
        try:
            return steps_under(key, value) if path == "steps" else read(value)
        except ValueError as error:
            reading.warn(
                f'"{key}" {error}. Such a value was not read as {path}, and is only metadata. '
                f'If that is right, pass --map metadata.{key}="{key}".',
                kind=("unread", key),
            )
            return None

    return read_or_warn


def _case_reader(key: Any, field: str, part: str) -> Reader:
    if field == "references" and not normal_name(key).endswith("s"):
        return as_reference
    return under(part, CASE_READERS[field]) if part else CASE_READERS[field]


def _uses(keys: list[Any], place: Place, reading: ReadState) -> list[tuple[Any, str]]:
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
        if reading.answers or path.partition(".")[0] in (*CASE_READERS, "steps"):
            spare += [key for key in names if key not in chosen]
    return uses + [(key, f"metadata.{str(key).strip()}") for key in spare if str(key).strip()]


def _find(column: str, keys: list[Any]) -> list[Any]:
    exact = [key for key in keys if key == column]
    return exact or [key for key in keys if normal_name(key) == normal_name(column)]


def _choose(path: str, keys: list[Any], place: Place, reading: ReadState) -> list[Any]:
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


def _check_spelling(key: Any, filled: Mapping[str, Any], reading: ReadState) -> None:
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
