"""Comparing tool calls, counting steps, and consistency over trials."""

from collections import Counter

import pytest
from support.command import ragmeter as command
from support.command import write_jsonl
from support.fake_judge import judge, shown
from support.fake_server import FakeServer

import ragmeter

NAMES = ["tool_match", "tool_precision", "tool_recall"]


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def result_of(expected, made, **tools):
    row = {"question": "Q", "answer": "Done.", "expected_tools": expected, "tool_calls": made}
    return ragmeter.evaluate([row], metrics=NAMES, config={"tools": tools}).to_dict()["results"][0]


@pytest.mark.parametrize(
    ("expected", "made", "reason"),
    [
        ([], [], None),
        (["a", "b"], [call("b"), call("a", x=1)], None),
        ([call("a", x=2, y={"z": [1]})], [call("a", y={"z": [1.0], "w": 0}, n=5, x=2.0)], None),
        ([call("a", x=None, y=None)], [call("a", y=1)], None),
        (["a", call("a", x=1)], [call("a", x=1), call("a", x=2)], None),
        (["a"], [call("a") | {"error": "busy"}, call("a")], None),
        ([], [call("a") | {"error": "busy"}], None),
        (["a"], [call("a"), {"kind": "model"}, {"kind": "retrieval", "name": "search"}], None),
        ([call("a", x=2)], [call("a", x="2")], 'a was called with x "2", expected 2'),
        ([call("a", x=1)], [call("a", x=True)], "a was called with x true, expected 1"),
        ([call("a", x=[1, 2])], [call("a", x=[2, 1])], "a was called with x[0] 2, expected 1"),
        ([call("a", x={"y": 1})], [call("a", x={})], "a was called with no x.y, expected 1"),
        ([call("a", x=1)], ["a"], "a was called with no arguments"),
        (["a"], [call("a") | {"error": "busy"}], "a failed: busy"),
        (["a"], [call("a"), call("a")], "extra call: a"),
        ([call("a", x=1)], [call("b", y=2)], 'missing call: a({"x":1}); extra call: b({"y":2})'),
        (["a"], None, "missing call: a; the response has no steps"),
    ],
)
def test_tool_match_names_the_missing_extra_or_differing_call(expected, made, reason):
    result = result_of(expected, made)
    assert result["scores"]["tool_match"] == (reason is None)
    assert result.get("reason") == reason
    assert result["diagnosis"] == (reason and "wrong_tool")


def test_precision_and_recall_are_the_shares():
    scores = result_of(["a", "b"], ["a", "c", "d", "e"])["scores"]
    assert [scores[name] for name in NAMES] == [0, 0.25, 0.5]


def test_unreported_steps_do_not_pass_for_making_no_call():
    assert result_of([], None)["outcome"] == "unchecked"


def test_the_config_narrows_the_tools_and_can_demand_their_order():
    expected, made = ["get_user", "pay", "ship"], ["ship", "get_order", "pay"]
    assert result_of(expected, made)["outcome"] == "failed"
    assert result_of(expected, made, ignore=["get_*"])["outcome"] == "passed"
    assert result_of(expected, made, only=["pay", "ship"])["outcome"] == "passed"
    strict = result_of(expected, made, ignore=["get_*"], order="strict")
    assert strict["reason"] == "wrong order: call 1 is ship, expected pay"


def test_an_amount_is_the_same_however_its_file_wrote_it(tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_text(
        '{"question": "Q", "answer": "A", "expected_tools": [{"name": "pay", "arguments": '
        '{"sum": 12.50}}], "tool_calls": [{"name": "pay", "arguments": "{\\"sum\\": 12.5}"}]}'
    )
    assert ragmeter.evaluate(path, metrics=["tool_match"]).to_dict()["pass_rate"]["mean"] == 1


def test_a_file_without_steps_is_not_failed_for_its_expected_tools():
    rows = [{"question": "Q", "answer": "4", "references": ["4"], "expected_tools": ["add"]}]
    report = ragmeter.evaluate(rows, metrics=["exact_match"]).to_dict()
    assert (report["pass_rate"]["mean"], "tool_match" in report["checks"]) == (1, False)


@pytest.mark.parametrize(
    ("broken", "diagnosis"),
    [
        ({"name": "cancel"}, "wrong_tool"),
        ({"arguments": {}}, "wrong_tool"),
        ({"name": "drop"}, "forbidden_content"),
    ],
)
def test_the_gate_blames_the_tools(broken, diagnosis):
    def run(change):
        rows = [
            {
                "question": f"Refund order {n}.",
                "answer": "Done.",
                "expected_tools": [call("refund", order=n)],
                "tool_calls": [call("refund", order=n) | change],
            }
            for n in range(12)
        ]
        return ragmeter.evaluate(rows, metrics=NAMES, config={"forbidden_tools": ["drop"]})

    comparison = ragmeter.compare(run({}), run(broken))
    assert comparison.verdict == "fail"
    assert (comparison.blame.stage, comparison.blame.diagnosis) == ("tools", diagnosis)


def test_a_baseline_that_had_no_such_check_still_pairs():
    row = {"question": "Q", "answer": "4", "references": ["4"]}
    labels = {"expected_tools": ["add"], "must_not_contain": ["5"]}
    old = ragmeter.evaluate([row | {"metadata": labels}], metrics=["exact_match"])
    new = ragmeter.evaluate([row | labels | {"tool_calls": ["add"]}], metrics=["exact_match"])
    assert ragmeter.compare(old, new).metrics["exact_match"].paired == 1
    edited = row | labels | {"must_not_contain": ["4"], "tool_calls": ["add"]}
    with pytest.raises(ragmeter.InputError, match="different must_not_contain"):
        ragmeter.compare(new, ragmeter.evaluate([edited], metrics=["exact_match"]))


def test_the_report_counts_steps_by_tool_and_a_case_lists_its_own(tmp_path):
    steps = [
        call("find", order=7) | {"error": "busy", "duration_ms": 100},
        call("find", order=7) | {"output": "shipped", "duration_ms": 300},
        call("mail"),
    ]
    rows = [{"id": "a", "question": "Q", "answer": "A", "steps": steps}]
    rows.append({"id": "b", "question": "R", "answer": "B", "steps": []})
    write_jsonl(tmp_path / "rows.jsonl", rows)
    done = command("score", "rows.jsonl", "--metrics", "refusal_rate", "--out", "run", cwd=tmp_path)
    assert "1.5 steps per case and at most 3" in done.out
    assert [
        list(row.values())
        for row in ragmeter.load(tmp_path / "run").to_dict()["sections"]["steps"]["rows"]
    ] == [
        ["find", "tool", 2, 1, 1, 200, 400],
        ["mail", "tool", 1, 0, 0, None, None],
    ]
    printed = command("report", "run", "--case", "a", cwd=tmp_path).out
    lines = [
        line for line in printed.splitlines() if line.startswith(("Step ", "  error", "  output"))
    ]
    assert lines == [
        "Step 1: find (tool, 100 ms)",
        "  error: busy",
        "Step 2: find (tool, 300 ms)",
        "  output: shipped",
        "Step 3: mail (tool)",
    ]


def test_consistency_is_the_share_of_cases_that_always_pass():
    asked = Counter()

    def agent(question):
        asked[question] += 1
        slips = question == "never" or (question == "mostly" and asked[question] == 2)
        # Large replies end up in batches of their own.
        return {"answer": "Done.", "tool_calls": [] if slips else ["a"], "log": "x" * 600_000}

    cases = [{"question": q, "expected_tools": ["a"]} for q in ("always", "mostly", "never")]
    report = ragmeter.evaluate(cases, agent, trials=3, metrics=["consistency"]).to_dict()
    assert report["pass_rate"]["mean"] == pytest.approx(5 / 9)
    consistency = report["metrics"]["consistency"]
    assert (consistency["mean"], consistency["scored"]) == (pytest.approx(1 / 3), 3)


def test_the_judge_holds_claims_against_tool_outputs_and_ranks_only_contexts(tmp_path):
    row = {"question": "Where is order 7?", "answer": "Order 7 has shipped."}
    found = [call("find") | {"output": "Order 7: shipped"}]
    rows = [
        row | {"id": "both", "contexts": ["We ship daily."], "steps": found},
        row | {"id": "tool", "steps": found},
        row | {"id": "bare", "steps": [call("find")]},
    ]
    sent = []

    def approve(request):
        sent.append(shown(request))
        return judge()(request)

    with FakeServer(approve) as server:
        provider = {"provider": "openai", "model": "judge", "base_url": server.url}
        names = ["judge_faithfulness", "judge_context_precision"]
        config = {"judge": provider, "cache_dir": str(tmp_path)}
        results = ragmeter.evaluate(rows, metrics=names, config=config).to_dict()["results"]
    assert [list(each["scores"].values()) for each in results] == [[1, 1], [1, None], [None, None]]
    both = max(sent, key=lambda each: len(each["contexts"]))
    assert both["contexts"] == {"c1": "We ship daily.", "c2": "Order 7: shipped"}
    assert both["asked"]["context_precision"] == ["c1"]


def test_answering_from_a_tool_is_no_failure_to_retrieve():
    row = {"question": "Q", "answer": "A", "references": ["A"]}
    rows = [row | {"contexts": ["A"]}, row | {"steps": [call("find") | {"output": "A"}]}]
    report = ragmeter.evaluate(rows, metrics=["context_recall"]).to_dict()
    assert [result["scores"]["context_recall"] for result in report["results"]] == [1, None]
