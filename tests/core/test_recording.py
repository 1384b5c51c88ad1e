import signal
import threading
from collections import Counter
from itertools import pairwise

import pytest
from support import fake_server as fake
from support.command import finish, ragmeter, read_jsonl, start_ragmeter
from support.fake_server import FakeServer, Reply

RUN = ("run", "--out", "run", "--json")
DOWN = Reply({"error": "down"}, 503)


def echo(request):
    return {"answer": request.json["question"], "usage": {"input_tokens": 1000, "output_tokens": 0}}


def asked(server):
    return Counter(request.json["question"] for request in server.requests)


class Gate:
    """Answers until the question `at`, which waits to be let through."""

    def __init__(self, at, before=echo):
        self.at, self.before = at, before
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self, request):
        if request.json["question"] == self.at:
            self.reached.set()
            self.opened.wait(60)
        return self.before(request)


def test_replies_out_of_order_stay_with_their_cases(project):
    first = Gate("q0")

    def last_one_frees_the_first(request):
        if request.json["question"] == "q11":
            first.opened.set()
        return first(request)

    with FakeServer(last_one_frees_the_first) as server:
        project({"url": server.url, "concurrency": 3}, 12)
        results = ragmeter(*RUN).json["results"]
    assert [(r["id"], r["outcome"]) for r in results] == [(f"c{n}", "passed") for n in range(12)]
    assert server.most_active <= 3


def test_retries_are_counted_and_saved(project):
    with FakeServer(lambda request: DOWN if request.number == 1 else echo(request)) as server:
        folder = project({"url": server.url, "retries": 2}, 1)
        report = ragmeter(*RUN).json
    assert (report["outcomes"]["passed"], report["calls"]["sent"], report["calls"]["retries"]) == (
        1,
        2,
        1,
    )
    ledger = read_jsonl(folder / "run/ledger.jsonl")
    assert [(entry["event"], entry.get("attempt", 1)) for entry in ledger] == [
        ("request", 1),
        ("reply", 1),
        ("request", 2),
        ("reply", 2),
    ]
    assert (ledger[0]["request"], ledger[3]["raw"]["answer"]) == ({"question": "q0"}, "q0")


def test_a_retry_waits_as_long_as_the_server_asks(project):
    with FakeServer(lambda r: fake.rate_limited(0.6) if r.number == 1 else echo(r)) as server:
        project({"url": server.url, "retries": 1}, 1)
        assert ragmeter(*RUN).json["calls"]["wait_ms"] >= 590
    assert server.requests[1].at - server.requests[0].at >= 0.59


def test_requests_per_minute_spaces_the_calls(project):
    with FakeServer(echo) as server:
        folder = project({"url": server.url, "requests_per_minute": 600, "concurrency": 8}, 5)
        ragmeter(*RUN)
    sent = [e["at"] for e in read_jsonl(folder / "run/ledger.jsonl") if e["event"] == "request"]
    assert sum(later - earlier for earlier, later in pairwise(sent)) >= 0.39


@pytest.mark.parametrize(
    ("limit", "raised"), [({"max_calls": 4}, {"max_calls": 10}), ({"max_cost": 0.0045}, {})]
)
def test_a_limit_stops_the_run_and_raising_it_goes_on(project, limit, raised):
    with FakeServer(echo) as server:
        target = {"url": server.url, "concurrency": 1, "prices": {"input": 1, "output": 1}}
        project(target, 10, **limit)
        stopped = ragmeter(*RUN)
        assert (stopped.code, len(server.requests), stopped.json["outcomes"]["passed"]) == (3, 4, 4)
        assert next(iter(limit)) in stopped.err
        assert (ragmeter(*RUN, "--resume").code, len(server.requests)) == (3, 4)
        assert "not finished" in ragmeter("report", "run").err
        project(target, 10, **raised)
        assert ragmeter(*RUN, "--resume").json["outcomes"]["passed"] == 10
    assert set(asked(server).values()) == {1}


def test_a_target_that_fails_from_the_start_stops_the_run_with_its_cause_once(project):
    with FakeServer(lambda request: Reply({"error": "bad token"}, 401)) as server:
        project({"url": server.url, "concurrency": 1}, 200)
        done, text = ragmeter(*RUN), ragmeter("run")
    assert (done.code, len(server.requests)) == (3, 20)
    assert done.json["metrics"]["exact_match"]["mean"] is None
    assert (done.err.count("bad token"), (text.out + text.err).count("bad token")) == (1, 1)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_resume_sends_only_the_calls_without_a_saved_outcome(project, how):
    gate = Gate("q4", lambda request: DOWN if request.json["question"] == "q1" else echo(request))
    with FakeServer(gate) as server:
        folder = project({"url": server.url, "concurrency": 1}, 8, max_error_share=0.2)
        process = start_ragmeter(*RUN)
        assert gate.reached.wait(60)
        assert "another ragmeter process" in ragmeter(*RUN, "--resume").err
        process.send_signal(how)
        assert finish(process).code == (-9 if how == signal.SIGKILL else 3)
        gate.opened.set()
        with (folder / "run/ledger.jsonl").open("ab") as ledger:
            ledger.write(b'{"event":"reply","ind')
        done = ragmeter(*RUN, "--resume")
    assert (done.code, done.json["outcomes"]["passed"], done.json["outcomes"]["error"]) == (0, 7, 1)
    assert asked(server) == Counter([f"q{n}" for n in range(8)] + ["q4"])
    assert (done.json["calls"]["sent"], done.json["calls"]["resends"]) == (9, 1)
    assert [e["id"] for e in read_jsonl(folder / "run/ledger.jsonl") if e.get("resend")] == ["c4"]


def test_ctrl_c_lets_a_call_under_way_end_and_saves_it(project):
    gate = Gate("q1")
    with FakeServer(gate) as server:
        project({"url": server.url, "concurrency": 1})
        process = start_ragmeter(*RUN)
        assert gate.reached.wait(60)
        process.send_signal(signal.SIGINT)
        threading.Timer(0.3, gate.opened.set).start()
        done = finish(process)
        assert (done.code, "--resume" in done.err, "Traceback" in done.err) == (3, True, False)
        assert ragmeter(*RUN, "--resume").json["calls"]["resends"] == 0
    assert set(asked(server).values()) == {1}


def test_a_resume_refuses_a_changed_plan_and_names_the_change(project):
    with FakeServer(echo) as server:
        project({"url": server.url}, max_calls=1)
        ragmeter(*RUN)
        project({"url": server.url, "timeout_s": 5}, 4)
        done = ragmeter(*RUN, "--resume")
    assert (done.code, len(server.requests)) == (2, 1)
    assert "the cases; the config (" in done.err
    assert "target.timeout_s" in done.err


def test_an_existing_folder_is_refused_and_a_finished_run_resumes_to_itself(project):
    with FakeServer(echo) as server:
        project({"url": server.url})
        first, again, resumed = ragmeter(*RUN), ragmeter(*RUN), ragmeter(*RUN, "--resume")
    assert (again.code, "already exists" in again.err) == (2, True)
    assert (resumed.json, len(server.requests)) == (first.json, 3)


def test_retry_errors_makes_a_new_run_that_calls_only_the_failed_cases(project):
    with FakeServer(lambda request: DOWN if request.number in (2, 3) else echo(request)) as server:
        project({"url": server.url, "concurrency": 1}, 6)
        ragmeter(*RUN, "--limit", 5)
        done = ragmeter("run", "--retry-errors", "run", "--out", "again", "--json")
    assert [request.json["question"] for request in server.requests[5:]] == ["q1", "q2"]
    assert (done.code, done.json["outcomes"]["passed"], done.json["calls"]["reused"]) == (0, 5, 3)
    assert "Retried 2 failed calls of run, and reused its other 3." in done.json["notes"]
    assert ragmeter("report", "run", "--json").json["outcomes"]["error"] == 2


def test_the_cache_makes_an_unchanged_rerun_free(project, monkeypatch):
    def run(version):
        monkeypatch.setenv("GIT_SHA", version)
        return ragmeter("run", "--json").json

    with FakeServer(echo) as server:
        prices = {"input": 1, "output": 1}
        folder = project(
            {"url": server.url, "cache": True, "version": "${GIT_SHA}", "prices": prices}
        )
        first, second = run("commit-one"), run("commit-one")
        assert len(server.requests) == 3
        assert run("commit-two")["calls"]["cached"] == 0
    assert second["metrics"] == first["metrics"]
    assert [result["cached"] for result in second["results"]] == [True] * 3
    assert (second["latency_ms"]["mean"], second["cost"]["total"]) == (None, None)
    assert not any(
        b"commit-one" in path.read_bytes() for path in folder.rglob("*") if path.is_file()
    )


def test_caching_an_outside_target_needs_a_version(project):
    project({"url": fake.refused_url(), "cache": True})
    assert "needs a version" in ragmeter("plan").err
