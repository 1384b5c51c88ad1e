"""The way in: any source of cases, as a stream."""

from collections.abc import Iterator, Mapping
from os import PathLike, fspath
from pathlib import Path

from ragmeter.cases.columns import checked_map
from ragmeter.cases.containers.files import file_rows
from ragmeter.cases.containers.objects import object_rows
from ragmeter.cases.fields import CASE_READERS
from ragmeter.cases.identity import Parsed, identified
from ragmeter.cases.reading import Reading, ReadNotes
from ragmeter.cases.rows import parsed_rows
from ragmeter.cases.shapes import flat_rows
from ragmeter.config.reading import ReadOptions
from ragmeter.data.case import Case
from ragmeter.data.fields import normal_name
from ragmeter.data.response import Record

__all__ = ["ReadNotes", "ReadOptions", "read_rows"]


def read_rows(
    source: object,
    *,
    answers: bool,
    columns: Mapping[str, str] | None = None,
    notes: ReadNotes | None = None,
    options: ReadOptions | None = None,
) -> Iterator[tuple[Case, Record | None]]:
    """Stream the cases in a file, "-", rows, a data frame, a data set or a dict of columns.

    With `answers`, each case comes with the response in its row. `columns` maps a field to the
    column that holds it. InputError can come at any row, so read them all before the first call.
    """
    reading = start_reading(source, answers, columns, notes, options)
    yield from identified(parse_source(source, reading), reading)
    _check_columns(reading)


def start_reading(
    source: object,
    answers: bool,
    columns: Mapping[str, str] | None = None,
    notes: ReadNotes | None = None,
    options: ReadOptions | None = None,
) -> Reading:
    reading = Reading("rows", answers, {}, options or ReadOptions(), notes or ReadNotes())
    if isinstance(source, str | PathLike):
        name = fspath(source)
        reading.origin, reading.path = (
            ("standard input", None) if name == "-" else (name, Path(name))
        )
    reading.columns = checked_map(columns or {}, reading)
    return reading


def parse_source(source: object, reading: Reading, *, questions: bool = True) -> Iterator[Parsed]:
    is_file = isinstance(source, str | PathLike)
    rows = file_rows(reading) if is_file else object_rows(source, reading)
    return parsed_rows(flat_rows(rows, reading), reading, questions=questions)


def _check_columns(reading: Reading) -> None:
    """Refuse, or warn of, what shows only once every row has been seen."""
    used = reading.notes.columns
    if not used:
        raise reading.error(None, "there are no cases in it. It is empty, or has only a header")
    listed = ", ".join(f'"{column}"' for column in list(used)[:12])
    present = {normal_name(column) for column in used}
    for path, column in reading.columns.items():
        if normal_name(column) not in present:
            raise reading.error(
                None, f"--map {path}={column} names no column. The columns are {listed}"
            )
    fields = {use.partition(".")[0] for use in used.values()}
    if reading.answers and fields <= CASE_READERS.keys():
        raise reading.error(
            None,
            f'no row has a response field such as "answer" or "contexts". The columns are {listed}. '
            "Name the answers with --map answer=COLUMN, or get them from a system with ragmeter run",
        )
    for column, use in used.items():
        if use == "ignored" and normal_name(column) == "answer" and "references" not in fields:
            reading.warn(
                f'"{column}" was ignored, because the answers come from the target. '
                f'If it holds the right answers, pass --map references="{column}".'
            )
