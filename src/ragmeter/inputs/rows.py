"""Turning rows into cases and responses."""

from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any

from ragmeter.errors import InputError
from ragmeter.inputs.columns import Layout, make_layout
from ragmeter.inputs.formats.files import file_rows
from ragmeter.inputs.formats.objects import object_rows
from ragmeter.inputs.names import likely_field
from ragmeter.inputs.reading import Parsed, Place, Reading
from ragmeter.inputs.tools.flatten import flat_rows
from ragmeter.parsing.fields import normal_name, read_fields
from ragmeter.parsing.parse import build_response
from ragmeter.parsing.values import FieldError, shown
from ragmeter.records.case import Case

# Rows whose keys all differ must not fill the memory with layouts.
_MAX_LAYOUTS = 1000


def parsed_rows(source: object, reading: Reading, *, questions: bool = True) -> Iterator[Parsed]:
    """Yield each row's case and, if answers are read, its response and latency."""
    layouts: dict[tuple[Any, ...], Layout] = {}
    answers = reading.answers
    rows = (
        file_rows(reading) if isinstance(source, str | PathLike) else object_rows(source, reading)
    )
    for place, row in flat_rows(rows, reading):
        keys = tuple(row)
        layout = layouts.get(keys)
        if layout is None:
            if len(layouts) >= _MAX_LAYOUTS:
                layouts.clear()
            layout = layouts[keys] = make_layout(keys, place, reading)
        try:
            fields = read_fields(row, layout.case)
            if "question" not in fields:
                if questions:
                    raise _no_question(row, layout, place, reading)
                fields["question"] = ""
            if layout.metadata:
                fields["metadata"] = fields.get("metadata", {}) | read_fields(row, layout.metadata)
            if "passages" in fields:
                _use_passages(fields)
            if answers:
                given = read_fields(row, layout.response)
                latency_ms = given.pop("latency_ms", None)
                if given:
                    reading.answered = True
                yield place, Case(**fields), build_response(given), latency_ms
            else:
                yield place, Case(**fields), None, None
        except FieldError as error:
            raise reading.error(place, str(error)) from None


def _use_passages(fields: dict[str, Any]) -> None:
    if passages := fields.pop("passages"):
        fields["evidence"] = fields.get("evidence", []) + passages
        fields["evidence_match"] = "overlap"


def _no_question(
    row: Mapping[Any, Any], layout: Layout, place: Place, reading: Reading
) -> InputError:
    for key, field, _ in layout.case:
        if field == "question":
            return reading.error(place, f'"{key}" is empty, and every case needs a question')
    columns = ", ".join(shown(str(key)) for key in list(row)[:12]) or "none"
    if wanted := reading.columns.get("question"):
        return reading.error(place, f'there is no column "{wanted}". The columns are {columns}')
    near = [key for key in row if likely_field(key) in ("question", "query", "questions")]
    near += [key for key in row if normal_name(key) in ("q", "text")]
    column = f'"{near[0]}"' if near else "COLUMN"
    return reading.error(
        place,
        f'there is no "question". The columns are {columns}. '
        f"Name the one that holds it with --map question={column}",
    )
