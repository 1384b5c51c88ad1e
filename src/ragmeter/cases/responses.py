"""Canned responses for the mock target."""

from collections.abc import Iterator
from pathlib import Path

from ragmeter.cases.read import parse_source, start_reading
from ragmeter.data.response import Response


def read_responses(path: str | Path) -> Iterator[tuple[str | None, str | None, Response]]:
    """Stream each row's id, question and response. A row needs an id or a question."""
    reading = start_reading(path, answers=True)
    response = None
    for place, case, response, _ in parse_source(path, reading, questions=False):
        if not case.id and not case.question:
            raise reading.error(place, 'a canned response needs the "id" or "question" of its case')
        yield case.id or None, case.question or None, response or Response()
    if response is None:
        raise reading.error(None, "there are no responses in it")
