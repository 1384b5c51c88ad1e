"""A TREC run file. It has millions of lines, so NumPy splits them, and they wait as packed text."""

from collections.abc import Iterator
from itertools import groupby
from math import isfinite
from typing import IO, Any

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ragmeter.cases.containers.unpack import check_line_lengths, opened_text
from ragmeter.cases.reading import Reading
from ragmeter.data.values import shown

_BLOCK_BYTES = 1 << 18
_COLUMNS = 6
_QUERY, _DOCUMENT, _SCORE = 0, 2, 4
_WIDEST_CELL = 256
_SPACE, _NEWLINE = b" \n"
_decode_scores = msgspec.json.Decoder(list[float]).decode

# Neighbouring results of one query: the document ids with spaces between them, and their scores.
Stretch = tuple[bytes, NDArray[np.float64]]


def read_results(reading: Reading) -> dict[str, list[Stretch]]:
    results: dict[bytes, list[Stretch]] = {}
    with opened_text(reading) as file:
        for query, stretch in _stretches(file, reading):
            results.setdefault(query, []).append(stretch)
    if not results:
        raise reading.error(None, "there are no results in it")
    return {query.decode(): stretches for query, stretches in results.items()}


def finite_number(text: str | bytes) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if isfinite(number) else None


def _stretches(file: IO[bytes], reading: Reading) -> Iterator[tuple[bytes, Stretch]]:
    check_line_lengths(file, reading)
    first = 1
    while block := file.read(_BLOCK_BYTES) + file.readline():
        yield from _regular_lines(block) or _any_lines(block, first, reading)
        first += block.count(b"\n")


def _regular_lines(block: bytes) -> list[tuple[bytes, Stretch]] | None:
    """Split lines that all have six columns and a plain score. Return None for any others."""
    text = np.frombuffer(b"\n%b%b" % (block, b" " * (_WIDEST_CELL + 1)), np.uint8)
    is_space = text <= _SPACE
    edges = np.flatnonzero(is_space[1:] != is_space[:-1])
    count = int(np.count_nonzero(text == _NEWLINE)) - 1
    if not count or len(edges) != 2 * _COLUMNS * count:
        return None
    # Each cell's edges: the byte before its first, and its last.
    cells = edges.reshape(count, _COLUMNS, 2)
    before = cells[:, _QUERY, 0]
    if (text[before] != _NEWLINE).any() or (text[before + 1] == ord("#")).any():
        return None
    try:
        queries, documents, numbers = (
            _padded(text, cells[:, at]) for at in (_QUERY, _DOCUMENT, _SCORE)
        )
        numbers[:, -1] = ord(",")
        scores = np.fromiter(_decode_scores(b"[%b0]" % numbers.tobytes()), float)[:-1]
    except ValueError:
        return None
    if len(scores) != count:  # a score with a comma in it
        return None
    names = queries.view(f"S{queries.shape[1]}").ravel()
    starts = [0, *(np.flatnonzero(names[1:] != names[:-1]) + 1).tolist()]
    return [
        (names[start].rstrip(), (documents[start:end].tobytes(), scores[start:end]))
        for start, end in zip(starts, [*starts[1:], count], strict=True)
    ]


def _padded(text: NDArray[np.uint8], edges: NDArray[Any]) -> NDArray[np.uint8]:
    """Return one column as rows of equal width, each with at least one space at its end."""
    lengths = edges[:, 1] - edges[:, 0]
    width = int(lengths.max()) + 1
    if width > _WIDEST_CELL:
        raise ValueError("too wide to pad")
    rows = sliding_window_view(text, width).view(f"V{width}")[edges[:, 0] + 1, 0]
    cells: NDArray[np.uint8] = rows.view(np.uint8).reshape(-1, width)
    for column in range(int(lengths.min()), width):
        cells[lengths <= column, column] = _SPACE
    return cells


def _any_lines(block: bytes, first: int, reading: Reading) -> Iterator[tuple[bytes, Stretch]]:
    results = []
    for number, line in enumerate(block.splitlines(), first):
        cells = line.split()
        if not cells or line.startswith(b"#"):
            continue
        score = finite_number(cells[_SCORE]) if len(cells) >= _COLUMNS else None
        if score is None:
            found = shown(line.decode().strip())
            raise reading.error(
                number, f'expected a result such as "q1 Q0 d7 1 9.5 tag", not {found}'
            )
        results.append((cells[_QUERY], cells[_DOCUMENT], score))
    for query, group in groupby(results, key=lambda result: result[0]):
        _, documents, scores = zip(*group, strict=True)
        yield query, (b" ".join(documents) + b" ", np.array(scores))
