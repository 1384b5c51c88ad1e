import pytest
from support.command import ragmeter as run_command

import ragmeter

# How a system does on a case whose reference is "right" and whose relevant chunk is "good".
REPLIES = {
    "+": {"answer": "right", "contexts": [{"id": "good", "text": "It is right."}]},
    "-": {"answer": "wrong", "contexts": [{"id": "good", "text": "It is right."}]},
    "m": {"answer": "wrong", "contexts": [{"id": "other", "text": "Nothing."}]},
    "i": {"answer": "", "finish_reason": "length", "contexts": [{"id": "good"}]},
    "e": {"error": "HTTP 500"},
}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rows():
    """One row per character of a pattern. A function gives a field's value by the row's number."""

    def make(pattern, **fields):
        return [
            {
                "id": f"q{at}",
                "question": f"Question {at}?",
                "references": ["right"],
                "relevant": ["good"],
                **REPLIES[mark],
                **{key: value(at) if callable(value) else value for key, value in fields.items()},
            }
            for at, mark in enumerate(pattern)
        ]

    return make


@pytest.fixture
def scored(rows):
    def score(pattern, out=None, metrics=("exact_match",), **fields):
        return ragmeter.evaluate(rows(pattern, **fields), metrics=list(metrics), out=out)

    return score


@pytest.fixture
def command():
    """Run a command line, and return its exit code, its output and its errors."""

    def run(line):
        done = run_command(*line.split())
        return done.code, done.json if "--json" in line and done.out else done.out, done.err

    return run
