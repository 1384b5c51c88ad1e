"""Recognises each row's shape, and applies shapes until only flat rows are left."""

from itertools import chain
from typing import Any

from ragmeter.inputs.state import RawRows, ReadState
from ragmeter.inputs.tools import (
    Shape,
    adopt,
    agents,
    conversations,
    datasets,
    langsmith,
    promptfoo,
    scripted,
    wrappers,
)
from ragmeter.inputs.traces import holds_spans
from ragmeter.parsing.fields import follow, is_path, path_steps
from ragmeter.parsing.values import shown

# The first shape that splits a row takes it. Wrappers are last, since they take whatever has rows.
RECOGNISERS = (
    conversations.recognise_bedrock,
    promptfoo.recognise,
    scripted.recognise,
    conversations.recognise,
    langsmith.recognise,
    datasets.recognise_deepeval,
    datasets.recognise_squad,
    datasets.recognise_query_pairs,
    datasets.recognise_answer_lists,
    datasets.recognise_azure,
    datasets.recognise_by_name,
    agents.recognise,
    wrappers.recognise,
)
_MAX_SHAPES = 1000
_MAX_WRAPPING = 4


def flat_rows(rows: RawRows, reading: ReadState) -> RawRows:
    """Return the rows with one case in each, and with the nested values that `--map` names."""
    first = next(rows, None)
    if first is None:
        return rows
    rows = chain([first], rows)
    if holds_spans(first[1]):
        from ragmeter.inputs.traces.rows import trace_rows

        rows = trace_rows(rows, reading)
    else:
        rows = _flattened(rows, reading, 0)
    paths = [column for column in reading.columns.values() if is_path(column)]
    return _with_nested(rows, paths) if paths else rows


def _flattened(rows: RawRows, reading: ReadState, depth: int) -> RawRows:
    """Apply each row's shape, which is worked out from the first row with the same keys."""
    shapes: dict[tuple[Any, ...], Shape] = {}
    for place, row in rows:
        if not isinstance(row, dict):
            raise reading.error(place, f"a row must be an object with a question, not {shown(row)}")
        keys = tuple(row)
        if keys not in shapes:
            if len(shapes) >= _MAX_SHAPES:
                shapes.clear()
            try:
                shapes[keys] = _shape_of(row, reading)
            except ValueError as error:
                raise reading.error(place, f"a cell {error}") from None
        shape = shapes[keys]
        if shape.split is None or depth >= _MAX_WRAPPING:
            yield place, row
            continue
        try:
            parts = shape.split(place, row, reading)
            yield from _flattened(parts, reading, depth + 1) if shape.is_wrapper else parts
        except ValueError as error:
            raise reading.error(place, str(error)) from None


def _shape_of(row: dict[Any, Any], reading: ReadState) -> Shape:
    for recognise in RECOGNISERS:
        if shape := recognise(row, reading.columns):
            adopt(shape, reading)
            if shape.split:
                return shape
    return Shape()


def _with_nested(rows: RawRows, paths: list[str]) -> RawRows:
    """Give each path a column of its own, in place of the column that it leads into."""
    for place, row in rows:
        nested = {path: follow(row, path) for path in paths if path not in row}
        found = {path: value for path, value in nested.items() if value is not None}
        opened = {step for path in nested for step in path_steps(path)[:1]}
        yield place, {key: value for key, value in row.items() if key not in opened} | found
