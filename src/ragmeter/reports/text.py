"""Blocks as plain text for a terminal."""

import re
import textwrap
from collections.abc import Iterable
from unicodedata import combining, east_asian_width

from ragmeter.records.summary import Table
from ragmeter.reports.blocks import Block, Heading, cell_text, columns_of
from ragmeter.text.safe import one_line, printable

WIDTH = 100
_NARROWEST = 12
_LONGEST_WORD = 32
_GAP = "  "
_WITH_INTERVAL = re.compile(r"([-+\d.,]{1,12}) (\([-+\d.,]+ to [-+\d.,]+\))", re.ASCII)


def to_text(blocks: Iterable[Block], width: int = WIDTH) -> str:
    """Draw blocks with a blank line between them. A cell too long for its column wraps."""
    parts = []
    for block in blocks:
        lines = _table(block, width) if isinstance(block, Table) else _wrap(block, width)
        parts.append("\n".join(lines) + ("\n" if isinstance(block, Heading) else "\n\n"))
    return "".join(parts).rstrip("\n")


def _wrap(text: str, width: int) -> list[str]:
    lines = []
    for line in printable(text).split("\n"):
        indent = " " * (len(line) - len(line.lstrip()) + 2)
        # A path or a hash stays whole, so that it can be copied.
        lines += textwrap.wrap(
            line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
        ) or [""]
    return lines


def _cells_wide(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(each) else 1 + (east_asian_width(each) in "WF") for each in text)


def _table(table: Table, width: int) -> list[str]:
    if table.not_run is not None:
        return _wrap(f"{table.title}: not run: {table.not_run}", width)
    columns = columns_of(table)
    grid = [[one_line(name) for name in columns]]
    grid += [[one_line(cell_text(row.get(name))) for name in columns] for row in table.rows]
    widths = _widths(list(zip(*grid, strict=True)), width - len(_GAP) * (len(columns) - 1))
    lines = _wrap(table.title, width) if table.title else []
    for row in grid if columns else ():
        lines += _row(row, widths, list(columns.values()))
    return lines + (_wrap(table.note, width) if table.note else [])


def _widths(columns: list[tuple[str, ...]], room: int) -> list[int]:
    """Narrow the widest columns until all fit: wrap headings, then cells, and last break words."""
    widths = [min(_widest(column), max(room, _NARROWEST)) for column in columns]
    whole_cells = [_widest([*heading.split(), *cells]) for heading, *cells in columns]
    whole_words = [
        max(min(_widest(" ".join(column).split()), _LONGEST_WORD), _NARROWEST) for column in columns
    ]
    for floors in (whole_cells, whole_words, [_NARROWEST] * len(columns)):
        while sum(widths) > room:
            spare = [at for at, floor in enumerate(floors) if widths[at] > floor]
            if not spare:
                break
            widths[max(spare, key=widths.__getitem__)] -= 1
    return widths


def _widest(texts: Iterable[str]) -> int:
    return max(map(_cells_wide, texts), default=0)


def _cell_lines(cell: str, width: int) -> list[str]:
    if _cells_wide(cell) <= width:
        return [cell]
    if (parts := _WITH_INTERVAL.fullmatch(cell)) and len(parts[2]) <= width:
        return [parts[1], parts[2]]
    return textwrap.wrap(cell, max(width * len(cell) // _cells_wide(cell), 1))


def _row(cells: list[str], widths: list[int], numeric: list[bool]) -> list[str]:
    wrapped = [_cell_lines(cell, width) for cell, width in zip(cells, widths, strict=True)]
    lines = []
    for at in range(max(map(len, wrapped))):
        parts = []
        for pieces, width, right in zip(wrapped, widths, numeric, strict=True):
            piece = pieces[at] if at < len(pieces) else ""
            padding = " " * (width - _cells_wide(piece))
            parts.append(padding + piece if right else piece + padding)
        lines.append(_GAP.join(parts).rstrip())
    return lines
