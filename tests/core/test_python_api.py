import asyncio
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
from support.command import ragmeter as command
from support.command import write_jsonl

import ragmeter

ROWS = [
    {"id": "port", "question": "Which port?", "references": ["8080"], "answer": "8080"},
    {"id": "host", "question": "Which host?", "references": ["alpha"], "answer": "the beta host"},
    {"id": "user", "question": "Which user?", "answer": "admin"},
]
CASES = [{"question": "8080", "references": ["8080"]}, {"question": "no", "references": ["yes"]}]
EXACT = ["exact_match"]


def counts(report, name):
    metric = report.summary.metrics[name]
    return metric.mean, metric.scored, metric.not_applicable, metric.errors


@pytest.mark.parametrize("wrap", [list, iter, pd.DataFrame])
def test_a_case_without_a_reference_does_not_lower_the_mean(wrap):
    assert counts(ragmeter.evaluate(wrap(ROWS), metrics=EXACT), "exact_match") == (0.5, 2, 1, 0)


def test_nothing_is_written_without_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert ragmeter.evaluate(CASES, target=str, metrics=EXACT).path is None
    assert list(tmp_path.iterdir()) == []


def test_a_loaded_run_equals_the_one_that_was_saved(tmp_path):
    report = ragmeter.evaluate(CASES, target=str, metrics=EXACT, out=tmp_path / "run", name="first")
    assert ragmeter.load(tmp_path / "run").to_dict() == report.to_dict()
    assert repr(report).startswith("first: 2 cases\n1 of 2 cases passed.")


async def echo(question):
    await asyncio.sleep(0)
    return ragmeter.Response(answer=question, contexts=["a plain string"])


@pytest.mark.parametrize("target", [str, echo, lambda question: {"answer": question}])
def test_evaluate_works_inside_a_running_loop(target):
    async def notebook_cell():
        return ragmeter.evaluate(CASES, target=target, metrics=EXACT)

    assert counts(asyncio.run(notebook_cell()), "exact_match") == (0.5, 2, 0, 0)


def test_aevaluate_runs_an_async_target_on_the_callers_loop():
    async def main():
        mine = asyncio.get_running_loop()

        async def target(question):
            return question if asyncio.get_running_loop() is mine else "another loop"

        scored = await ragmeter.aevaluate(ROWS, metrics=EXACT)
        return scored, await ragmeter.aevaluate(CASES, target=target, metrics=EXACT)

    assert [counts(report, "exact_match")[0] for report in asyncio.run(main())] == [0.5, 0.5]


def test_a_target_gets_the_named_metadata_and_the_history_but_no_label():
    seen = []
    history = [{"role": "user", "content": "Hello"}]
    case = {"question": "q", "references": ["r"], "tenant": "acme", "hint": "r", "history": history}

    def target(question, **named):
        seen.append((question, named))
        return "r"

    ragmeter.evaluate([case], target, metrics=EXACT, metadata=["tenant"])
    assert seen == [("q", {"tenant": "acme", "history": history})]
    with pytest.raises(ragmeter.InputError, match="labels never reach a target"):
        ragmeter.evaluate([case], target, metrics=EXACT, metadata=["references"])


@pytest.mark.parametrize("failure", [RuntimeError("boom"), SystemExit(1), StopIteration()])
def test_a_failing_case_is_an_error_and_the_run_goes_on(failure):
    def target(question):
        if question == "no":
            raise failure
        return question

    report = ragmeter.evaluate(CASES, target, metrics=EXACT)
    assert (counts(report, "exact_match"), report.exit_code) == ((1.0, 1, 0, 1), 3)
    assert type(failure).__name__ in report.to_dict()["results"][1]["reason"]


def test_a_target_that_hangs_times_out_and_frees_its_slot():
    release = threading.Event()

    def target(question):
        return question if question == "no" or release.wait() else None

    try:
        results = ragmeter.evaluate(CASES, target, metrics=EXACT, timeout_s=0.3).to_dict()[
            "results"
        ]
    finally:
        release.set()
    assert [result["outcome"] for result in results] == ["error", "failed"]
    assert results[0]["reason"] == "timed out after 0.3 s (timeout_s)"


def test_latency_excludes_waiting_for_a_slot():
    spent = {}

    def target(question):
        started = time.perf_counter()
        time.sleep(0.02)
        spent[question] = (time.perf_counter() - started) * 1000
        return question

    cases = [{"question": str(number)} for number in range(20)]
    report = ragmeter.evaluate(cases, target, metrics=EXACT, concurrency=1)
    # With the wait included, the calls' latencies would add up to ten times the whole run.
    assert sum(spent.values()) <= report.summary.latency_ms.mean * 20 <= report.summary.wall_ms


def test_a_custom_metric_is_used_by_name_or_as_a_function():
    @ragmeter.metric("brevity")
    def brevity(case, response):
        return len(response.answer) < 6

    assert brevity(ragmeter.Case("q"), ragmeter.Response(answer="short")) is True
    for named in ("brevity", brevity):
        assert counts(ragmeter.evaluate(ROWS, metrics=[named]), "brevity") == (2 / 3, 3, 0, 0)


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (7, "it gave 7, outside its range of 0 to 1"),
        (float("nan"), "it gave nan, not a finite number"),
        ("good", "it gave str, not a number"),
        (ragmeter.Score(-1.0), "it gave -1, outside its range of 0 to 1"),
        (KeyError("x"), "KeyError: 'x'"),
    ],
)
def test_a_bad_score_is_an_error_for_that_case_alone(value, reason):
    def flaky(case, response):
        if case.id != "host":
            return np.float32(1)
        if isinstance(value, Exception):
            raise value
        return value

    report = ragmeter.evaluate(ROWS, metrics=[flaky])
    assert (counts(report, "flaky"), report.exit_code) == ((1.0, 2, 0, 1), 3)
    assert report.to_dict()["results"][1]["reasons"] == {"flaky": reason}


def test_a_metric_may_return_several_named_scores():
    @ragmeter.metric("sizes", range=None, direction=None)
    def sizes(case, response):
        if case.id == "port":
            raise ValueError("no size")
        words = ragmeter.Score(len(response.answer.split()), details={"array": np.arange(2)})
        return {"words": words, "letters": len(response.answer)}

    report = ragmeter.evaluate(ROWS, metrics=[sizes])
    assert list(report.summary.metrics) == ["words", "letters"]
    assert (counts(report, "words"), counts(report, "letters")) == ((2, 2, 0, 1), (9, 2, 0, 1))
    assert report.to_dict()["results"][1]["details"] == {"words": {"array": [0, 1]}}


def test_a_batch_metric_sees_only_the_cases_that_meet_its_needs():
    batches = []

    @ragmeter.metric("together", batch=True, needs=["case.references"], version=3)
    async def together(cases, responses):
        batches.append([case.id for case in cases])
        return np.ones(len(responses))

    report = ragmeter.evaluate(ROWS, metrics=[together])
    assert batches == [["port", "host"]]
    assert (counts(report, "together"), report.summary.metrics["together"].version) == (
        (1, 2, 1, 0),
        3,
    )


def test_a_custom_metric_cannot_take_a_built_in_name():
    def mrr(case, response):
        return 1

    with pytest.raises(ragmeter.InputError, match='"mrr" is built in'):
        ragmeter.evaluate(ROWS, metrics=[mrr])


def test_an_unknown_metric_gets_a_suggestion_and_a_ragas_name_is_accepted():
    with pytest.raises(ragmeter.InputError, match='Did you mean "exact_match"'):
        ragmeter.evaluate(ROWS, metrics=["exact_mach"])
    assert list(ragmeter.evaluate(ROWS, metrics=["string_present"]).summary.metrics) == [
        "answer_match"
    ]


PLUGIN = '''import ragmeter

@ragmeter.metric("{name}")
def one(case, response):
    """Always one."""
    return 1
'''


def test_custom_metrics_load_from_the_config(tmp_path):
    write_jsonl(tmp_path / "rows.jsonl", ROWS)
    (tmp_path / "own.py").write_text(PLUGIN.format(name="from_config"))
    (tmp_path / "ragmeter.toml").write_text(
        'custom_metrics = ["own.py"]\nmetrics = ["from_config"]'
    )
    done = command("score", "rows.jsonl", "--json", "--out", "run", cwd=tmp_path)
    assert done.json["metrics"]["from_config"]["mean"] == 1
    assert (tmp_path / "run/source/own.py").read_text() == (tmp_path / "own.py").read_text()
    assert "Always one." in command("metrics", "from_config", cwd=tmp_path).out


def test_custom_metrics_load_from_entry_points(tmp_path, monkeypatch):
    (tmp_path / "offered.py").write_text(PLUGIN.format(name="from_package"))
    info = tmp_path / "offered-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: offered\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[ragmeter.metrics]\nfrom_package = offered:one\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    assert counts(ragmeter.evaluate(ROWS, metrics=["from_package"]), "from_package") == (1, 3, 0, 0)
