"""Delimited text, as spreadsheets in any locale save it."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import StringIO
from itertools import islice
from typing import IO

from ragmeter.config.sections import unescaped
from ragmeter.inputs.formats.decoding import line_at, text_lines
from ragmeter.inputs.formats.tables import HEADER_SEARCH_ROWS, Cells, header_rank, table_rows
from ragmeter.inputs.reading import Reading, Rows
from ragmeter.parsing.limits import MAX_ROW_BYTES, MEGABYTE, TOO_LARGE

_DELIMITERS = ",\t;|"
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\r?$', re.IGNORECASE | re.MULTILINE)
_HUGE_CELL = f"a cell {TOO_LARGE}. Its quote may not be closed"


def csv_rows(file: IO[bytes], head: str, reading: Reading) -> Rows:
    # The limit belongs to the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    declared = _DECLARED.match(head)
    chosen = reading.options.delimiter or (declared and declared[1].strip('"\r'))
    delimiter = unescaped(chosen) if chosen else _likeliest_delimiter(head, reading)
    reading.notes.format = "TSV" if delimiter == "\t" else "CSV"
    quoted = delimiter != "\t" or _quotes_are_markup(head)
    if quoted:
        _check_open_quote(file, delimiter, reading)
    lines = _cells(text_lines(file, reading), delimiter, quoted, reading)
    return table_rows(islice(lines, 1 if declared else 0, None), reading)


def header_found(head: str, reading: Reading) -> bool:
    return any(_best_header(head, delimiter, reading)[0] for delimiter in _DELIMITERS)


def _likeliest_delimiter(head: str, reading: Reading) -> str:
    ranks = {delimiter: _best_header(head, delimiter, reading) for delimiter in _DELIMITERS}
    return max(ranks, key=ranks.__getitem__)


def _best_header(head: str, delimiter: str, reading: Reading) -> tuple[int, int]:
    ranks = []
    rows = csv.reader(StringIO(head, newline=""), delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):
        for cells in islice(filter(any, rows), HEADER_SEARCH_ROWS):
            ranks.append(header_rank(cells, reading))
    # With no field named anywhere, commas in the rows below must not outvote the first row.
    return max((rank for rank in ranks if rank[0]), default=ranks[0] if ranks else (0, 0))


def _quotes_are_markup(head: str) -> bool:
    """Tell a spreadsheet's TSV from a database's, in which a quote is an ordinary character."""
    try:
        for _ in csv.reader(StringIO(head, newline=""), delimiter="\t", strict=True):
            pass
    except csv.Error as error:
        return "expected after" not in str(error)
    return True


def _check_open_quote(file: IO[bytes], delimiter: str, reading: Reading) -> None:
    """Find a cell that runs past the limit before `csv` holds it, at four bytes a character."""
    start, quotes, opened = file.tell(), 0, None
    while block := file.read(MEGABYTE):
        if (last := block.rfind(b'"')) >= 0:
            quotes += block.count(b'"')
            opens = quotes % 2 and block.endswith((delimiter.encode(), b"\n"), 0, last)
            opened = file.tell() - len(block) + last if opens else None
        elif opened is not None and file.tell() - opened > MAX_ROW_BYTES:
            raise reading.error(line_at(file, opened), _HUGE_CELL)
    file.seek(start)


def _cells(lines: Iterable[str], delimiter: str, quoted: bool, reading: Reading) -> Iterator[Cells]:
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=delimiter != " ",
        strict=True,
    )
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise reading.error(start, _HUGE_CELL) from None
        raise reading.error(
            start,
            "a quoted cell is not closed where it should be. Inside quotes, write a quote twice "
            '(""), and check that the file is not cut off',
        ) from None
