"""TREC judgments and runs, read as trec_eval 10 reads them with -c, and BEIR folders."""

import struct
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from itertools import groupby, repeat
from math import isfinite
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ragmeter.inputs.formats.frames import choose_part
from ragmeter.inputs.formats.json_text import json_rows
from ragmeter.inputs.formats.opening import check_line_lengths, opened_text, text_lines
from ragmeter.inputs.state import Reading, ReadNotes, Rows, start_reading
from ragmeter.parsing.values import shown
from ragmeter.records.case import Case
from ragmeter.records.response import Context, Record, Response

# Neighbouring results of one query: the document ids and their scores.
Stretch = tuple[NDArray[np.bytes_], NDArray[np.float64]]
_BLANK = Context()
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# Document ids, best first, with their scores and their hashes.
_Ranking = tuple[NDArray[np.bytes_], NDArray[np.float64], NDArray[np.uint64]]


def open_trec(
    qrels: str | Path, run: str | Path, notes: ReadNotes | None = None, *, sparse: bool = False
) -> tuple[list[Case], Callable[[], Iterator[Record]]]:
    """Return the judged queries, and a function that streams their rankings.

    A ranking is by score, then by document id, both descending.
    With `sparse`, a result that is neither judged nor the first is a blank context that holds its
    place. Ranking metrics cannot tell the difference, and millions of objects are never made.
    """
    notes = notes or ReadNotes()
    notes.format = "TREC"
    grades = read_judgments(start_reading(qrels, answers=False, notes=notes))
    reading = start_reading(run, answers=True, notes=notes)
    results = read_results(reading)
    if missing := [query for query in grades if query not in results]:
        reading.warn(
            f"{len(missing):,} of {len(grades):,} judged queries are missing from the run and "
            f'score 0, such as "{missing[0]}".'
        )
    if unjudged := [query for query in results if query not in grades]:
        reading.warn(
            f"{len(unjudged):,} of the run's {len(results):,} queries have no judgments and were "
            f'left out, such as "{unjudged[0]}".'
        )

    def records() -> Iterator[Record]:
        for query, relevant in grades.items():
            contexts = []
            if query in results:
                ranking = _ranking(query, results[query], reading)
                contexts = (
                    _sparse_contexts(ranking, relevant) if sparse else _contexts(*ranking[:2])
                )
            yield Record(query, Response(contexts=contexts))

    return [Case(query, query, relevant=relevant) for query, relevant in grades.items()], records


def _ranking(query: str, stretches: list[Stretch], reading: Reading) -> _Ranking:
    names, scores = map(np.concatenate, zip(*stretches, strict=True))
    digests = _digests(names)
    ordered = np.sort(digests)
    if (ordered[1:] == ordered[:-1]).any():
        name, times = Counter(names.tolist()).most_common(1)[0]
        if times > 1:
            cause = f'document "{name.decode()}" is listed twice. Remove one'
            raise reading.error(f'query "{query}"', cause)
    if (scores[:-1] > scores[1:]).all():
        return names, scores, digests
    order = np.lexsort((names, scores))[::-1]
    return names[order], scores[order], digests[order]


def _digests(names: NDArray[np.bytes_]) -> NDArray[np.uint64]:
    """Hash ids of one width, since numbers sort far faster. Different ids may share a hash."""
    words = names.astype(f"S{-(-names.itemsize // 8) * 8}").view(np.uint64).reshape(len(names), -1)
    return reduce(lambda digest, word: digest * _MIXER + word, words.T)


def _contexts(names: NDArray[np.bytes_], scores: NDArray[np.float64]) -> list[Context]:
    ids = map(bytes.decode, names.tolist())
    return list(map(Context, repeat(""), ids, repeat(None), scores.tolist()))


def _sparse_contexts(ranking: _Ranking, relevant: dict[str, float]) -> list[Context]:
    names, scores, digests = ranking
    judged = np.sort(_digests(np.array([name.encode() for name in relevant], names.dtype)))
    is_judged = judged.take(judged.searchsorted(digests), mode="clip") == digests
    contexts = [_BLANK] * len(names)
    places = [0, *np.flatnonzero(is_judged).tolist()]
    for place, context in zip(places, _contexts(names[places], scores[places]), strict=True):
        contexts[place] = context
    return contexts


_BLOCK_BYTES = 1 << 18
_COLUMNS = 6
_QUERY, _DOCUMENT, _SCORE = 0, 2, 4
_WIDEST_CELL = 2048
_SPACE, _NEWLINE = b" \n"
_decode_scores = msgspec.json.Decoder(list[float]).decode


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


def read_judgments(reading: Reading) -> dict[str, dict[str, float]]:
    """Return each query's documents with their grades."""
    grades: dict[str, dict[str, float]] = {}
    with opened_text(reading) as file:
        for number, line in enumerate(text_lines(file, reading), 1):
            if line.isspace() or line[0] == "#":
                continue
            cells = _cells(line)
            grade = finite_number(cells[-1]) if len(cells) in (3, 4) else None
            if grade is None and len(cells) == 3 and not grades:
                continue  # BEIR's header
            if grade is None:
                raise reading.error(
                    number,
                    f'expected a judgment such as "q1 0 d7 2", not {shown(line.strip())}'
                    + (". Are --qrels and --trec-run swapped?" if len(cells) == 6 else ""),
                )
            judged = grades.setdefault(cells[0], {})
            # trec_eval refuses any repeat. BEIR's loader does not, so one that agrees passes there.
            if cells[-2] in judged and (len(cells) == 4 or judged[cells[-2]] != grade):
                raise reading.error(number, f'document "{cells[-2]}" is judged twice. Remove one')
            judged[cells[-2]] = grade
    if not grades:
        raise reading.error(None, "there are no judgments in it")
    return grades


def _cells(line: str) -> list[str]:
    """Split at any space, but BEIR's three cells only at tabs: its ids may hold spaces."""
    words = line.split()
    if len(words) == 4 and words[1] in ("0", "Q0"):
        return words
    cells = [cell.strip().strip('"') for cell in line.strip().split("\t")]
    return cells if len(cells) == 3 else words


def finite_number(text: str | bytes) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if isfinite(number) else None


def beir_rows(folder: Path, reading: Reading) -> Rows:
    """Yield the queries that the split judges. BEIR judges whole documents, which are sources."""
    splits = {path.name.partition(".")[0]: path for path in sorted(folder.glob("qrels/*.tsv*"))}
    queries = next(iter(sorted(folder.glob("queries.jsonl*"))), None)
    if not splits or queries is None:
        raise reading.error(
            None, "it is a folder, but not a BEIR one with queries.jsonl and qrels/. Name a file"
        )
    is_default = "test" in splits and not reading.options.sheet
    split = "test" if is_default else choose_part(list(splits), "split", reading)
    grades = read_judgments(replace(reading, origin=str(splits[split]), path=splits[split]))
    reading.origin, reading.path = str(queries), queries
    unseen = dict.fromkeys(grades)
    with opened_text(reading) as file:
        for place, query in json_rows(file, reading):
            if not isinstance(query, dict) or "_id" not in query:
                raise reading.error(place, f'a query needs "_id" and "text", not {shown(query)}')
            if (name := str(query["_id"])) in grades:
                unseen.pop(name, None)
                labels = {"relevant_sources": grades[name], "metadata": query.get("metadata")}
                yield place, {"id": name, "question": query.get("text"), **labels}
    reading.notes.shape, reading.notes.format = "BEIR", f'folder, split "{split}"'
    if unseen:
        raise reading.error(None, f'query "{next(iter(unseen))}" is judged, but is not in the file')
