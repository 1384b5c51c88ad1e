"""TREC judgments and runs, read as trec_eval 10 reads them with -c."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import repeat
from pathlib import Path

import numpy as np

from ragmeter.cases.containers.unpack import opened_text, text_lines
from ragmeter.cases.reading import Reading, ReadNotes, start_reading
from ragmeter.cases.trec_run import Stretch, finite_number, read_results
from ragmeter.data.case import Case
from ragmeter.data.response import Context, Record, Response
from ragmeter.data.values import shown


def read_trec(
    qrels: str | Path, run: str | Path, notes: ReadNotes | None = None
) -> Iterator[tuple[Case, Record]]:
    """Stream each judged query with its ranking: by score, then by document id, descending."""
    cases, records = open_trec(qrels, run, notes)
    return zip(cases, records(), strict=True)


def open_trec(
    qrels: str | Path, run: str | Path, notes: ReadNotes | None = None
) -> tuple[list[Case], Callable[[], Iterator[Record]]]:
    """Return the judged queries, and a function that streams their rankings from packed text."""
    notes = notes or ReadNotes()
    notes.format = "TREC"
    grades = _judgments(start_reading(qrels, answers=False, notes=notes))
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
        for query in grades:
            contexts = _ranking(query, results[query], reading) if query in results else []
            yield Record(query, Response(contexts=contexts))

    return [Case(query, query, relevant=relevant) for query, relevant in grades.items()], records


def _ranking(query: str, stretches: list[Stretch], reading: Reading) -> list[Context]:
    packed = b"".join(documents for documents, _ in stretches)
    # Only ASCII's spaces separate ids, and text would split at others too.
    names = (
        packed.decode().split() if packed.isascii() else [name.decode() for name in packed.split()]
    )
    scores = np.concatenate([scores for _, scores in stretches])
    if len(names) != len(scores):
        raise reading.error(f'query "{query}"', "a document id holds a control character")
    if len(set(names)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise reading.error(f'query "{query}"', f'document "{twice}" is listed twice. Remove one')
    if not (scores[:-1] > scores[1:]).all():
        ranked = sorted(zip(scores.tolist(), names, strict=True), reverse=True)
        return [Context("", name, None, score) for score, name in ranked]
    return list(map(Context, repeat(""), names, repeat(None), scores.tolist()))


def _judgments(reading: Reading) -> dict[str, dict[str, float]]:
    grades: dict[str, dict[str, float]] = {}
    with opened_text(reading) as file:
        for number, line in enumerate(text_lines(file, reading), 1):
            cells = line.split()
            if not cells or line[0] == "#" or (not grades and cells[0] == "query-id"):
                continue
            # BEIR's judgments lack the second column, which nothing uses.
            grade = finite_number(cells[-1]) if len(cells) in (3, 4) else None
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
