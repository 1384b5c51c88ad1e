"""What holds for every run, wherever its records come from."""

import asyncio
import gc
import inspect
import os
import signal
import sys
import threading
import time
from contextlib import closing

import pytest
from support.command import ragmeter_process, read_jsonl, write_config, write_jsonl
from support.fake_server import FakeServer

import ragmeter
from ragmeter.config.load import config_from_dict
from ragmeter.engine.plan import plan_rows
from ragmeter.engine.run import save_scored
from ragmeter.engine.scoring import Scoring

ROWS = [
    {"id": "port", "question": "8080", "references": ["8080"], "answer": "8080"},
    {"id": "host", "question": "beta", "references": ["alpha"], "answer": "beta"},
]
EXACT = ["exact_match"]


def test_aevaluate_takes_the_arguments_of_evaluate():
    assert inspect.signature(ragmeter.aevaluate) == inspect.signature(ragmeter.evaluate)


@pytest.mark.parametrize(
    "argument",
    [
        {"trials": 3},
        {"concurrency": -5},
        {"timeout_s": "x"},
        {"retries": 0},
        {"metadata": ["tenant"]},
        {"include_held_out": True},
        {"resume": True},
        {"common_cases": True},
    ],
)
def test_an_argument_without_effect_gets_a_warning(argument):
    report = ragmeter.evaluate(ROWS, metrics=EXACT, **argument)
    (warning,) = report.to_dict()["warnings"]
    assert warning.startswith(f"{next(iter(argument))} has no effect without ")
    assert (report.info.config["trials"], report.summary.trials, report.exit_code) == (1, 1, 0)


def test_arguments_that_apply_get_no_warning():
    cases = [{"question": "a", "references": ["a"]}]
    report = ragmeter.evaluate(cases, str, metrics=EXACT, trials=2, include_held_out=True)
    assert (report.summary.warnings, report.summary.trials) == ([], 2)


def test_held_out_rows_are_scored_but_held_out_cases_are_not_asked():
    rows = [ROWS[0], ROWS[1] | {"split": "held_out"}]
    assert ragmeter.evaluate(rows, metrics=EXACT).summary.cases == 2
    assert ragmeter.evaluate(rows, str, metrics=EXACT).summary.cases == 1


def test_the_library_leaves_the_processs_settings_alone():
    def settings():
        return gc.get_threshold(), sys.getswitchinterval()

    seen = set()

    def watching(case, response):
        seen.add(settings())

    def reply(request):
        seen.add(settings())
        return {"answer": "8080"}

    with FakeServer(reply) as server:
        ragmeter.evaluate(ROWS, {"kind": "http", "url": server.url}, metrics=[watching])
    assert seen == {settings()}


def test_batches_scored_without_a_folder_are_saved_as_ordinary_runs(tmp_path):
    scored = []

    def counted(case, response):
        scored.append(case.id)
        return 1.0

    plan = plan_rows(config_from_dict({}), ROWS, [*EXACT, counted])
    with closing(Scoring(plan.config, plan.selected)) as scoring:
        for case, record in zip(plan.dataset.cases, plan.records, strict=True):
            (result,) = scoring.score([case], [record])
            save_scored(scoring, [(case, record, result)], tmp_path / case.id)
    assert scored == ["port", "host"]
    for row in ROWS:
        saved = ragmeter.load(tmp_path / row["id"])
        ordinary = ragmeter.evaluate([row], metrics=[*EXACT, counted])
        assert saved.summary.metrics == ordinary.summary.metrics
        assert list(saved.trials()) == list(ordinary.trials())


def test_a_cancelled_aevaluate_saves_the_call_under_way_and_resumes(tmp_path, caplog):
    asked, events = [], {}

    async def target(question):
        asked.append(question)
        events["called"].set()
        await asyncio.sleep(0.5)
        return question

    def start(**more):
        out = tmp_path / "run"
        return ragmeter.aevaluate(ROWS, target, metrics=EXACT, concurrency=1, out=out, **more)

    async def main():
        events["called"] = asyncio.Event()
        running = asyncio.create_task(start())
        await events["called"].wait()
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        assert not (tmp_path / "run" / "manifest.json").exists()
        return await start(resume=True)

    assert asyncio.run(main()).summary.metrics["exact_match"].mean == 0.5
    gc.collect()
    assert (asked, caplog.records) == (["8080", "beta"], [])


@pytest.mark.parametrize("handing_over_s", [0, 0.2])
def test_ctrl_c_in_a_notebook_saves_the_call_under_way(tmp_path, monkeypatch, handing_over_s):
    hand_over = asyncio.run_coroutine_threadsafe

    def slowly(coroutine, loop):
        future = hand_over(coroutine, loop)
        time.sleep(handing_over_s)
        return future

    monkeypatch.setattr(asyncio, "run_coroutine_threadsafe", slowly)

    async def target(question):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        await asyncio.sleep(0.5)
        return question

    async def cell():
        with pytest.raises(KeyboardInterrupt):
            ragmeter.evaluate(ROWS, target, metrics=EXACT, concurrency=1, out=tmp_path / "run")

    with closing(asyncio.new_event_loop()) as loop:
        loop.run_until_complete(cell())
    ledger = read_jsonl(tmp_path / "run" / "ledger.jsonl")
    assert (ledger[1]["event"], ledger[1]["record"]["response"]["answer"]) == ("reply", "8080")


FORKING = """
import os, signal, time

def ask(question):
    if not os.path.exists("child"):
        if child := os.fork():
            with open("child", "w") as file:
                file.write(str(child))
            os.kill(os.getpid(), signal.SIGKILL)
        os.closerange(0, 3)
        time.sleep(120)
        os._exit(0)
    return question
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_forked_child_that_outlives_a_kill_does_not_block_a_resume(tmp_path):
    (tmp_path / "forking.py").write_text(FORKING)
    write_jsonl(tmp_path / "cases.jsonl", ROWS)
    target = {"kind": "python", "callable": "forking:ask", "concurrency": 1}
    write_config(tmp_path, cases="cases.jsonl", metrics=EXACT, target=target)
    assert ragmeter_process("run", "--out", "run", cwd=tmp_path).code == -signal.SIGKILL
    try:
        resumed = ragmeter_process("run", "--out", "run", "--resume", "--json", cwd=tmp_path)
    finally:
        os.kill(int((tmp_path / "child").read_text()), signal.SIGKILL)
    assert (resumed.code, resumed.json["metrics"]["exact_match"]["mean"]) == (0, 0.5)


def test_a_remote_targets_records_are_scored_while_its_calls_go_on():
    scored = threading.Event()

    def noting(case, response):
        scored.set()
        return 1.0

    def reply(request):
        is_first = request.json["question"] == "8080"
        return {"answer": "8080" if is_first else "alpha" if scored.wait(20) else "too late"}

    with FakeServer(reply) as server:
        report = ragmeter.evaluate(
            ROWS, {"kind": "http", "url": server.url}, metrics=[*EXACT, noting]
        )
    assert report.summary.metrics["exact_match"].mean == 1
