from collections import Counter

import pytest
from support.command import ragmeter, write_jsonl
from support.fake_judge import judge
from support.fake_server import FakeServer

METRICS = 'metrics = ["source_hit@1", "answer_match"]'
CASES = [
    {
        "id": f"{category}-{n}",
        "question": f"Which number has {category} item {n}?",
        "category": category,
        "references": [str(n)],
        "relevant_sources": ["items"],
    }
    for category, count in (("common", 20), ("usual", 6), ("rare", 1))
    for n in range(count)
]


def answer(request):
    """Right only if the question ends as it was written."""
    question = request.json["question"]
    number = question.split()[-1].rstrip("?") if question.endswith("?") else "none"
    return {"answer": f"It is {number}.", "contexts": [{"source": "items", "text": "A list."}]}


@pytest.fixture
def target(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "cases.jsonl", CASES)
    with FakeServer(answer) as server:

        def configure(top=METRICS, tables="", version="1"):
            (tmp_path / "ragmeter.toml").write_text(
                f'cases = "cases.jsonl"\n{top}\n[target]\nkind = "http"\nurl = "{server.url}"\n'
                f'version = "{version}"\n{tables}'
            )

        server.configure = configure
        configure()
        yield server


@pytest.fixture
def judging():
    with FakeServer(judge()) as server:
        server.table = f'[judge]\nprovider = "openai"\nmodel = "m"\nbase_url = "{server.url}/v1"\n'
        yield server


def run(level, *flags, command="run"):
    done = ragmeter(command, "--level", level, "--json", *flags)
    assert done.code == 0, done.err
    return done.json


def checklist(report):
    return {row["check"]: row["result"] for row in report["sections"]["checklist"]["rows"]}


def ids(report):
    return [result["id"] for result in report["results"]]


def test_quick_draws_from_every_category_by_seed(target):
    target.configure(tables="[robustness]\n[levels]\nquick_cases = 5")
    first = ids(run("quick"))
    assert Counter(name.split("-")[0] for name in first) == {"common": 2, "usual": 2, "rare": 1}
    assert len(target.requests) == run("quick", command="plan")["calls"] == 5
    assert ids(run("quick")) == first
    target.configure(f"seed = 9\n{METRICS}", "[levels]\nquick_cases = 5")
    assert ids(run("quick")) != first


def test_quick_has_every_category_and_critical_case_however_small_it_is(target, tmp_path):
    critical = [{"id": f"must-{n}", "question": f"{n}?", "critical": True} for n in range(2)]
    write_jsonl(tmp_path / "cases.jsonl", [*CASES, *critical])
    target.configure(tables="[levels]\nquick_cases = 1")
    assert [name.split("-")[0] for name in ids(run("quick"))] == [
        "common",
        "usual",
        "rare",
        "must",
        "must",
    ]


def test_what_quick_skips_reads_not_run(target):
    text = ragmeter("run", "--level", "quick").out
    for section in ("Robustness", "Abstention", "Ablations", "Scale stress", "Judge sample"):
        assert f"{section}: not run" in text
    assert "Checklist" not in text


def test_quick_can_leave_metrics_to_standard(target):
    target.configure(tables='[levels]\nquick_skips = ["source_hit@1"]')
    quick = run("quick")
    assert list(quick["metrics"]) == ["answer_match"]
    assert quick["not_run"] == {"source_hit@1": "it is part of --level standard"}
    assert "source_hit@1" in run("standard", command="plan")["metrics"]


def test_standard_adds_twins_and_ends_with_a_checklist(target):
    report = run("standard")
    assert (report["cases"], report["pass_rate"]["mean"]) == (27, 1)
    assert list(report["sections"])[-1] == "checklist"
    assert report["sections"]["ablations"]["not_run"] == "the target is not the built-in pipeline"
    results = checklist(report)
    assert (results["source_hit@1"], results["worst_drop"]) == ("pass", "fail")
    for skipped in ("sql_match", "missed_refusal", "scale_drop", "judge_*"):
        assert results[skipped] == "not run"


def test_the_config_sets_and_adds_thresholds(target):
    top = 'metrics = ["source_hit@1", "token_f1"]'
    target.configure(top, "[levels]\nthresholds = { worst_drop = 1, token_f1 = 0.9, mrr = 0.1 }")
    results = checklist(run("standard"))
    assert [results[name] for name in ("worst_drop", "token_f1", "mrr")] == [
        "pass",
        "fail",
        "not run",
    ]
    target.configure(tables="[levels]\nthresholds = { wrost_drop = 1 }")
    done = ragmeter("plan", "--level", "standard")
    assert (done.code, 'levels.thresholds: "wrost_drop"' in done.err) == (2, True)


def test_deep_after_standard_makes_no_target_call_and_judges_a_sample(target, judging):
    standard = run("standard", "--out", "elsewhere/standard")
    calls = len(target.requests)
    target.configure(tables=f"{judging.table}[levels]\njudge_sample = 4")

    deep = run("deep", "--out", "elsewhere/deep")

    assert (len(target.requests), len(judging.requests)) == (calls, 4)
    assert (deep["calls"]["sent"], deep["calls"]["reused"]) == (0, calls)
    judged = deep["metrics"]["judge_correctness"]
    assert (judged["mean"], judged["scored"], judged["skipped"]) == (1, 4, 23)
    assert deep["metrics"]["answer_match"] == standard["metrics"]["answer_match"]
    assert deep["sections"]["robustness"] == standard["sections"]["robustness"]
    assert checklist(deep)["judge_correctness"] == "pass"


def test_judged_metrics_wait_for_deep(target, judging):
    target.configure('metrics = ["answer_match", "judge_relevance"]', judging.table)
    standard = run("standard")
    assert standard["not_run"] == {"judge_relevance": "it is part of --level deep"}
    assert judging.requests == []
    assert run("deep", command="plan")["calls"] == 0
    deep = run("deep")
    assert (list(deep["metrics"]), deep["not_run"]) == (["answer_match", "judge_relevance"], {})


def test_a_gate_on_a_postponed_metric_does_not_pass(target, judging):
    tables = f"{judging.table}[gate]\nmin = {{ judge_relevance = 0.5 }}"
    target.configure('metrics = ["answer_match", "judge_relevance"]', tables)
    assert ragmeter("run", "--level", "quick").code != 0


@pytest.mark.parametrize("change", ["target", "cases", "level"])
def test_deep_asks_again_when_no_standard_run_is_compatible(target, tmp_path, change):
    run("quick" if change == "level" else "standard")
    if change == "target":
        target.configure(version="2")
    if change == "cases":
        write_jsonl(tmp_path / "cases.jsonl", CASES[1:])
    before, planned = len(target.requests), run("deep", command="plan")["calls"]
    deep = run("deep")
    assert len(target.requests) - before == planned > 100
    assert deep["sections"]["judge"]["not_run"] == "the config has no [judge]"


def test_deep_refuses_a_standard_run_that_was_edited(target, tmp_path):
    run("standard", "--out", "runs/standard")
    responses = tmp_path / "runs/standard/responses.jsonl"
    responses.write_text(responses.read_text().replace("none", "3"))
    done = ragmeter("run", "--level", "deep")
    assert (done.code, "was edited" in done.err) == (2, True)


def test_a_level_runs_the_plan_that_plan_showed(target):
    hashes = {level: run(level, command="plan")["plan_sha256"] for level in ("quick", "standard")}
    assert run("quick", "--expect-plan", hashes["quick"])["cases"] == 20
    assert ragmeter("run", "--level", "quick", "--expect-plan", hashes["standard"]).code == 2
