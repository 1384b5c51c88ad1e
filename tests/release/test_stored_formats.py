"""What users stored with a release opens in every later one. These samples never change.

The samples of caches, reviews, indexes and sweeps are opened by the tests of those features.
"""

import shutil
from pathlib import Path

from support.command import ragmeter as command

import ragmeter

SAMPLES = Path(__file__).parents[1] / "samples"


def test_a_finished_run_of_format_1_opens_whole():
    report = ragmeter.load(SAMPLES / "run-1/finished").to_dict()
    assert report["outcomes"] == {
        "passed": 2,
        "failed": 1,
        "incomplete": 0,
        "error": 1,
        "unchecked": 0,
    }
    assert (report["metrics"]["mrr"]["mean"], report["metrics"]["mrr"]["errors"]) == (0.5, 1)
    assert [result["diagnosis"] for result in report["results"]] == [
        None,
        None,
        "retrieval_miss",
        "error",
    ]
    assert (report["usage"]["input_tokens"], report["gate"]["exit_code"]) == (90, 0)


def test_a_run_of_format_1_replays_and_compares():
    replayed = command("replay", SAMPLES / "run-1/finished", "--json").json
    assert [result["scores"]["mrr"] for result in replayed["results"]] == [1, 0.5, 0, None]
    assert ragmeter.compare(*[SAMPLES / "run-1/finished"] * 2).metrics["mrr"].difference == 0


def test_an_unfinished_run_of_format_1_resumes(tmp_path):
    project = shutil.copytree(SAMPLES / "run-1", tmp_path / "project")
    report = command("run", "--out", "unfinished", "--resume", "--json", cwd=project).json
    assert (report["outcomes"]["passed"], report["calls"]["sent"]) == (2, 4)
    assert (
        (project / "unfinished/ledger.jsonl")
        .read_bytes()
        .startswith((SAMPLES / "run-1/unfinished/ledger.jsonl").read_bytes())
    )
