import pytest
from support.command import ragmeter as command
from support.command import write_jsonl

import ragmeter


def pair(name, original, twin, **fields):
    """Return a case and its twin, whose answers are right or wrong as given."""
    shared = {"question": "Which port?", "references": ["8080"], **fields}
    answers = {True: "8080", False: "22"}
    marks = {"twin_of": name, "twin_kind": "typos"}
    return [
        {"id": name, "answer": answers[original], **shared},
        {"id": f"{name}~", "answer": answers[twin], **shared, **marks},
    ]


def drops(rows):
    report = ragmeter.evaluate(rows, metrics=["exact_match"]).to_dict()
    return report, {row["metric"]: row for row in report["sections"]["robustness"]["rows"]}


def test_twins_stay_out_of_the_headline_and_give_a_paired_drop():
    rows = [row for n in range(10) for row in pair(str(n), True, n >= 7)]
    report, found = drops([*rows, {"question": "No twin?", "references": ["a"], "answer": "b"}])
    assert (report["cases"], report["metrics"]["exact_match"]["mean"]) == (11, 10 / 11)
    row = found["exact_match"]
    assert (row["kind"], row["pairs"], row["verdict"]) == ("typos", 10, "dropped")
    means = [row[column]["mean"] for column in ("original", "twin", "drop")]
    assert means == pytest.approx([1, 0.3, 0.7])
    assert 0 < row["drop"]["low"] < 0.7 < row["drop"]["high"]


def test_a_group_counts_once_in_the_drop():
    rows = [row for n in range(9) for row in pair(str(n), True, False, group="same")]
    _, found = drops([*rows, *pair("other", True, True)])
    assert (found["exact_match"]["drop"]["mean"], found["exact_match"]["verdict"]) == (
        0.5,
        "inconclusive",
    )


def test_a_twin_that_had_an_error_is_no_zero_and_one_without_its_case_is_no_pair():
    original, twin = pair("lost", True, True)
    orphan = pair("gone", True, False)[1]
    _, found = drops([*reversed(pair("a", True, True)), original, twin | {"error": "502"}, orphan])
    assert (found["exact_match"]["pairs"], found["exact_match"]["drop"]["mean"]) == (1, 0)


def test_abstention_shows_over_refusal_and_missed_refusal_together(tmp_path):
    documents = {
        "refunds": "A refund takes 14 days.",
        "copy": "Remember that a refund takes 14 days.",
        "ports": "The server listens on port 8080.",
    }
    write_jsonl(tmp_path / "corpus.jsonl", [{"id": k, "text": v} for k, v in documents.items()])
    write_jsonl(
        tmp_path / "cases.jsonl",
        [
            {"question": "How many days does a refund take?", "relevant_sources": ["refunds"]},
            {"question": "Which port does the server listen on?", "relevant_sources": ["ports"]},
            {"question": "When is my money back?", "relevant_sources": ["refunds"]},
            {"question": "Who painted the lobby?", "expected_status": "not_in_docs"},
        ],
    )
    (tmp_path / "ragmeter.toml").write_text(
        'cases = "cases.jsonl"\nmetrics = ["source_hit@1"]\n'
        '[target]\nkind = "pipeline"\ncorpus = "corpus.jsonl"\n'
        '[robustness]\nkinds = ["without_sources", "empty_corpus"]'
    )
    sections = command("run", "--json", cwd=tmp_path).json["sections"]
    rates = {
        row["situation"]: (row["over_refusal"]["mean"], row["missed_refusal"]["mean"])
        for row in sections["abstention"]["rows"]
    }
    assert rates == {
        "as labelled": (1 / 3, 0),
        "without_sources": (1 / 3, 1 / 3),  # the copy still answers
        "empty_corpus": (1 / 3, 0),
    }
    assert sections["robustness"]["not_run"]


def test_the_short_report_shows_the_drops_and_keeps_an_interval_on_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    write_jsonl(tmp_path / "rows.jsonl", [row for n in range(10) for row in pair(str(n), 1, n > 6)])
    text = command("score", "rows.jsonl", "--metrics", "exact_match", cwd=tmp_path).out
    drops = text.partition("Robustness")[2]
    assert "dropped" in drops
    assert "(0.067 to 0.652)" in drops
