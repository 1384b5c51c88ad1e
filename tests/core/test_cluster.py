"""Scoring on a real Dask scheduler, with workers in processes and folders of their own."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest
from support.command import ragmeter, ragmeter_process, write_jsonl
from support.fake_server import refused_url

METRIC = """import os, pathlib, signal
import ragmeter
from parts import HALF

@ragmeter.metric("length", range=None)
def length(case, response):
    log = pathlib.Path({log!r})
    if os.environ.get("IS_A_WORKER"):
        if case.id == "150" and not (log / "killed").exists():
            (log / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        with (log / "scored").open("a") as file:
            file.write(case.id + "\\n")
    return {{"letters": len(response.answer), "half": len(response.answer) * HALF}}
"""


@contextmanager
def cluster(folder, workers):
    def start(*words, **environment):
        home = folder / f"node-{len(list(folder.glob('node-*')))}"
        home.mkdir()
        command = [
            "env",
            *(f"{k}={v}" for k, v in environment.items()),
            sys.executable,
            "-m",
            *words,
        ]
        process = stack.enter_context(
            subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL)
        )
        stack.callback(process.kill)

    with ExitStack() as stack:
        file = folder / "scheduler.json"
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        start("distributed.cli.dask_scheduler", *local, "--port", "0", "--scheduler-file", file)
        for _ in range(workers):
            flags = ["--scheduler-file", file, "--nthreads", "1", "--no-nanny"]
            start("distributed.cli.dask_worker", *local, *flags, IS_A_WORKER=1)
        for _ in range(1200):
            if file.exists() and file.read_text().endswith("}"):
                break
            time.sleep(0.05)
        yield json.loads(file.read_text())["address"]


def without_run(done):
    assert done.code == 0, done.err
    return {**done.json, "run": None}


def test_a_cluster_that_loses_a_worker_gives_one_machines_results(tmp_path):
    home = tmp_path / "project"
    home.mkdir()
    rows = [
        {"id": str(n), "question": "q", "references": ["x x"], "answer": "x " * (n % 5 + 1)}
        | {"relevant": ["a"], "contexts": ["no id"]}
        for n in range(300)
    ]
    write_jsonl(home / "rows.jsonl", rows)
    (home / "own.py").write_text(METRIC.format(log=str(tmp_path)))
    (home / "parts.py").write_text("HALF = 0.5\n")
    (home / "ragmeter.toml").write_text(
        'custom_metrics = ["own"]\nmetrics = ["length", "token_f1", "mrr"]'
    )
    score = ("score", "rows.jsonl", "--json")
    with cluster(tmp_path, workers=2) as address:
        spread = ragmeter_process(*score, "--scheduler", address, cwd=home)
    assert without_run(spread) == without_run(ragmeter_process(*score, cwd=home))
    scored = (tmp_path / "scored").read_text().split()
    assert (tmp_path / "killed").exists()
    assert len(set(scored)) == 300
    assert len(scored) <= 300 + 3 * 32  # its batch, and results that it had not yet handed over


@pytest.mark.models
def test_a_local_cluster_runs_a_model_from_a_folder(tmp_path):
    from ragmeter.local.files import find_files

    for name, path in find_files("Xenova/all-MiniLM-L6-v2").paths.items():
        (tmp_path / "model" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, tmp_path / "model" / name)
    rows = [{"question": f"Which port is number {n}?", "answer": f"Port {n}."} for n in range(70)]
    write_jsonl(tmp_path / "rows.jsonl", rows)
    (tmp_path / "ragmeter.toml").write_text(
        'metrics = ["answer_relevance"]\n[models]\nembedding = "model"'
    )
    score = ("score", "rows.jsonl", "--json")
    spread = ragmeter_process(*score, "--scheduler", "local", cwd=tmp_path)
    assert without_run(spread) == without_run(ragmeter_process(*score, cwd=tmp_path))


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_a_scheduler_that_does_not_answer_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr("ragmeter.engine.cluster.CONNECT_S", 0.3)
    write_jsonl(tmp_path / "rows.jsonl", [{"question": "q", "answer": "a"}])
    flags = [
        "--metrics",
        "refusal_rate",
        "--out",
        "run",
        "--scheduler",
        refused_url().replace("http", "tcp"),
    ]
    done = ragmeter("score", "rows.jsonl", *flags, cwd=tmp_path)
    assert (done.code, "no Dask scheduler answers" in done.err) == (2, True)
    assert not (tmp_path / "run").exists()
