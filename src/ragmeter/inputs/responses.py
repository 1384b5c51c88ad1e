"""Responses in a file of their own: canned ones for the mock target, or answers to a case file."""

from collections.abc import Iterator
from itertools import chain, zip_longest
from pathlib import Path

from ragmeter.inputs.reading import Pair, Parsed, Reading, start_reading
from ragmeter.inputs.rows import parsed_rows
from ragmeter.records.response import Record, Response
from ragmeter.text.safe import counted


def read_responses(path: str | Path) -> Iterator[tuple[str | None, str | None, Response]]:
    """Stream each row's id, question and response. A row needs an id or a question."""
    reading = start_reading(path, answers=True)
    for place, case, response, _ in _responses(reading):
        if not case.id and not case.question:
            raise reading.error(place, 'a canned response needs the "id" or "question" of its case')
        yield case.id or None, case.question or None, response or Response()


def _responses(reading: Reading) -> Iterator[Parsed]:
    rows = parsed_rows(reading.path or "-", reading, questions=False)
    first = next(rows, None)
    if first is None:
        raise reading.error(None, "there are no responses in it")
    return chain([first], rows)


def with_responses(cases: Iterator[Pair], reading: Reading) -> Iterator[Pair]:
    """Pair cases with the responses in `reading`: by id, else by question, else by position."""
    rows = _responses(reading)
    first = next(rows)
    rows = chain([first], rows)
    if first[1].id or first[1].question:
        return _by_key(cases, rows, reading)
    return _by_position(cases, rows, reading)


def _by_position(cases: Iterator[Pair], rows: Iterator[Parsed], reading: Reading) -> Iterator[Pair]:
    for count, (pair, row) in enumerate(zip_longest(cases, rows)):
        if pair is None or row is None:
            ended, other = ("cases", "responses") if pair is None else ("responses", "cases")
            raise reading.error(
                None,
                f"its rows have no id or question, so they are matched by position, but the "
                f"{ended} end after {count:,} and the {other} go on",
            )
        yield pair[0], Record(pair[0].id, row[2] or Response(), latency_ms=row[3])


def _by_key(cases: Iterator[Pair], rows: Iterator[Parsed], reading: Reading) -> Iterator[Pair]:
    unused = dict(enumerate(rows))
    by_id: dict[str, list[int]] = {}
    by_question: dict[str, list[int]] = {}
    for number, (_, asked, _, _) in reversed(unused.items()):
        by_id.setdefault(asked.id, []).append(number)
        by_question.setdefault(asked.question.strip(), []).append(number)
    for case, _ in cases:
        found = by_id.get(case.id) or by_question.get(case.question.strip())
        while found and found[-1] not in unused:
            found.pop()
        if found:
            _, _, response, latency_ms = unused.pop(found.pop())
            yield case, Record(case.id, response or Response(), latency_ms=latency_ms)
        else:
            yield case, Record(case.id, Response(error="no response has this id or question"))
    if unused:
        first = reading.where(next(iter(unused.values()))[0])
        reading.warn(
            f"left out {counted(len(unused), 'row')} that no case matches, such as {first}."
        )
