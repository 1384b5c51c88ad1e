"""Several reviewers on one run, from the command line."""

import io
import json
from pathlib import Path

import pytest
from support.command import ragmeter

from ragmeter import load
from ragmeter.review.calibration import judged_trials
from ragmeter.review.file import ChangedElsewhereError, read_reviews, save_judgments

SAMPLES = Path(__file__).parent.parent / "samples"


@pytest.fixture
def sit(monkeypatch):
    """Answer `review` in the terminal, a line for each question."""

    def sit(run, lines, *flags):
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines) + "\n"))
        done = ragmeter("review", run, "--interactive", *flags)
        assert done.code == 0, done.err
        return done.err + done.out

    return sit


def votes(place):
    return [review.votes("correct") for review in read_reviews(place).reviews]


def test_two_people_get_different_responses(saved, sit):
    run = saved(5)
    sit(run, ["y", "n too short", "q"], "--reviewer", "QA 1")
    sit(run, ["u", "y", "q"], "--reviewer", "QA 2")
    sit(run, ["n"], "--reviewer", "qa  1")
    expected = [{"QA 1": True}, {"QA 1": False}, {"QA 2": "unsure"}, {"QA 2": True}]
    assert votes(run) == [*expected, {"QA 1": False}]
    assert read_reviews(run).reviews[1].note == "QA 1: correct: too short"
    assert "add --same for theirs" in " ".join(sit(run, [], "--reviewer", "QA 3").split())


def test_on_the_same_responses_a_dispute_counts_only_once_it_is_settled(saved, sit):
    run = saved(4)
    sit(run, ["y", "y", "n", "n a secret"], "--reviewer", "a")
    shown = sit(run, ["y", "n", "n", "n"], "--reviewer", "b", "--same")
    assert "a secret" not in shown
    assert "3 of 4" in shown
    found = ragmeter("calibrate", run, "--json").json
    [pair], [dispute] = found["reviewers"], found["disputes"]
    assert (pair["reviewers"], pair["shared"], pair["kappa"]) == (["a", "b"], 4, 0.5)
    assert dispute["judgments"] == {"a": True, "b": False}
    assert found["metrics"]["exact_match"]["reviewed"] == 3
    assert "1 question left out" in found["warnings"][0]
    assert len(judged_trials(load(run), "correct")) == 3

    assert "a: yes, b: no" in sit(run, ["n"], "--settle", "--reviewer", "c")
    judged = {each.case.id: judgment for each, judgment in judged_trials(load(run), "correct")}
    assert (len(judged), judged[dispute["id"]]) == (4, False)
    assert votes(run)[1] == {"a": True, "b": False}


def test_a_named_reviewer_leaves_a_file_of_the_first_format_whole(saved, tmp_path):
    path = tmp_path / "human-review.json"
    path.write_bytes((SAMPLES / "human-review-1.json").read_bytes())
    before = json.loads(path.read_bytes())
    save_judgments(tmp_path, ("refund", 1), {"correct": True}, "Fine.", reviewer="b")
    after = json.loads(path.read_bytes())
    added = after["reviews"][2].pop("by_reviewer")
    assert added == {"b": {"judgments": {"correct": True}, "note": "Fine."}}
    assert after == before | {"format": 2}
    assert read_reviews(tmp_path).reviews[2].disputed == ["correct"]


@pytest.mark.parametrize("name", ["human-review-2.json", "human-review-2.csv"])
def test_format_2_opens(name):
    reviews = read_reviews(SAMPLES / name).reviews
    assert votes(SAMPLES / name) == [{"": True}, {}, {"": False, "QA": True}]
    assert [each.judgments["correct"] for each in reviews] == [True, None, False]
    assert [list(each.by_reviewer) for each in reviews] == [[""], ["QA"], ["", "QA"]]
    assert reviews[2].note == "It is 5 days.\nQA: =Close enough."
    assert reviews[2].settled_judgments["correct"].reviewer == "Support"


def test_what_a_writer_has_not_seen_is_not_replaced(saved):
    run, key = saved(1), ("q0", 1)
    save_judgments(run, key, {"correct": True}, "First.", reviewer="a")
    for judgments, note in [({"correct": False}, None), ({}, "Second.")]:
        with pytest.raises(ChangedElsewhereError):
            save_judgments(run, key, judgments, note, reviewer="a", seen=[None, ""])
    assert (votes(run), read_reviews(run).reviews[0].note) == ([{"a": True}], "a: First.")


def test_responses_that_another_reviewer_has_not_got_to_are_not_passed_over(saved, sit):
    run = saved(6)
    assert "3 responses set aside" in ragmeter("review", run, "--reviewer", "a", "--take", 3).out
    sit(run, ["y", "n", "q"], "--reviewer", "b")
    assert votes(run) == [{}, {}, {}, {"b": True}, {"b": False}, {}]
    assert ragmeter("calibrate", run, "--json").json["warnings"] == []


def test_an_import_names_what_it_replaces_and_keeps_a_backup(saved, tmp_path):
    run, sent = saved(2), tmp_path / "sent.csv"
    sent.write_text("id,correct,note\nq0,yes,First.\n")
    assert ragmeter("review", run, "--import", sent, "--reviewer", "a").err == ""
    sent.write_text("id,correct,note\nq0,no,Second.\n")
    done = ragmeter("review", run, "--import", sent, "--reviewer", "a")
    assert '"correct" was yes, and is now no' in done.err
    [review] = [each for each in read_reviews(run).reviews if each.id == "q0"]
    assert (review.votes("correct"), review.note) == ({"a": False}, "a: First.\nSecond.")
    assert '"correct": true' in (run / "human-review.json.1.bak").read_text()


def test_an_import_from_another_run_changes_nothing(saved, tmp_path):
    run, sent = saved(2), tmp_path / "sent.csv"
    sent.write_text("id,answer,correct\nq0,alpha,yes\nq1,gamma,no\n")
    done = ragmeter("review", run, "--import", sent)
    assert (done.code, 'row 3 (id "q1"): is of no answer in' in done.err) == (2, True)
    assert votes(run) == [{}, {}]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--export", "a.html"], "needs --reviewer"),
        (["--export", "a.json", "--reviewer", "a"], "must end in .html"),
        (["--reviewer", " "], "must be 1 to 60 printable characters"),
    ],
)
def test_bad_flags_are_one_error(saved, flags, message):
    done = ragmeter("review", saved(1), *flags)
    assert (done.code, message in done.err) == (2, True)


def test_the_pass_rate_is_calibrated_against_correct(saved, label):
    run = saved(4, ["answer_match"])
    label(run, {"q0": True, "q1": False, "q2": False})
    found = ragmeter("calibrate", run, "--json").json["metrics"]["pass_rate"]
    assert found["confusion"] == {"true_pass": 1, "false_fail": 0, "false_pass": 1, "true_fail": 1}
