"""What the viewer's server answers, and what it refuses."""

import json
import shutil
import signal
from urllib.parse import urlencode, urlsplit

import pytest
from support.command import finish, ragmeter, start_ragmeter, write_config, write_jsonl
from support.pages import ROWS, numbered, request, saved, viewing

REVIEW = {"run": "a", "id": "port", "judgments": {"correct": True}}


@pytest.fixture
def port(tmp_path):
    saved(tmp_path / "runs" / "a")
    with viewing(tmp_path / "runs") as viewer:
        yield viewer.server_address[1]


def asked(port, route, **query):
    status, text = request(port, f"/api/{route}?{urlencode(query)}")
    assert status == 200, text
    return json.loads(text)


def test_the_command_serves_on_loopback_until_it_is_interrupted(tmp_path):
    process = start_ragmeter("view", tmp_path, "--port", "0")
    try:
        address = urlsplit(process.stdout.readline().split()[-3])
        assert address.hostname == "127.0.0.1"
        assert asked(address.port, "home")["history"]["runs"] == []
    finally:
        process.send_signal(signal.SIGINT)
        done = finish(process)
    assert (done.code, done.err) == (0, "")


def test_a_broken_config_does_not_keep_the_runs_from_being_viewed(port, tmp_path):
    (tmp_path / "ragmeter.toml").write_text("[gate")
    done = ragmeter("view", "--port", port, cwd=tmp_path)
    assert "comparisons follow the default rules" in done.err
    assert "Choose another with --port" in done.err


def test_a_missing_folder_and_a_taken_port_are_bad_input(port, tmp_path):
    missing = ragmeter("view", tmp_path / "none")
    assert (missing.code, "no such folder" in missing.err) == (2, True)
    taken = ragmeter("view", tmp_path, "--port", port)
    assert (taken.code, "Choose another with --port" in taken.err) == (2, True)


@pytest.mark.parametrize(
    ("filters", "ids"),
    [
        ({}, ["logs", "price", "team", "port", "euros"]),
        ({"sort": "order"}, ["port", "logs", "price", "team", "euros"]),
        ({"sort": "low:hit@2"}, ["price", "team", "port", "logs", "euros"]),
        ({"sort": "high:hit@2", "category": "billing"}, ["euros", "price", "team"]),
        ({"outcome": "not passed", "category": "setup"}, ["logs"]),
        ({"diagnosis": "retrieval_miss", "search": "FREE cost"}, ["price"]),
        ({"search": "%'"}, []),
    ],
)
def test_cases_are_filtered_and_sorted(port, filters, ids):
    found = asked(port, "cases", run="a", **filters)
    assert (found["total"], [row["id"] for row in found["rows"]]) == (len(ids), ids)


def test_opening_and_comparing_runs_calls_no_target(port, tmp_path):
    calls = []

    def target(question):
        calls.append(question)
        return {"answer": f"Call {len(calls)}", "trace": "abc"}

    saved(tmp_path / "runs" / "b", ROWS[:1], ["answer_match"], target=target, trials=2)
    assert asked(port, "run", run="b")["summary"]["trials"] == 2
    case = asked(port, "case", run="b", id="port", trial=2)
    assert case["raw"] == {"answer": "Call 2", "trace": "abc"}
    assert asked(port, "comparison", base="a", candidate="b")["comparisons"][0]["paired"] == 1
    assert len(calls) == 2


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example:80"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
    ],
)
def test_requests_of_other_pages_are_refused(port, tmp_path, headers):
    assert request(port, "/api/run?run=a", **headers)[0] == 403
    assert request(port, "/metrics", **headers)[0] == 403
    assert request(port, "/api/review", REVIEW, **headers)[0] == 403
    assert not (tmp_path / "runs" / "a" / "human-review.json").exists()


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (REVIEW, {"Content_Type": "text/plain"}, 415),
        (REVIEW, {"Content_Length": "2000000"}, 413),
        (REVIEW | {"id": "absent"}, {}, 404),
        (REVIEW | {"judgments": {"correct": 7}}, {}, 400),
        (REVIEW | {"judgments": {"tasty": True}}, {}, 400),
        ([], {}, 400),
    ],
)
def test_a_bad_review_is_refused_and_nothing_is_written(port, tmp_path, body, headers, status):
    assert request(port, "/api/review", body, **headers)[0] == status
    assert not (tmp_path / "runs" / "a" / "human-review.json").exists()


def test_nothing_outside_the_folder_is_served_or_written(port, tmp_path):
    runs, outside = tmp_path / "runs", tmp_path / "outside"
    saved(outside, name="private")
    (runs / "linked").symlink_to(outside)
    (runs / "files").mkdir()
    for file in outside.iterdir():
        (runs / "files" / file.name).symlink_to(file)
    for name in ("../outside", str(outside), "linked", "files", "a/../../outside", "a\0"):
        for route in ("run", "cases", "reviews"):
            assert request(port, f"/api/{route}?{urlencode({'run': name})}")[0] == 404
        assert request(port, "/api/review", REVIEW | {"run": name})[0] == 404
    for path in ("/a/run.json", "/../outside/run.json", "/%2e%2e/outside/run.json"):
        assert request(port, path)[0] == 404
    assert [run["folder"] for run in asked(port, "home")["history"]["runs"]] == ["a"]
    assert "private" not in request(port, "/metrics")[1]
    assert not (outside / "human-review.json").exists()


def test_an_edited_run_is_refused_even_after_it_was_opened(port, tmp_path):
    assert asked(port, "cases", run="a")["total"] == 5
    with (tmp_path / "runs" / "a" / "scores.jsonl").open("a") as file:
        file.write("\n")
    for route in ("run", "cases"):
        status, text = request(port, f"/api/{route}?run=a")
        assert (status, "was edited" in text) == (400, True)


def test_a_run_remade_under_the_same_name_is_shown_and_takes_no_review_of_the_old(port, tmp_path):
    created = asked(port, "run", run="a")["info"]["created"]
    shutil.rmtree(tmp_path / "runs" / "a")
    saved(tmp_path / "runs" / "a", ROWS[:2])
    assert asked(port, "run", run="a")["summary"]["cases"] == 2
    status, text = request(port, "/api/review", REVIEW | {"created": created})
    assert (status, "another run" in text) == (404, True)


def test_a_late_case_is_found_on_its_page_and_by_the_end_of_its_answer(port, tmp_path):
    rows = numbered(120, failing=[119])
    rows[7]["answer"] = "yes " * 500 + "zebra"
    saved(tmp_path / "runs" / "b", rows, ["answer_match"])
    pages = [asked(port, "cases", run="b", case=case)["page"] for case in ("q48", "q49", "q119")]
    assert pages == [1, 2, 1]
    assert asked(port, "cases", run="b", search="zebra")["total"] == 1


def test_a_comparison_follows_the_projects_gate(tmp_path):
    for name, failing in [("a", []), ("b", range(12))]:
        saved(tmp_path / "runs" / name, numbered(40, failing), ["exact_match"])
    verdicts = []
    for gate in ({}, {"tolerance": 0.5}):
        write_config(tmp_path, gate=gate)
        process = start_ragmeter("view", "--port", "0", cwd=tmp_path)
        try:
            port = urlsplit(process.stdout.readline().split()[-3]).port
            [shown] = asked(port, "comparison", base="a", candidate="b")["comparisons"]
        finally:
            process.send_signal(signal.SIGINT)
            finish(process)
        printed = ragmeter("compare", "runs/a", "runs/b", "--json", cwd=tmp_path).json
        verdicts.append((shown["verdict"], printed["verdict"]))
    assert verdicts == [("fail", "fail"), ("warn", "warn")]


def test_a_run_that_stopped_says_why_and_a_killed_one_is_not_running(port, tmp_path):
    write_jsonl(tmp_path / "cases.jsonl", numbered(4, failing=[]))
    target = {"kind": "mock", "responses": "cases.jsonl"}
    write_config(tmp_path, cases="cases.jsonl", metrics=["exact_match"], target=target, max_calls=2)
    assert ragmeter("run", "--out", "runs/b", cwd=tmp_path).code == 3
    assert "max_calls" in asked(port, "run", run="b")["stopped"]
    (tmp_path / "runs" / "b" / ".stopped").unlink()
    assert asked(port, "home")["stopped"] == {"b": "its process was interrupted or killed"}


def test_a_folder_that_is_one_run_can_be_viewed(tmp_path):
    saved(tmp_path / "only")
    with viewing(tmp_path / "only") as viewer:
        port = viewer.server_address[1]
        [run] = asked(port, "home")["history"]["runs"]
        assert asked(port, "cases", run=run["folder"])["total"] == 5
