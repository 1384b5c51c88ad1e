import pytest
from support.command import ragmeter, ragmeter_process

import ragmeter as library


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    done = ragmeter("demo", cwd=folder)
    assert done.code == 0, done.err
    return folder / "ragmeter-demo", done.out


@pytest.mark.models
def test_the_demo_is_short_and_opens_with_a_false_claim_and_a_blamed_stage(demo):
    folder, text = demo
    lines = text.splitlines()
    assert len(lines) <= 90
    first_screen = " ".join(" ".join(lines[:24]).split())
    assert "Answer: Yes, you can!" in first_screen
    assert "2 business days" in first_screen.partition("Caught:")[2]
    assert "5 to 10 business days" in first_screen.partition("Evidence:")[2]
    assert "Stage to look at: retrieval." in first_screen
    for page in ("report.html", "comparison.html"):
        assert page in lines[-2]
        assert (folder / page).read_text(encoding="utf-8").lower().startswith("<!doctype html>")


@pytest.mark.models
def test_its_suite_covers_every_kind_of_case_and_twin(demo):
    baseline, twins = (library.load(demo[0] / "runs" / name) for name in ("baseline", "twins"))
    kinds = {"fact", "multi_hop", "overview", "ambiguous_name", "unanswerable", "tables"}
    assert kinds <= {case.category for case in baseline.rows.cases()}
    scored = {name: each.scored for name, each in baseline.summary.metrics.items()}
    assert (scored["sql_match"], scored["source_coverage"], scored["route_accuracy"]) == (8, 3, 21)
    assert "route_confusion" in baseline.summary.sections
    assert len({case.twin_kind for case in twins.rows.cases() if case.twin_of}) == 7


@pytest.mark.models
def test_its_project_runs_the_ablations_at_standard_and_deep_reuses_them(demo):
    chosen = ["--category", "multi_hop", "--metrics", "source_hit@3", "--json"]
    standard, deep = (
        ragmeter("run", "--level", level, *chosen, cwd=demo[0]).json
        for level in ("standard", "deep")
    )
    assert (standard["calls"]["sent"], deep["calls"]["sent"]) == (24, 0)
    for name in ("ablation_reranker", "ablation_budget", "ablation_compression", "scale_stress"):
        assert standard["sections"][name]["rows"]
        assert deep["sections"][name] == standard["sections"][name]
    results = {row["check"]: row["result"] for row in deep["sections"]["checklist"]["rows"]}
    assert "not run" not in (results["compression_loss"], results["scale_drop"])


def test_without_duckdb_or_models_those_parts_read_not_run(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['duckdb'] = None\n")
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    bare = {"PYTHONPATH": str(tmp_path), **offline}
    done = ragmeter_process("demo", "--json", cwd=tmp_path, env=bare)
    assert done.code == 0, done.err
    report = done.json
    assert set(report["not_run"]) == {"faithfulness", "sql_match"}
    assert (report["cases"], report["comparison"]["blame"]["stage"]) == (66, "retrieval")
    quick = ragmeter_process("run", "--level", "quick", cwd=tmp_path / "ragmeter-demo", env=bare)
    assert quick.code == 0, quick.err
