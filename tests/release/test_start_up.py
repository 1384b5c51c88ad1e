"""Only what a call needs is imported."""

import subprocess
import sys
from pathlib import Path


def imported_by(code, cwd):
    listing = "import sys; print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", f"{code}\n{listing}"],
        cwd=cwd,
        capture_output=True,
        text=True,
        check=True,
    )
    return set(done.stderr.split())


def test_importing_the_package_loads_none_of_it(tmp_path):
    loaded = imported_by("import ragmeter", tmp_path)
    assert {name for name in loaded if name.startswith(("ragmeter", "numpy", "msgspec"))} == {
        "ragmeter"
    }


def test_text_metrics_load_no_network_model_or_pipeline_code(tmp_path):
    code = """import ragmeter
rows = [{"question": "q", "references": ["a"], "answer": "a"}]
ragmeter.evaluate(rows, metrics=["exact_match"], out="run")"""
    heavy = {"aiohttp", "asyncio", "onnxruntime", "pandas", "duckdb", "bm25s", "ragmeter.pipeline"}
    assert imported_by(code, tmp_path) & heavy == set()


def test_the_help_loads_no_command(tmp_path):
    code = """import contextlib, ragmeter.cli.main
with contextlib.suppress(SystemExit):
    ragmeter.cli.main.main(["--help"])"""
    loaded = imported_by(code, tmp_path)
    assert loaded & {"msgspec", "numpy", "ragmeter.cli.flags", "ragmeter.cli.output"} == set()


def test_a_command_loads_none_of_the_features_of_its_neighbours(tmp_path):
    (tmp_path / "rows.csv").write_text("question,reference,answer\nq,a,a\n")
    code = """from ragmeter.cli.main import main
assert main(["score", "rows.csv", "--metrics", "exact_match", "--out", "run"]) == 0
assert main(["report", "run"]) == main(["compare", "run", "run"]) == 0"""
    features = {f"ragmeter.{name}" for name in ("ci", "levels", "viewer", "project")}
    assert imported_by(code, tmp_path) & {"aiohttp", "asyncio", *features} == set()


def test_showing_a_saved_run_loads_no_metric(tmp_path):
    run = Path(__file__).parents[1] / "samples/run-1/finished"
    code = f"from ragmeter.cli.main import main; assert main(['report', {str(run)!r}]) == 0"
    assert imported_by(code, tmp_path) & {"numpy", "ragmeter.metrics"} == set()
