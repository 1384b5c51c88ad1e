"""What a metric declares about itself, and what it can read of a reply."""

import asyncio
import json
from pathlib import Path
from typing import get_args

import pytest

import ragmeter
from ragmeter.records.score import DIAGNOSES, STAGES, Diagnosis, Stage
from ragmeter.review.criteria import criterion_of

ROW = {"question": "Which port?", "answer": "9090", "contexts": [{"id": "a", "text": "8080"}]}
SAMPLES = Path(__file__).parent.parent / "samples"


def results(rows, **options):
    return ragmeter.evaluate(rows, **options).to_dict()["results"]


@ragmeter.metric("in_context", check=0.5, diagnosis="unsupported_claim", criterion="grounded")
def in_context(case, response):
    return 1.0 if response.answer in response.contexts[0].text else ragmeter.Score(0.2, "made up")


def test_a_users_check_decides_the_outcome_and_names_the_cause():
    bad, good = results([ROW, {**ROW, "id": "b", "answer": "8080"}], metrics=[in_context])
    assert (bad["outcome"], bad["reason"]) == ("failed", "made up")
    assert (bad["diagnosis"], good["outcome"]) == ("unsupported_claim", "passed")


def test_the_config_moves_a_declared_threshold():
    [result] = results([ROW], metrics=[in_context], config={"checks": {"in_context": 0.1}})
    assert result["outcome"] == "passed"


def test_a_retrieval_miss_comes_before_a_users_diagnosis():
    [result] = results([{**ROW, "relevant": ["b"]}], metrics=[in_context])
    assert result["diagnosis"] == "retrieval_miss"


def test_a_comparison_blames_the_stage_of_a_users_diagnosis():
    runs = [ragmeter.evaluate([{**ROW, "answer": a}], metrics=[in_context]) for a in ("80", "90")]
    assert ragmeter.compare(*runs).blame.stage == "answering"


def test_a_check_holds_for_each_of_several_scores():
    @ragmeter.metric("slips", check=0, range=None, direction="lower", diagnosis="bad_format")
    def slips(case, response):
        return {"tabs": 0, "digits": 4}

    [result] = results([ROW], metrics=[slips])
    assert (result["checks"], result["diagnosis"]) == (
        {"tabs": True, "digits": False},
        "bad_format",
    )


def test_a_run_saves_what_a_metric_declared(tmp_path):
    ragmeter.evaluate([ROW], metrics=[in_context], out=tmp_path / "run")
    run = ragmeter.load(tmp_path / "run")
    info = run.info.metrics["in_context"]
    assert (info.check, info.diagnosis) == (0.5, "unsupported_claim")
    assert criterion_of("in_context", run) == "grounded"


def test_a_run_that_saved_no_criteria_has_the_same_ones():
    run = ragmeter.load(SAMPLES / "run-1/finished")
    criteria = {name: criterion_of(name, run) for name in ("expected_status", "reply_contract")}
    assert criteria == {"expected_status": "correct", "reply_contract": None}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"check": 2}, "from 0 to 1"),
        ({"check": True}, "must be a threshold"),
        ({"check": 0.5, "direction": None}, "no direction"),
        ({"diagnosis": "hallucination"}, "one of forbidden_content, bad_format, missed_refusal"),
        ({"diagnosis": "error"}, "one of forbidden_content, bad_format"),
        ({"concurrency": 0}, "at least 1"),
        ({"needs": "case.answers"}, "no field"),
        ({"paid": True}, "unexpected keyword argument 'paid'"),
    ],
)
def test_a_declaration_that_cannot_work_is_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ragmeter.metric("refused", **options)(lambda case, response: 1)


@pytest.mark.parametrize(("options", "most"), [({}, 8), ({"concurrency": 3}, 3)])
def test_an_async_metric_scores_several_cases_at_once_and_each_fails_alone(options, most):
    running, seen = set(), []

    @ragmeter.metric("slow", range=None, **options)
    async def slow(case, response):
        running.add(case.id)
        seen.append(len(running))
        await asyncio.sleep(0.001 * (int(case.id) % 3))
        running.remove(case.id)
        return 60 / int(case.id)

    found = results([{**ROW, "id": str(n)} for n in range(20)], metrics=[slow])
    assert max(seen) == most
    assert [each["scores"]["slow"] for each in found[:5]] == [None, 60, 30, 20, 15]


def test_unknown_keys_of_a_reply_are_saved_and_reach_a_metric(tmp_path):
    @ragmeter.metric("sure", needs="response.extra")
    def sure(case, response):
        return response.extra["confidence"]

    def target(question):
        return {"answer": "8080", "confidence": 0.25} if question == "a" else "8080"

    cases = [{"question": "a"}, {"question": "b"}]
    found = results(cases, target=target, metrics=[sure], out=tmp_path / "run")
    assert [each["scores"]["sure"] for each in found] == [0.25, None]
    saved = (tmp_path / "run" / "responses.jsonl").read_text().splitlines()[0]
    assert json.loads(saved)["response"]["extra"] == {"confidence": 0.25}


def test_unknown_columns_of_a_file_stay_in_the_cases_metadata():
    columns = {"confidence": 0.25, "reasoning": "because", "extra": "x"}
    report = ragmeter.evaluate([ROW | columns], metrics=["refusal_rate"])
    assert next(report.rows.cases()).metadata == columns


@pytest.mark.parametrize("category", ["overview", "Overview", "OVERVIEW"])
def test_an_overview_in_any_capitals_is_judged_by_its_sources(category):
    row = {**ROW, "references": ["8080"], "relevant_sources": ["a"], "category": category}
    [result] = results([row], metrics=["answer_match"])
    assert result["checks"] == {"expected_status": True, "source_coverage": True}
    notes = ragmeter.evaluate([row], metrics=["answer_match"]).summary.notes
    assert any('1 case of the category "overview", source_coverage' in note for note in notes)


LABELLED = {**ROW, "expected_route": "sql", "labels": {"route": "sql"}}


@pytest.mark.parametrize(
    ("row", "options", "nearest"),
    [
        (LABELLED, {"metrics": ["rout_accuracy"]}, "route_accuracy"),
        (LABELLED, {"config": {"checks": {"rout_accuracy": 1}}}, "route_accuracy"),
        (ROW, {"metrics": ["answr_accuracy"]}, "answer_match"),
    ],
)
def test_an_accuracy_that_no_case_can_satisfy_is_refused(row, options, nearest):
    with pytest.raises(ragmeter.InputError, match=f'no case has .* Did you mean "{nearest}"'):
        ragmeter.evaluate([row], **options)


def test_an_accuracy_that_only_unselected_cases_have_is_not_refused():
    cases = [{"question": "a"}, {"question": "b", "expected_route": "sql", "split": "held_out"}]
    [result] = results(cases, target=lambda question: "x", metrics=["route_accuracy"])
    assert result["scores"] == {"route_accuracy": None}


def test_a_case_that_became_an_overview_is_another_case():
    row = {**ROW, "relevant_sources": ["a"]}
    plain, filed, overview = (
        ragmeter.evaluate([{**row, "category": category}], metrics=["source_mrr"])
        for category in ("lookup", "other", "overview")
    )
    assert ragmeter.compare(plain, filed).paired == 1
    with pytest.raises(ragmeter.InputError, match="different is_overview"):
        ragmeter.compare(plain, overview)


def test_the_table_of_diagnoses_and_that_of_stages_are_complete():
    assert (tuple(DIAGNOSES), tuple(STAGES)) == (get_args(Diagnosis), get_args(Stage))
