"""Only what a call needs is imported."""

import subprocess
import sys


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
