"""Recognising a row's shape, and applying shapes until only flat rows are left."""

from itertools import chain
from typing import Any

from ragmeter.inputs import traces
from ragmeter.inputs.state import Reading, Rows
from ragmeter.inputs.tools import (
    Shape,
    conversations,
    datasets,
    dig,
    langsmith,
    promptfoo,
    wrappers,
)
from ragmeter.parsing.values import shown

# The first to recognise a row takes it. `wrappers` is last, since it takes whatever holds rows.
_RECOGNISERS = (
    conversations.recognise_bedrock,
    promptfoo.recognise,
    conversations.recognise,
    langsmith.recognise,
    datasets.recognise_deepeval,
    datasets.recognise_squad,
    datasets.recognise_others,
    wrappers.recognise,
)
_MAX_SHAPES = 1000
_MAX_WRAPPING = 4


def flat_rows(rows: Rows, reading: Reading) -> Rows:
    """Return the rows with one case in each, and with the nested values that `--map` names."""
    first = next(rows, None)
    if first is None:
        return rows
    rows = chain([first], rows)
    if isinstance(first[1], dict) and traces.holds_spans(first[1]):
        rows = traces.trace_rows(rows, reading)
    else:
        rows = _flattened(rows, reading, {}, 0)
    paths = [column for column in reading.columns.values() if "." in column]
    return _with_nested(rows, paths) if paths else rows


def _flattened(
    rows: Rows, reading: Reading, shapes: dict[tuple[Any, ...], Shape | None], depth: int
) -> Rows:
    """Apply each row's shape, which is worked out from the first row with the same keys."""
    for place, row in rows:
        if not isinstance(row, dict):
            raise reading.error(place, f"a row must be an object with a question, not {shown(row)}")
        keys = tuple(row)
        if keys not in shapes:
            if len(shapes) >= _MAX_SHAPES:
                shapes.clear()
            shapes[keys] = next(filter(None, (find(row, reading) for find in _RECOGNISERS)), None)
        shape = shapes[keys]
        if shape is None or depth >= _MAX_WRAPPING:
            yield place, row
            continue
        try:
            parts = shape(place, row, reading)
            is_wrapper = shape in wrappers.WRAPPERS
            if is_wrapper and reading.notes.format == "JSONL":
                reading.notes.format = "JSON"
            yield from _flattened(parts, reading, {}, depth + 1) if is_wrapper else parts
        except ValueError as error:
            raise reading.error(place, str(error)) from None


def _with_nested(rows: Rows, paths: list[str]) -> Rows:
    for place, row in rows:
        nested = {path: dig(row, *path.split(".")) for path in paths if path not in row}
        found = {path: value for path, value in nested.items() if value is not None}
        opened = {path.partition(".")[0] for path in nested}
        yield place, {key: value for key, value in row.items() if key not in opened} | found
