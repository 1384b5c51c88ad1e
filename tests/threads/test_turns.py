"""Scripted conversations: how they are written, asked, resumed and counted."""

import sys
from pathlib import Path
from threading import Barrier

import pytest
from support import command
from support import fake_server as fake
from support.command import finish, read_jsonl, start_ragmeter, write_config, write_jsonl

import ragmeter

METRICS = ["keyword_match", "conversation_pass"]
HISTORY = {"q": "{{question}}", "history": "{{history}}"}
SESSION = {"q": "{{question}}", "thread": "{{session}}"}


def script(name, turns=3):
    """Each turn expects all the questions so far, which only a system with a memory can say."""
    asked = [f"{name}{number}" for number in range(1, turns + 1)]
    listed = [{"question": q, "expected_keywords": asked[: at + 1]} for at, q in enumerate(asked)]
    return {"id": name, "turns": listed}


def recite(question, history=()):
    return " ".join([*(turn["content"] for turn in history[-1:]), question])


class Memory:
    """Recites a thread, or else the history that it is sent."""

    def __init__(self):
        self.threads, self.failing = {}, ()

    def __call__(self, request):
        asked = request.json
        if asked["q"] in self.failing:
            return fake.Reply("broken", 500)
        if "thread" not in asked:
            return {"answer": recite(asked["q"], asked.get("history", ()))}
        self.threads.setdefault(asked["thread"], []).append(asked["q"])
        return {"answer": " ".join(self.threads[asked["thread"]])}


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "cases.jsonl", [script("a"), script("b")])
    with fake.FakeServer(Memory()) as served:
        yield served


def configure(server, body, cases="cases.jsonl", **target):
    target = {"kind": "http", "url": server.url, "body": body, "concurrency": 1} | target
    write_config(Path(), cases=cases, metrics=METRICS, target=target)


def run(*flags, out="run"):
    return command.ragmeter("run", "--out", out, "--json", *flags)


def asked(server):
    return [request.json["q"] for request in server.requests]


def test_a_function_and_a_metric_get_the_systems_own_answers():
    seen = {}

    @ragmeter.metric("sees_the_history")
    def sees(case, response):
        seen[case.id] = [(turn.role, turn.content) for turn in case.history]
        return 1.0

    cases = [script("a"), {"question": "x", "expected_keywords": ["y"]}]
    report = ragmeter.evaluate(cases, target=recite, metrics=[*METRICS, sees]).to_dict()
    assert seen["a-3"] == [
        ("user", "a1"),
        ("assistant", "a1"),
        ("user", "a2"),
        ("assistant", "a1 a2"),
    ]
    assert (report["pass_rate"]["mean"], report["pass_rate"]["units"]) == (0.5, 2)
    assert report["metrics"]["conversation_pass"]["mean"] == 1


def test_a_function_can_take_a_session():
    threads = {}

    def ask(question, session):
        threads.setdefault(session, []).append(question)
        return " ".join(threads[session])

    ragmeter.evaluate([script("a", 2), script("b", 2)], target=ask, metrics=METRICS)
    assert list(threads.values()) == [["a1", "a2"], ["b1", "b2"]]


def test_the_report_names_the_first_turn_that_went_wrong():
    cases = [script("a"), script("b"), script("c", 1)]
    report = ragmeter.evaluate(cases, target=lambda question: question, metrics=METRICS).to_dict()
    assert report["metrics"]["conversation_pass"]["mean"] == pytest.approx(1 / 3)
    table = report["sections"]["turns"]
    assert [
        (row["turn"], row["cases"], row["pass rate"]["mean"], row["first to go wrong"])
        for row in table["rows"]
    ] == [("1", 3, 1, 0), ("2", 2, 0, 2), ("3", 2, 0, 0)]
    assert "no parameter `history` or `session`" in report["warnings"][0]


def test_conversations_and_trials_run_side_by_side_in_their_own_threads(server):
    memory, together = server.handler, Barrier(4, timeout=30)
    server.handler = lambda request: (together.wait(), memory(request))[1]
    configure(server, SESSION, concurrency=4)
    assert run("--trials", 2).json["outcomes"]["passed"] == 12
    assert sorted(memory.threads.values()) == [["a1", "a2", "a3"]] * 2 + [["b1", "b2", "b3"]] * 2


def test_a_killed_conversation_goes_on_where_a_history_is_sent(server):
    configure(server, HISTORY)
    memory = server.handler

    def answer_or_kill(request):
        if request.number in (3, 6):
            process.kill()
            return fake.reset
        return memory(request)

    server.handler = answer_or_kill
    Path("run").mkdir()
    for _ in range(2):
        process = start_ragmeter("run", "--out", "run", "--resume")
        finish(process)
    resumed = run("--resume")
    assert asked(server) == ["a1", "a2", "a3", "a3", "b1", "b2", "b2", "b3"]
    assert (resumed.json["outcomes"]["passed"], resumed.json["warnings"]) == (6, [])


@pytest.mark.parametrize(("body", "again"), [(HISTORY, []), (SESSION, ["a1"])])
def test_an_error_ends_a_conversation_and_a_retry_finishes_it(server, body, again):
    configure(server, body)
    server.handler.failing = ["a2"]
    assert run().json["metrics"]["conversation_pass"]["mean"] == 0.5
    error = read_jsonl(Path("run/responses.jsonl"))[2]["response"]["error"]
    assert error == "not asked, because turn 2 had an error"
    server.handler.failing = []
    assert run("--retry-errors", "run", out="retried").json["outcomes"]["passed"] == 6
    assert asked(server) == ["a1", "a2", "b1", "b2", "b3", *again, "a2", "a3"]


@pytest.mark.parametrize(("body", "again"), [(HISTORY, []), (SESSION, ["a1", "a2", "a3"])])
def test_the_cache_never_leaves_a_thread_without_its_start(server, body, again):
    configure(server, body, cache=True, version="1")
    run()
    write_jsonl(Path("cases.jsonl"), [script("a", 4), script("b")])
    assert run(out="longer").json["outcomes"]["passed"] == 7
    assert asked(server)[6:] == [*again, "a4"]


def test_a_reply_that_names_no_thread_ends_the_conversation(server):
    configure(server, SESSION, fields={"session": "thread_id"})
    assert "no earlier reply had a thread's id" in next(iter(run().json["error_causes"]))
    assert asked(server) == ["a1", "b1"]


@pytest.mark.parametrize("flags", [("--case", "a-2"), ("--case", "a"), ("--limit", 1)])
def test_a_conversation_is_chosen_whole(server, flags):
    configure(server, HISTORY)
    run(*flags)
    assert asked(server) == ["a1", "a2", "a3"]


def test_an_unused_history_is_warned_of_before_the_first_call(server):
    write_jsonl(Path("cases.jsonl"), [{"question": "x", "history": [["user", "y"]]}, script("a")])
    said = []
    server.handler = lambda _: said.append(sys.stderr.getvalue()) or {"answer": "z"}
    configure(server, {"q": "{{question}}"})
    done = run()
    assert "Cases have a history, but target.body has no {{history}}" in said[0]
    assert "each turn is asked alone" in said[0]
    assert done.err.count("Cases have a history") == 1


@pytest.mark.parametrize(
    "table",
    [
        "Conversation,Turn,Question\na,1,a1\na,2,a2\nb,1,b1\nb,2,b2\n",
        "conversation_id,turn,question\na,2,a2\nb,1,b1\na,1,a1\nb,2,b2\n",
        "conversation,turn,question\na,1,a1\n,2,a2\nb,1,b1\n,2,b2\n",
        "id,turn,question\na,0,a1\na,1,a2\nb,0,b1\nb,1,b2\n",
        'id,question,turns\na,,"[""a1"", ""a2""]"\nb,,"[""b1"", ""b2""]"\n',
    ],
)
def test_a_table_has_one_row_a_turn(server, table):
    Path("cases.csv").write_text(table)
    configure(server, SESSION, cases="cases.csv")
    assert "cases.csv" not in run().err
    assert list(server.handler.threads.values()) == [["a1", "a2"], ["b1", "b2"]]


def test_a_table_that_lacks_a_turn_is_read_as_single_cases(server):
    Path("cases.csv").write_text("conversation,turn,question\na,1,a1\na,3,a3\n")
    configure(server, SESSION, cases="cases.csv")
    assert 'conversation "a" has the turns 1, 3' in run().err
    assert list(server.handler.threads.values()) == [["a1"], ["a3"]]


def test_a_baseline_of_single_rows_pairs_with_the_same_rows_as_turns(server):
    rows = "a,1,hello,hello\na,2,more,more\nb,1,hi,hi\nb,2,more,more\n"
    configure(server, SESSION, cases="cases.csv")
    for out, column in (("old", "step"), ("new", "turn")):
        Path("cases.csv").write_text(f"conversation,{column},question,expected_keywords\n{rows}")
        run(out=out)
    assert command.ragmeter("compare", "old", "new", "--json").json["paired"] == 4


def test_a_conversations_fields_reach_its_turns():
    turns = [{"question": "a", "must_not_contain": ["y"]}, ragmeter.Case("b")]
    whole = {"id": "c", "critical": True, "must_not_contain": ["x"], "references": ["z"]}
    report = ragmeter.evaluate([whole | {"turns": turns}], target=recite, metrics=METRICS)
    assert [
        (case.id, case.critical, case.must_not_contain, case.references)
        for case in report.rows.cases()
    ] == [("c-1", True, ["x", "y"], []), ("c-2", True, ["x"], ["z"])]


def test_a_converted_run_is_scored_as_the_same_conversations(server):
    configure(server, HISTORY)
    run()
    command.ragmeter("convert", "run", "-o", "rows.jsonl")
    scored = command.ragmeter("score", "rows.jsonl", "--out", "scored", "--json")
    assert scored.json["metrics"]["conversation_pass"]["scored"] == 2
    assert Path("scored/cases.jsonl").read_text() == Path("run/cases.jsonl").read_text()
    histories = [
        [record.get("history") for record in read_jsonl(Path(out, "responses.jsonl"))]
        for out in ("run", "scored")
    ]
    assert histories[0] == histories[1]


def test_a_sample_keeps_the_turns_of_a_conversation_together(server):
    turns = [{"question": word, "answer": word, "expected_keywords": [word]} for word in "xy"]
    write_jsonl(Path("rows.jsonl"), [{"id": f"c{number}", "turns": turns} for number in range(20)])
    flags = ("--sample", 6, "--metrics", ",".join(METRICS), "--json")
    scored = command.ragmeter("score", "rows.jsonl", *flags).json
    assert scored["metrics"]["conversation_pass"]["scored"] == 3
