"""What CSV files and sheets share: a header somewhere near the top, then rows of cells."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from ragmeter.inputs.names import field_path
from ragmeter.inputs.reading import Reading, Rows
from ragmeter.parsing.fields import normal_name

HEADER_SEARCH_ROWS = 40
QUESTION_WEIGHT = 100
Cells = tuple[int, Sequence[Any]]


def _is_blank(cells: Sequence[Any]) -> bool:
    return not any(not isinstance(cell, str) or cell.strip() for cell in cells)


def header_rank(cells: Sequence[Any], reading: Reading) -> tuple[int, int]:
    """Rank a row as the header: by the fields that it names, then by the cells that it fills."""
    return _strength(cells, reading), sum(cell != "" for cell in cells)


def _strength(cells: Sequence[Any], reading: Reading) -> int:
    """Return how many fields a row's cells name. The question outweighs all the others."""
    mapped = {normal_name(column): path for path, column in reading.columns.items()}
    names = [cell for cell in cells if isinstance(cell, str) and len(cell) < 200]
    paths = {mapped.get(normal_name(name)) or field_path(name) for name in names} - {None}
    return len(paths) + QUESTION_WEIGHT * ("question" in paths)


def table_rows(lines: Iterator[Cells], reading: Reading) -> Rows:
    """Yield the rows under the header as dicts. Titles, blank rows and repeated headers go."""
    reading.cells = True
    filled = (line for line in lines if not _is_blank(line[1]))
    top = list(islice(filled, HEADER_SEARCH_ROWS))
    if not top:
        return
    start = _header_index(top, reading)
    header = top[start][1]
    if start == len(top) - 1 < HEADER_SEARCH_ROWS - 1 and not _strength(header, reading):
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


def _header_index(top: list[Cells], reading: Reading) -> int:
    ranks = [header_rank(cells, reading) for _, cells in top]
    strongest = max(strength for strength, _ in ranks)
    # Between rows that name as many fields, a title is narrower than the header beneath it.
    candidates = [index for index, rank in enumerate(ranks) if rank[0] == strongest]
    wide = [index for index in candidates if ranks[index][1] > 1]
    return (wide or candidates)[0]


def _names(header: Cells, reading: Reading) -> list[str]:
    names = [str(cell).strip().lstrip("\ufeff") for cell in header[1]]
    # pandas saves its index under no name, and calls that column "Unnamed: 0" when it reads it.
    names = ["" if name.startswith("Unnamed: ") else name for name in names]
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise reading.error(header[0], f'two columns are named "{name}". Rename one')
        seen.add(name)
    return names


def _fitted(number: int, cells: Sequence[Any], width: int, reading: Reading) -> Sequence[Any]:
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


def _check_unnamed(number: int, cells: Sequence[Any], unnamed: list[int], reading: Reading) -> None:
    for index in unnamed:
        if index and cells[index] not in ("", None) and not str(cells[index]).isdigit():
            reading.warn(
                f"column {index + 1} has no name, so it was ignored, but "
                f"{reading.where(number)} has a value in it.",
                kind=("unnamed", index),
            )
