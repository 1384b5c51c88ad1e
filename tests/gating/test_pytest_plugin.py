import os
import subprocess
import sys
from pathlib import Path

TESTS = """
def test_worse(ragmeter_gate):
    ragmeter_gate("worse")

def test_slightly_worse(ragmeter_gate):
    assert ragmeter_gate("slightly", min={"exact_match": 0.5}).verdict == "warn"
"""


def python(*arguments):
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200"}
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )
    return done.stdout + done.stderr


def test_a_failed_gate_fails_its_test_and_a_warning_does_not(scored):
    for folder, pattern in {
        "main": "+" * 20,
        "worse": "m" * 20,
        "slightly": "-" + "+" * 19,
    }.items():
        scored(pattern, folder)
    Path("test_rag.py").write_text(TESTS)
    output = python(
        *["-m", "pytest", "-p", "ragmeter.pytest_plugin", "-W", "error", "--ragmeter-baseline=main"]
    )
    assert "1 failed, 1 passed" in output
    assert "exact_match fell from 1.000 to 0.000" in output
    assert "test_rag.py::test_slightly_worse: exact_match fell from 1.000 to 0.950" in output


def test_the_plugin_loads_nothing_else_at_start():
    script = (
        "import sys, pytest; before = set(sys.modules); import ragmeter.pytest_plugin; "
        "print(*sorted(set(sys.modules) - before))"
    )
    assert python("-c", script).split() == ["ragmeter", "ragmeter.pytest_plugin"]
