"""`push --to`: faults against a fake server, and under `make test-live` the real services."""

import json
import os
import subprocess
import uuid
from pathlib import Path

import pytest
from support.command import ragmeter as command
from support.fake_server import FakeServer, Reply

import ragmeter

CLIENT = Path(__file__).with_name("tracing_clients.py")


def saved(folder, traces, answer="no"):
    """Save a run in which the first trace gives `answer`, and the others the right one."""
    rows = [
        {"id": trace, "question": "Q?", "references": ["yes"], "answer": "yes" if at else answer}
        for at, trace in enumerate(traces)
    ]
    config = {"checks": {"exact_match": 1}}
    ragmeter.evaluate(rows, metrics=["exact_match"], config=config, out=folder)
    return folder


@pytest.fixture
def keys(monkeypatch):
    monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", "pk-lf-1")
    monkeypatch.setenv("LANGFUSE_SECRET_KEY", "sk-lf-2")


def accepted(_request):
    return Reply({"message": "Accepted"}, 202)


def test_a_second_push_to_langfuse_sends_the_same_scores(tmp_path, keys):
    run = saved(tmp_path / "run", ["a" * 32, "b" * 32, "not a trace"])
    with FakeServer(accepted) as server:
        done = [command("push", run, server.url, "--to", "langfuse") for _ in range(2)]
    first, second = server.requests
    assert first.json == second.json
    assert len({score["id"] for score in first.json}) == 4
    assert (first.json[0]["name"], first.json[0]["value"]) == ("ragmeter.passed", 0)
    assert first.json[0]["comment"].startswith("wrong_answer: ")
    assert "Wrote 4 scores onto 2 traces" in done[0].out
    assert "Left out 1 case" in done[0].err


@pytest.mark.parametrize(
    ("service", "reply", "said"),
    [
        ("langfuse", Reply({"accepted": 1, "rejected": 1, "errors": []}, 207), "rejected 1 of 2"),
        ("langfuse", Reply({"message": "no such key"}, 401), "401"),
        ("mlflow", Reply("Not Found", 404), "404"),
        ("phoenix", Reply("Not Found", 404), "404"),
        ("phoenix", Reply([]), "Check URL and --to"),
    ],
)
def test_a_refusal_is_never_called_a_success(tmp_path, keys, service, reply, said):
    with FakeServer(lambda _: reply) as server:
        done = command("push", saved(tmp_path / "run", ["a" * 32]), server.url, "--to", service)
    assert (done.code, said in done.err) == (3, True)


def test_nothing_is_sent_without_keys_or_traces(tmp_path, monkeypatch):
    monkeypatch.delenv("LANGFUSE_SECRET_KEY", raising=False)
    run = saved(tmp_path / "run", ["refund-window"])
    with FakeServer(accepted) as server:
        assert "LANGFUSE_SECRET_KEY" in command("push", run, server.url, "--to", "langfuse").err
        assert "trace_id" in command("push", run, server.url, "--to", "mlflow").err
    assert server.requests == []


def own_client(*arguments):
    """Run a service's own client, which lives in the servers' environment."""
    python = os.environ["RAGMETER_TEST_TRACING_PYTHON"]
    done = subprocess.run([python, CLIENT, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.live
def test_langfuse_gets_what_its_own_client_sends(tmp_path, keys):
    with FakeServer(accepted) as server:
        command("push", saved(tmp_path / "run", ["a" * 32]), server.url, "--to", "langfuse")
        own_client("langfuse", server.url, server.requests[0].body.decode())
    ours, theirs = server.requests
    assert (ours.path, ours.json) == (theirs.path, theirs.json)
    assert ours.headers["Authorization"] == theirs.headers["Authorization"]


@pytest.mark.live
@pytest.mark.parametrize("service", ["mlflow", "phoenix"])
def test_a_real_server_keeps_each_score_once(tmp_path, service):
    url = os.environ[f"RAGMETER_TEST_{service.upper()}"]
    traces = own_client("trace", service, url)
    run = saved(tmp_path / "run", [*traces, uuid.uuid4().hex])
    for _ in range(2):
        done = command("push", run, url, "--to", service, "--json")
        assert done.code == 0, done.err
        assert (done.json["traces"], done.json["scores"], done.json["not_found"]) == (2, 4, 1)
    # Scored again, the second trace fails.
    again = saved(tmp_path / "again", traces[1:])
    assert command("push", again, url, "--to", service).code == 0
    for scores in own_client("read", service, url, *traces):
        matched, passed = sorted(scores)
        assert (matched[:2], passed[:2]) == (["ragmeter.exact_match", 0], ["ragmeter.passed", 0])
        assert passed[2].startswith("wrong_answer: ")
