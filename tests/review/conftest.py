import itertools
import json

import pytest

import ragmeter


def quiz(count, **fields):
    """Return answered rows. The even ones match their reference."""
    return [
        {
            "id": f"q{n}",
            "question": f"Question {n}?",
            "references": ["alpha"],
            "answer": "beta" if n % 2 else "alpha",
            **{key: value(n) for key, value in fields.items()},
        }
        for n in range(count)
    ]


@pytest.fixture
def saved(tmp_path):
    """Save a run of some rows, or of a quiz of that many, and return its folder."""
    numbers = itertools.count()

    def save(rows, metrics=("exact_match",), config=None, **fields):
        out = tmp_path / f"run{next(numbers)}"
        rows = quiz(rows, **fields) if isinstance(rows, int) else rows
        return ragmeter.evaluate(rows, metrics=metrics, config=config, out=out).path

    return save


@pytest.fixture
def entries():
    return lambda run: json.loads((run / "human-review.json").read_bytes())["reviews"]


@pytest.fixture
def label():
    """Write a review file as a script would, from ids and their judgments."""

    def write(run, verdicts, criterion="correct", **head):
        reviews = [{"id": id, "judgments": {criterion: each}} for id, each in verdicts.items()]
        (run / "human-review.json").write_text(json.dumps({**head, "reviews": reviews}))

    return write
