"""A TREC run file. It has millions of lines, so NumPy splits them, and they wait in arrays."""

import struct
from collections.abc import Iterator
from itertools import groupby
from typing import IO, Any

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ragmeter.inputs.formats.decoding import check_line_lengths, opened_text
from ragmeter.inputs.formats.judgments import finite_number
from ragmeter.inputs.reading import Reading
from ragmeter.parsing.values import shown

_BLOCK_BYTES = 1 << 18
_COLUMNS = 6
_QUERY, _DOCUMENT, _SCORE = 0, 2, 4
_WIDEST_CELL = 2048
_SPACE, _NEWLINE = b" \n"
_decode_scores = msgspec.json.Decoder(list[float]).decode

# Neighbouring results of one query: the document ids and their scores.
Stretch = tuple[NDArray[np.bytes_], NDArray[np.float64]]


def read_results(reading: Reading) -> dict[str, list[Stretch]]:
    results: dict[bytes, list[Stretch]] = {}
    with opened_text(reading) as file:
        for query, stretch in _stretches(file, reading):
            results.setdefault(query, []).append(stretch)
    if not results:
        raise reading.error(None, "there are no results in it")
    return {query.decode(): stretches for query, stretches in results.items()}


def _stretches(file: IO[bytes], reading: Reading) -> Iterator[tuple[bytes, Stretch]]:
    check_line_lengths(file, reading)
    first = 1
    while block := file.read(_BLOCK_BYTES) + file.readline():
        count = int(np.count_nonzero(np.frombuffer(block, np.uint8) == _NEWLINE))
        yield from _regular_lines(block, count) or _any_lines(block, first, reading)
        first += count


def _regular_lines(block: bytes, count: int) -> list[tuple[bytes, Stretch]] | None:
    """Split lines that all have six columns and a plain score. Return None for any others."""
    text = np.frombuffer(b"\n%b%b" % (block, b" " * (_WIDEST_CELL + 1)), np.uint8)
    is_space = text <= _SPACE
    edges = np.flatnonzero(is_space[1:] != is_space[:-1])
    if not count or len(edges) != 2 * _COLUMNS * count:
        return None
    # Each cell's edges: the byte before its first, and its last.
    cells = edges.reshape(count, _COLUMNS, 2)
    before = cells[:, _QUERY, 0].copy()
    if (text[before] != _NEWLINE).any() or (text[1:][before] == ord("#")).any():
        return None
    if (cells[:, -1, 1] - before).max() > _WIDEST_CELL:
        return None
    queries, documents = (_padded(text, cells[:, at], 0) for at in (_QUERY, _DOCUMENT))
    numbers = _padded(text, cells[:, _SCORE], _SPACE).view(np.uint8)
    numbers.reshape(count, -1)[:, -1] = ord(",")
    try:
        decoded = _decode_scores(b"[%b]" % numbers[:-1].tobytes())
        scores = np.frombuffer(struct.pack(f"{count}d", *decoded))
    except (ValueError, struct.error):  # the count is off when a score has a comma in it
        return None
    starts = [0, *(np.flatnonzero(queries[1:] != queries[:-1]) + 1).tolist()]
    return [
        (bytes(queries[start]), (documents[start:end], scores[start:end]))
        for start, end in zip(starts, [*starts[1:], count], strict=True)
    ]


def _padded(text: NDArray[np.uint8], edges: NDArray[Any], filler: int) -> NDArray[np.bytes_]:
    """Return one column as strings of equal width, each ending in at least one filler byte."""
    lengths = edges[:, 1] - edges[:, 0]
    width = int(lengths.max()) + 1
    cells: NDArray[np.bytes_] = sliding_window_view(text, width).view(f"S{width}")[
        edges[:, 0] + 1, 0
    ]
    grid = cells.view(np.uint8).reshape(-1, width)
    for column in range(int(lengths.min()), width):
        np.putmask(grid[:, column], lengths <= column, filler)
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
        if len(cells[_DOCUMENT]) > _WIDEST_CELL:
            raise reading.error(
                number, f"the id is longer than the limit of {_WIDEST_CELL:,} bytes"
            )
        results.append((cells[_QUERY], cells[_DOCUMENT], score))
    for query, group in groupby(results, key=lambda result: result[0]):
        _, documents, scores = zip(*group, strict=True)
        yield query, (np.array(documents), np.array(scores))
