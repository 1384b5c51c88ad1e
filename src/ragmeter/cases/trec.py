"""TREC judgments and runs, read as trec_eval 10 reads them with -c.

A run has millions of lines, so it is split a block at a time, and waits as joined text.
"""

from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice, repeat
from math import isfinite
from operator import gt
from pathlib import Path
from typing import IO

import msgspec

from ragmeter.cases.containers.unpack import check_line_lengths, opened_text, text_lines
from ragmeter.cases.reading import Reading, ReadNotes, start_reading
from ragmeter.data.case import Case
from ragmeter.data.response import Context, Record, Response
from ragmeter.data.values import shown

_BLOCK_BYTES = 1 << 15
_RUN_COLUMNS = 6
_decode_scores = msgspec.json.Decoder(list[float]).decode

# The queries, documents and scores of some lines.
_Columns = tuple[list[bytes], list[bytes], list[float]]
# One query's documents, each followed by a space, and their scores.
_Results = tuple[bytearray, "array[float]"]


def read_trec(
    qrels: str | Path, run: str | Path, notes: ReadNotes | None = None
) -> Iterator[tuple[Case, Record]]:
    """Stream each judged query with its ranking: by score, then by document id, descending."""
    notes = notes or ReadNotes()
    notes.format = "TREC"
    notes.columns |= {"query": "id", "grade": "relevant", "document": "contexts"}
    grades = _judgments(start_reading(qrels, answers=False, notes=notes))
    reading = start_reading(run, answers=True, notes=notes)
    results = _results(reading)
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
    for query, relevant in grades.items():
        contexts = _ranking(query, results.pop(query), reading) if query in results else []
        yield Case(query, query, relevant=relevant), Record(query, Response(contexts=contexts))


def _ranking(query: str, results: _Results, reading: Reading) -> list[Context]:
    names, scores = results[0][:-1].decode().split(" "), results[1].tolist()
    if len(set(names)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise reading.error(f'query "{query}"', f'document "{twice}" is listed twice. Remove one')
    if not all(map(gt, scores, islice(scores, 1, None))):
        ranked = sorted(zip(scores, names, strict=True), reverse=True)
        return [Context("", name, None, score) for score, name in ranked]
    return list(map(Context, repeat(""), names, repeat(None), scores))


def _judgments(reading: Reading) -> dict[str, dict[str, float]]:
    grades: dict[str, dict[str, float]] = {}
    with opened_text(reading) as file:
        for number, line in enumerate(text_lines(file, reading), 1):
            cells = line.split()
            if not cells or line[0] == "#" or (not grades and cells[0] == "query-id"):
                continue
            # BEIR's judgments lack the second column, which nothing uses.
            grade = _number(cells[-1]) if len(cells) in (3, 4) else None
            if grade is None:
                raise reading.error(
                    number,
                    f'expected a judgment such as "q1 0 d7 2", not {shown(line.strip())}'
                    + (". Are --qrels and --trec-run swapped?" if len(cells) == 6 else ""),
                )
            judged = grades.setdefault(cells[0], {})
            if cells[-2] in judged:
                raise reading.error(number, f'document "{cells[-2]}" is judged twice. Remove one')
            judged[cells[-2]] = grade
    if not grades:
        raise reading.error(None, "there are no judgments in it")
    return grades


def _number(text: str | bytes) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if isfinite(number) else None


def _results(reading: Reading) -> dict[str, _Results]:
    results: dict[bytes, _Results] = {}
    with opened_text(reading) as file:
        for queries, names, scores in _blocks(file, reading):
            start = 0
            for query, lines in groupby(queries):
                end = start + len(list(lines))
                if query not in results:
                    results[query] = (bytearray(), array("d"))
                results[query][0].extend(b" ".join(names[start:end]) + b" ")
                results[query][1].fromlist(scores[start:end])
                start = end
    if not results:
        raise reading.error(None, "there are no results in it")
    return {query.decode(): found for query, found in results.items()}


def _blocks(file: IO[bytes], reading: Reading) -> Iterator[_Columns]:
    check_line_lengths(file, reading)
    first = 1
    while block := file.read(_BLOCK_BYTES):
        block += file.readline()
        count = block.count(b"\n")
        yield _regular_lines(block, count) or _any_lines(block, first, reading)
        first += count


def _regular_lines(block: bytes, count: int) -> _Columns | None:
    """Split lines that all have six columns, the second the same. Return None for any others."""
    cells = block.split()
    if not count or len(cells) != count * _RUN_COLUMNS or b"#" in block:
        return None
    if b"".join(cells[1::_RUN_COLUMNS]) != cells[1] * count:
        return None
    try:
        scores = _decode_scores(b"[%b]" % b",".join(cells[4::_RUN_COLUMNS]))
    except ValueError:
        return None
    return (cells[::_RUN_COLUMNS], cells[2::_RUN_COLUMNS], scores) if len(scores) == count else None


def _any_lines(block: bytes, first: int, reading: Reading) -> _Columns:
    queries, names, scores = [], [], []
    for number, line in enumerate(block.splitlines(), first):
        cells = line.split()
        if not cells or line.startswith(b"#"):
            continue
        score = _number(cells[4]) if len(cells) >= _RUN_COLUMNS else None
        if score is None:
            found = shown(line.decode().strip())
            raise reading.error(
                number, f'expected a result such as "q1 Q0 d7 1 9.5 tag", not {found}'
            )
        queries.append(cells[0])
        names.append(cells[2])
        scores.append(score)
    return queries, names, scores
