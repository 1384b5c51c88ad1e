"""TREC judgments and runs, read as trec_eval 10 reads them with -c."""

from collections.abc import Iterator
from pathlib import Path

from ragmeter.cases.containers.unpack import as_utf8, opened, text_lines
from ragmeter.cases.read import start_reading
from ragmeter.cases.reading import ReadNotes
from ragmeter.data.case import Case
from ragmeter.data.response import Context, Record, Response


def read_trec(
    qrels: str | Path, run: str | Path, notes: ReadNotes | None = None
) -> Iterator[tuple[Case, Record]]:
    """Stream each judged query with its ranking: by score, then by document id, descending."""
    notes = notes or ReadNotes()
    grades, scores = _table(qrels, 3), _table(run, 4)
    for query, relevant in grades.items():
        ranked = sorted(
            ((score, name) for name, score in scores.get(query, {}).items()), reverse=True
        )
        contexts = [Context("", name, None, score) for score, name in ranked]
        yield Case(query, query, relevant=relevant), Record(query, Response(contexts=contexts))


def _table(path: str | Path, column: int) -> dict[str, dict[str, float]]:
    reading = start_reading(path, answers=True)
    table: dict[str, dict[str, float]] = {}
    with opened(reading) as (file, stack):
        for line in text_lines(as_utf8(file, stack, reading), reading):
            if (cells := line.split()) and not line.startswith("#"):
                table.setdefault(cells[0], {})[cells[2]] = float(cells[column])
    return table
