import pytest
from support.fake_judge import judge

pytestmark = pytest.mark.models

TOWER = ["The Eiffel Tower is in Paris. It was finished in 1889."]
ROWS = [
    {"question": "Where is it?", "contexts": TOWER, "references": ["Paris"], "answer": answer}
    for answer in ("The Eiffel Tower is in Paris.", "It is a bridge in Lima.", "I don't know.")
]


def column(report, name):
    return [result["scores"][name] for result in report["results"]]


def test_where_the_local_model_is_sure_the_judge_is_not_asked(server, judged):
    report = judged(ROWS, ["cascade_grounded", "cascade_correctness"], unsure=[0.45, 0.55])
    assert column(report, "cascade_grounded") == [1, 0, None]
    assert column(report, "cascade_correctness") == [1, 0, 0]
    assert (server.requests, report["judge"]["calls_saved"]) == ([], 2)


def test_the_judge_decides_the_unsure_cases_alone(server, judged):
    server.handler = judge(faithfulness={"a1": False})
    report = judged(ROWS, ["cascade_grounded"], unsure=[0.5, 1])
    assert column(report, "cascade_grounded") == [0, 0, None]
    deciders = [row["details"]["cascade_grounded"]["decided_by"] for row in report["results"][:2]]
    assert deciders == ["judge", "local"]
    assert (len(server.requests), report["judge"]["calls_saved"]) == (1, 1)


def test_a_cascade_shares_the_call_of_other_judge_metrics(server, judged):
    report = judged(ROWS, ["cascade_grounded", "judge_faithfulness"], unsure=[0.5, 1])
    assert column(report, "cascade_grounded") == [1, 0, None]
    assert column(report, "judge_faithfulness") == [1, 1, None]
    assert (len(server.requests), report["judge"]["calls_saved"]) == (2, 0)
