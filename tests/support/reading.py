"""Reading a file or rows in a test."""

from types import SimpleNamespace

import pytest

from ragmeter.errors import InputError
from ragmeter.inputs.reader import ReadNotes, ReadOptions, read_rows


def read(source, answers=True, columns=None, **options):
    """Return a source's cases, records, responses and notes."""
    notes = ReadNotes()
    pairs = list(
        read_rows(
            source,
            answers=answers,
            columns=columns,
            notes=notes,
            options=ReadOptions(**options),
            need_answers=False,
        )
    )
    records = [record for _, record in pairs if record]
    return SimpleNamespace(
        pairs=pairs,
        cases=[case for case, _ in pairs],
        records=records,
        responses=[record.response for record in records],
        notes=notes,
        warnings=" ".join(notes.warnings),
    )


def refusal(source, **arguments):
    """Return the message with which a source is refused."""
    with pytest.raises(InputError) as caught:
        read(source, **arguments)
    return str(caught.value)


def texts(response):
    return [context.text for context in response.contexts]
