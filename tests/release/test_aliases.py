"""Every name in pinned/aliases.json is still read as the first name of its list."""

import pytest
from release.surface.facts import read_pinned
from support.command import ragmeter as command
from support.command import read_jsonl, write_jsonl

import ragmeter

ALIASES = read_pinned("aliases")

# A value for each field that does not take just any text.
VALUES = {
    "history": [{"role": "user", "content": "Hello"}],
    "split": "held_out",
    "evidence_match": "overlap",
    "expected_status": "not_in_docs",
    "expected_labels": {"route": "sql"},
    "critical": True,
    "metadata": {"team": "network"},
    "retrieved": ["A passage."],
    "labels": {"route": "sql"},
    "usage": {"input_tokens": 3},
    "usage.input_tokens": 3,
    "usage.output_tokens": 3,
    "usage.reasoning_tokens": 3,
    "timings": {"retrieval": 3},
    "latency_ms": 3,
    "score": 0.5,
    "kind": "table",
    "twin_of": "first",
    "vote": "down",
    "winner": "b",
}


def fields_of(kind):
    return [owner.split()[1] for owner in ALIASES if owner.split()[0] == kind]


def assert_all_mean_the_same(kind, field, row, understood):
    """Give the field under each of its names, in a row that otherwise lacks it."""
    names = ALIASES[f"{kind} {field}"]
    rest = {key: value for key, value in row.items() if key != field}
    value = VALUES.get(field, "something")
    expected = understood({**rest, names[0]: value})
    assert expected != understood(row)
    assert [name for name in names[1:] if understood({**rest, name: value}) != expected] == []


def last_trial(rows, target=None):
    config = {"max_error_share": 1}
    report = ragmeter.evaluate(rows, target, metrics=["exact_match"], config=config)
    *_, (case, record, _) = report.trials()
    return case, record


@pytest.mark.parametrize("field", fields_of("column"))
def test_a_column_is_read_under_each_of_its_names(field):
    def understood(row):
        case, record = last_trial([{"id": "first", "question": "Who?", "answer": "We."}, row])
        assert set(case.metadata) <= {"team"}
        return case, record

    assert_all_mean_the_same("column", field, {"question": "Why?", "answer": "So."}, understood)


@pytest.mark.parametrize("field", fields_of("reply"))
def test_a_reply_field_is_read_under_each_of_its_names(field):
    def understood(reply):
        return last_trial([{"question": "Why?"}], lambda question: reply)[1].response

    assert_all_mean_the_same("reply", field, {"answer": "So."}, understood)


@pytest.mark.parametrize("field", fields_of("context"))
def test_a_context_field_is_read_under_each_of_its_names(field):
    def understood(context):
        _, record = last_trial([{"question": "Why?", "contexts": [context]}])
        return getattr(record.response.contexts[0], field)

    assert_all_mean_the_same("context", field, {"text": "A passage."}, understood)


@pytest.mark.parametrize("field", fields_of("vote"))
def test_a_vote_field_is_read_under_each_of_its_names(field, tmp_path):
    def understood(vote):
        export = tmp_path / "cases.jsonl"
        export.write_text("")
        votes = write_jsonl(tmp_path / "votes.jsonl", [vote])
        return command("feedback", votes, "--export", export, "--json").out, read_jsonl(export)

    vote = {"system": "v1", "vote": "up" if field == "vote" else "down", "question": "Why?"}
    if field in ("a", "b", "winner"):
        vote = {"a": "v1", "b": "v2", "winner": "a"}
    elif field == "loser":
        vote = {"winner": "v1", "loser": "v2"}
    assert_all_mean_the_same("vote", field, vote, understood)


@pytest.mark.parametrize("metric", fields_of("metric"))
def test_a_metric_is_found_under_each_of_its_names(metric):
    listed = command("metrics", *ALIASES[f"metric {metric}"], "--json").json["metrics"]
    assert list(listed) == [metric]
