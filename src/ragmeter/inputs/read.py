"""The way in: any source of cases, as a stream."""

from collections.abc import Iterator, Mapping

from ragmeter.config.sections import ReadOptions
from ragmeter.inputs.columns import checked_map
from ragmeter.inputs.fields import CASE_READERS
from ragmeter.inputs.identity import identified
from ragmeter.inputs.names import likely_field, resembled_field
from ragmeter.inputs.reading import Reading, ReadNotes, start_reading
from ragmeter.inputs.responses import with_responses
from ragmeter.inputs.rows import parsed_rows
from ragmeter.parsing.fields import normal_name
from ragmeter.records.case import Case
from ragmeter.records.response import Record

__all__ = ["ReadNotes", "ReadOptions", "read_rows"]

_ANSWER = ("answer", "response")


def read_rows(
    source: object,
    *,
    answers: bool,
    columns: Mapping[str, str] | None = None,
    notes: ReadNotes | None = None,
    options: ReadOptions | None = None,
    need_answers: bool = True,
) -> Iterator[tuple[Case, Record | None]]:
    """Stream the cases in a file, "-", rows, a data frame, a data set or a dict of columns.

    With `answers`, each case comes with its response, and a source with none is an error unless
    `need_answers` is off. `columns` maps a field to the column that holds it. InputError can come
    at any row, or after the last, so read them all before the first call.
    """
    apart = options.responses if options and answers else None
    reading = start_reading(source, answers and apart is None, notes, options)
    mapped = checked_map(columns or {}, reading)
    if apart is None:
        reading.columns = mapped
        yield from identified(parsed_rows(source, reading), reading)
        _warn_of_ignored_answers(reading)
    else:
        beside = start_reading(apart, True, ReadNotes(warnings=reading.notes.warnings), options)
        for path, column in mapped.items():
            (reading if path.partition(".")[0] in CASE_READERS else beside).columns[path] = column
        yield from with_responses(identified(parsed_rows(source, reading), reading), beside)
        _check_columns(beside, need_answers)
    _check_columns(reading, need_answers)


def _check_columns(reading: Reading, need_answers: bool) -> None:
    """Refuse what shows only once every row has been seen."""
    used = reading.notes.columns
    if not used:
        raise reading.error(None, "there are no cases in it. It is empty, or has only a header")
    listed = "The columns are " + ", ".join(f'"{column}"' for column in list(used)[:12])
    present = {normal_name(column) for column in used}
    for path, column in reading.columns.items():
        if normal_name(column) not in present:
            raise reading.error(None, f"--map {path}={column} names no column. {listed}")
    if reading.answers and need_answers and not reading.answered:
        near = [key for key in used if (resembled_field(key) or likely_field(key)) in _ANSWER]
        column = f'"{near[0]}"' if near else "COLUMN"
        raise reading.error(
            None,
            f'no row has a response field such as "answer" or "contexts". {listed}. Name the '
            f"answers with --map answer={column} or --responses FILE, or get them with "
            "ragmeter run",
        )


def _warn_of_ignored_answers(reading: Reading) -> None:
    """In a file of questions and answers with no references, the answers may be just that."""
    used = reading.notes.columns
    for column, use in used.items():
        is_answer = normal_name(column).removeprefix("outputs_") in ("answer", "output")
        if use == "ignored" and is_answer and "references" not in used.values():
            reading.warn(
                f'"{column}" was ignored, because the answers come from the target. '
                f'If it holds the right answers, pass --map references="{column}".'
            )
