"""Tables of cells: finding the header, CSV as any locale saves it, and workbooks."""

import csv
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from functools import reduce
from io import StringIO
from itertools import chain, islice
from typing import IO, Any

from ragmeter.config.sections import unescaped
from ragmeter.errors import import_extra
from ragmeter.inputs.formats.frames import choose_part
from ragmeter.inputs.formats.opening import check_expansion, line_at, text_lines
from ragmeter.inputs.names import field_path
from ragmeter.inputs.state import RawRows, ReadState
from ragmeter.parsing.fields import normal_name
from ragmeter.parsing.limits import MAX_ROW_BYTES, MAX_SHEET_CELLS, MEGABYTE, TOO_LARGE

_HEADER_SEARCH_ROWS = 40
_QUESTION_WEIGHT = 100
TableLine = tuple[int, Sequence[Any]]


def _is_blank(cells: Sequence[Any]) -> bool:
    return not any(not isinstance(cell, str) or cell.strip() for cell in cells)


def _header_rank(cells: Sequence[Any], reading: ReadState) -> tuple[int, int]:
    """Rank a row as the header: by the fields that it names, then by the cells that it fills."""
    return _strength(cells, reading), sum(cell != "" for cell in cells)


def _strength(cells: Sequence[Any], reading: ReadState) -> int:
    """Return how many fields a row's cells name. The question outweighs all the others."""
    mapped = {normal_name(column): path for path, column in reading.columns.items()}
    names = [cell for cell in cells if isinstance(cell, str) and len(cell) < 200]
    paths = {mapped.get(normal_name(name)) or field_path(name) for name in names} - {None}
    return len(paths) + (_QUESTION_WEIGHT if "question" in paths else 0)


def _table_rows(lines: Iterator[TableLine], reading: ReadState) -> RawRows:
    """Yield the rows under the header as dicts. Titles, blank rows and repeated headers go."""
    reading.cells = True
    filled = (line for line in lines if not _is_blank(line[1]))
    top = list(islice(filled, _HEADER_SEARCH_ROWS))
    if not top:
        return
    start = _header_index(top, reading)
    header = top[start][1]
    is_last_row = start == len(top) - 1 and len(top) < _HEADER_SEARCH_ROWS
    if is_last_row and not _strength(header, reading):
        raise reading.error(None, 'it has no header. Add a first row that names the "question"')
    names = _names(top[start], reading)
    unnamed = [index for index, name in enumerate(names) if not name]
    for number, cells in chain(top[start + 1 :], filled):
        if cells == header:
            continue
        if len(cells) != len(names):
            cells = _fitted(number, cells, len(names), reading)
        row = dict(zip(names, cells, strict=True))
        if unnamed:
            del row[""]
            _check_unnamed(number, cells, unnamed, reading)
        yield number, row


def _header_index(top: list[TableLine], reading: ReadState) -> int:
    ranks = [_header_rank(cells, reading) for _, cells in top]
    strongest = max(strength for strength, _ in ranks)
    # Between rows that name as many fields, a title is narrower than the header beneath it.
    candidates = [index for index, rank in enumerate(ranks) if rank[0] == strongest]
    wide = [index for index in candidates if ranks[index][1] > 1]
    return (wide or candidates)[0]


def _names(header: TableLine, reading: ReadState) -> list[str]:
    names = [str(cell).strip().lstrip("\ufeff") for cell in header[1]]
    # pandas saves its index under no name, and calls that column "Unnamed: 0" when it reads it.
    names = ["" if name.startswith("Unnamed: ") else name for name in names]
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise reading.error(header[0], f'two columns are named "{name}". Rename one')
        seen.add(name)
    return names


def _fitted(number: int, cells: Sequence[Any], width: int, reading: ReadState) -> Sequence[Any]:
    if not _is_blank(cells[width:]):
        raise reading.error(
            number,
            f"the row has {len(cells)} cells but the header has {width}. Put quotes around any "
            "cell that holds the delimiter, or name the right one with --delimiter",
        )
    if len(cells) < width:
        reading.warn(
            f"{reading.where(number)} has {len(cells)} of the header's {width} cells. The rest "
            "were read as missing. Check that the row is not cut off.",
            kind="short row",
        )
    return [*cells[:width], *[None] * (width - len(cells))]


def _check_unnamed(
    number: int, cells: Sequence[Any], unnamed: list[int], reading: ReadState
) -> None:
    for index in unnamed:
        if index and cells[index] not in ("", None) and not str(cells[index]).isdigit():
            reading.warn(
                f"column {index + 1} has no name, so it was ignored, but "
                f"{reading.where(number)} has a value in it.",
                kind=("unnamed", index),
            )


_DELIMITERS = ",\t;|"
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\r?$', re.IGNORECASE | re.MULTILINE)
_HUGE_CELL = f"a cell {TOO_LARGE}. Its quote may not be closed"


def csv_rows(file: IO[bytes], head: str, reading: ReadState) -> RawRows:
    # The limit belongs to the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    declared = _DECLARED.match(head)
    chosen = reading.options.delimiter or (declared and declared[1].strip('"\r'))
    delimiter = unescaped(chosen) if chosen else _likeliest_delimiter(head, reading)
    reading.notes.format = "TSV" if delimiter == "\t" else "CSV"
    quoted = delimiter != "\t" or _quotes_are_markup(head)
    if quoted:
        _check_open_quote(file, delimiter, reading)
    lines = _csv_cells(text_lines(file, reading), delimiter, quoted, reading)
    return _table_rows(islice(lines, 1 if declared else 0, None), reading)


def header_found(head: str, reading: ReadState) -> bool:
    return any(_best_header(head, delimiter, reading)[0] for delimiter in _DELIMITERS)


def _likeliest_delimiter(head: str, reading: ReadState) -> str:
    ranks = {delimiter: _best_header(head, delimiter, reading) for delimiter in _DELIMITERS}
    return max(ranks, key=ranks.__getitem__)


def _best_header(head: str, delimiter: str, reading: ReadState) -> tuple[int, int]:
    ranks = []
    rows = csv.reader(StringIO(head, newline=""), delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):
        for cells in islice(filter(any, rows), _HEADER_SEARCH_ROWS):
            ranks.append(_header_rank(cells, reading))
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


def _check_open_quote(file: IO[bytes], delimiter: str, reading: ReadState) -> None:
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


def _csv_cells(
    lines: Iterable[str], delimiter: str, quoted: bool, reading: ReadState
) -> Iterator[TableLine]:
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


# Excel cuts a longer text off without a word.
_CELL_CAPACITY = 32_767
_EXACT_DIGITS = 15
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_NO_VALUE = re.compile(rb'<c r="(\w+)"[^>]*?(?: t="e"|><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>)')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,9})"[^>/]*>')


def sheet_rows(file: IO[bytes], reading: ReadState) -> RawRows:
    calamine = import_extra("python_calamine", "files", "Reading a workbook")
    reading.notes.format, reading.unit = "Excel", "row"
    try:
        _check_size(file, reading)
        book = calamine.CalamineWorkbook.from_filelike(file)
        name, sheet = _sheet_of_cases(book, calamine.SheetVisibleEnum.Visible, reading)
    except (calamine.CalamineError, *_ARCHIVE_ERRORS) as error:
        raise reading.error(
            None,
            f"it cannot be read as a workbook: {error}. It may be damaged, have a password, or "
            "be an archive that has to be unpacked first",
        ) from None
    if len(book.sheet_names) > 1:
        reading.notes.format = f'Excel, sheet "{name}"'
    return _table_rows(_sheet_cells(sheet, reading), reading)


def _check_size(file: IO[bytes], reading: ReadState) -> None:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            check_expansion(unpacked, file.seek(0, 2), reading)
            for name in archive.namelist():
                if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                    with archive.open(name) as sheet:
                        _check_cells(sheet, reading)
    file.seek(0)


def _check_cells(sheet: IO[bytes], reading: ReadState) -> None:
    """Warn of cells without a value, and refuse a sheet too large to load as one rectangle."""
    columns = rows = 0
    while block := sheet.read(MEGABYTE):
        if (b"<f>" in block or b't="e"' in block) and (lost := _NO_VALUE.search(block)):
            reading.warn(
                f"cell {lost[1].decode()} holds an error or a formula with no saved result. "
                "Such cells were read as empty.",
                kind="no value",
            )
        if cells := _FILLED_CELL.findall(block):
            widest = max({letters for letters, _ in cells}, key=lambda name: (len(name), name))
            columns = max(columns, _column_number(widest))
            rows = max(rows, int(cells[-1][1]))
        if columns * rows > MAX_SHEET_CELLS:
            raise reading.error(
                None,
                f"a sheet's values span {rows:,} rows and {columns:,} columns, over the limit of "
                f"{MAX_SHEET_CELLS:,} cells. Look for a stray value far from the table",
            )


def _column_number(letters: bytes) -> int:
    """Return 1 for the column A, and 27 for AA."""
    return reduce(lambda total, letter: total * 26 + letter - ord("A") + 1, letters, 0)


def _sheet_of_cases(book: Any, visible: object, reading: ReadState) -> tuple[str, Any]:
    """Return the sheet that was asked for, or the one whose header names fields."""
    if reading.options.sheet:
        name = choose_part(book.sheet_names, "sheet", reading)
        return name, book.get_sheet_by_name(name)
    names = [about.name for about in book.sheets_metadata if about.visible == visible]
    sheets = {name: book.get_sheet_by_name(name) for name in names}
    ranks = {name: _sheet_strength(sheet, reading) for name, sheet in sheets.items() if sheet.start}
    if not ranks:
        raise reading.error(None, "the workbook is empty")
    # A cover sheet may be titled "Questions", but a table of cases names a second field too.
    enough = min(_QUESTION_WEIGHT + 2, max(ranks.values()))
    name = choose_part([name for name, rank in ranks.items() if rank >= enough], "sheet", reading)
    return name, sheets[name]


def _sheet_strength(sheet: Any, reading: ReadState) -> int:
    top = islice((cells for cells in sheet.iter_rows() if any(cells)), _HEADER_SEARCH_ROWS)
    return max((_header_rank(cells, reading)[0] for cells in top), default=0)


def _sheet_cells(sheet: Any, reading: ReadState) -> Iterator[TableLine]:
    if not sheet.start:
        return
    # A cell that is merged down several rows, such as a category, belongs to each of them.
    merged = {
        (row + 1, left - sheet.start[1])
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ()
        for row in range(top + 1, min(bottom, sheet.end[0]) + 1)
    }
    above: list[str] = []
    for number, values in enumerate(sheet.iter_rows(), 1):
        cells = [_as_typed(value) for value in values]
        if merged and above and any(cells):
            cells = [above[at] if (number, at) in merged else cell for at, cell in enumerate(cells)]
        above = cells if any(cells) else above
        if _CELL_CAPACITY in map(len, cells):
            reading.warn(
                f"row {number} has a cell of {_CELL_CAPACITY:,} characters, the most that Excel "
                "keeps, so its end was probably cut off.",
                kind="full cell",
            )
        yield number, cells


def _as_typed(value: object) -> str:
    """Return a cell as the text that a CSV file would hold, so that both are read alike."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        return f"{value:.{_EXACT_DIGITS}G}"
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value) if isinstance(value, int | timedelta | str) else ""
