import pytest

import ragmeter

GOOD = {"id": "good", "source": "a.md", "text": "The port is 8080."}
OTHER = {"id": "other", "source": "b.md", "text": "The sky is blue."}
CASE = {"question": "Which port?", "references": ["8080"], "relevant": ["good"]}
RIGHT = {"answer": "8080", "status": "answered", "source_ids": ["good"], "contexts": [GOOD, OTHER]}
DECLINED = {"answer": "Not found.", "status": "not_in_docs", "source_ids": []}


def result_of(row, **options):
    report = ragmeter.evaluate([row], **{"metrics": ["hit@2", "exact_match"], **options})
    return report.to_dict()["results"][0]


@pytest.mark.parametrize(
    ("change", "outcome", "diagnosis"),
    [
        ({}, "passed", None),
        ({"source_ids": ["a.md"]}, "passed", None),
        ({"error": "boom"}, "error", "error"),
        ({"answer": "", "finish_reason": "length"}, "incomplete", "incomplete"),
        ({"answer": "  "}, "incomplete", "incomplete"),
        ({"source_ids": []}, "failed", "bad_format"),
        ({"source_ids": ["invented"]}, "failed", "bad_format"),
        ({**DECLINED, "source_ids": ["good"]}, "failed", "bad_format"),
        ({"expected_status": "not_in_docs"}, "failed", "missed_refusal"),
        ({**DECLINED, "contexts": [OTHER]}, "failed", "retrieval_miss"),
        (
            {"answer": "blue", "contexts": [OTHER], "source_ids": ["other"]},
            "failed",
            "retrieval_miss",
        ),
        (DECLINED, "failed", "over_refusal"),
        ({"answer": "I don't know.", "status": None, "source_ids": None}, "failed", "over_refusal"),
        ({"answer": "9090"}, "failed", "wrong_answer"),
        ({"expected_keywords": ["port"]}, "failed", "wrong_answer"),
        ({"source_ids": ["other"]}, "failed", "bad_citation"),
        ({"expected_mode": "local", "labels": {"mode": "global"}}, "failed", "unknown"),
        ({"expected_labels": {"mode": ["a", "b"]}, "labels": {"mode": "B"}}, "passed", None),
    ],
)
def test_each_case_gets_the_first_cause_that_its_evidence_shows(change, outcome, diagnosis):
    result = result_of(CASE | RIGHT | change)
    assert (result["outcome"], result["diagnosis"]) == (outcome, diagnosis)
    assert ("reason" in result) is (outcome != "passed")


def test_a_passage_that_the_budget_cut_is_named_in_the_reason():
    result = result_of(CASE | DECLINED | {"contexts": [OTHER], "retrieved": [OTHER, GOOD]})
    assert result["reason"] == "the relevant passage ranked 2, but was cut from the contexts"


def test_the_wrong_chunk_of_the_right_source_is_a_retrieval_miss():
    chunk = {"id": "a.md#2", "source": "a.md", "text": "The agent starts at boot. " * 5}
    row = {"question": "Which port?", "references": ["8080"], "relevant_sources": ["a.md"]}
    assert (
        result_of(row | {"answer": "At boot.", "contexts": [chunk]})["diagnosis"]
        == "retrieval_miss"
    )


def test_an_incomplete_case_keeps_its_retrieval_scores_only():
    result = result_of(CASE | RIGHT | {"answer": "80", "finish_reason": "length"})
    assert result["scores"] == {"hit@2": 1.0, "exact_match": None}
    assert result["reasons"] == {"exact_match": "the reply is incomplete"}


def test_a_retriever_alone_is_unchecked_and_not_incomplete():
    assert result_of(CASE | {"contexts": [GOOD]})["outcome"] == "unchecked"


def test_a_long_reference_is_no_check():
    reference = "The service listens on port 8080 unless the operator sets another one"
    result = result_of({"question": "q", "references": [reference], "answer": "On 8080."})
    assert result["checks"] == {"expected_status": True}


def test_the_config_can_add_a_check_with_a_threshold():
    row = CASE | RIGHT | {"contexts": [OTHER, GOOD]}
    result = result_of(row, config={"checks": {"mrr": 0.9}})
    assert (result["diagnosis"], result["reason"]) == (
        "retrieval_miss",
        "mrr is 0.50; the check is 0.9",
    )


def test_pass_rate_counts_errors_and_incomplete_cases_and_leaves_out_unchecked_ones():
    rows = [
        CASE | RIGHT | {"id": "passed"},
        CASE | {"id": "error", "error": "boom"},
        CASE | {"id": "incomplete", "answer": ""},
        CASE | RIGHT | {"id": "failed", "answer": "no"},
        {"id": "unchecked", "question": "q", "answer": "a"},
    ]
    report = ragmeter.evaluate(rows, metrics=["pass_rate", "exact_match"]).to_dict()
    assert set(report["outcomes"].values()) == {1}
    rate, match = report["metrics"]["pass_rate"], report["metrics"]["exact_match"]
    assert (rate["mean"], rate["scored"], rate["not_applicable"]) == (0.25, 4, 1)
    assert (match["mean"], match["scored"], match["not_applicable"], match["errors"]) == (
        0.5,
        2,
        2,
        1,
    )


def test_label_accuracy_comes_with_a_confusion_table():
    pairs = [("sql", "sql"), ("sql", "docs"), ("docs", "docs")]
    rows = [
        {"question": f"q{at}", "expected_labels": {"route": wanted}, "labels": {"route": given}}
        for at, (wanted, given) in enumerate(pairs)
    ]
    report = ragmeter.evaluate(rows, metrics=["route_accuracy"]).to_dict()
    assert report["metrics"]["route_accuracy"]["mean"] == pytest.approx(2 / 3)
    assert report["sections"]["route_confusion"]["rows"] == [
        {"expected": "docs", "got docs": 1, "got sql": 0},
        {"expected": "sql", "got docs": 1, "got sql": 1},
    ]


def test_the_default_metrics_follow_the_fields_of_the_rows():
    report = ragmeter.evaluate(
        [{"question": "q", "relevant_sources": ["a.md"], "retrieved": [GOOD]}]
    )
    names = {"source_hit@1", "source_hit@5", "source_recall@5", "source_mrr", "source_ndcg@5"}
    assert set(report.summary.metrics) == names
