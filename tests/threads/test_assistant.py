"""The assistant in examples/, from `doctor` to the gate."""

import runpy
import shutil
import tomllib
from pathlib import Path
from threading import Thread

import pytest
from support.command import finish, ragmeter, read_jsonl, start_ragmeter

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/assistant"
CODE = runpy.run_path(EXAMPLE / "assistant.py")
CONFIG = (EXAMPLE / "ragmeter.toml").read_text()
TURNS = 24


@pytest.fixture
def assistant(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    served = CODE["Assistant"]()
    with CODE["make_server"](served) as server:
        Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        shutil.copy(EXAMPLE / "cases.yaml", tmp_path)
        Path("ragmeter.toml").write_text(CONFIG.replace("8400", str(server.server_port)))
        yield served
        server.shutdown()


def test_doctor_writes_the_config_from_the_address_alone(assistant, monkeypatch):
    config = Path("ragmeter.toml")
    whole = config.read_text()
    config.write_text(whole.partition("stream = true")[0])
    monkeypatch.setenv("COLUMNS", "40")
    checked = ragmeter("doctor")
    assert checked.code == 3
    assert len(assistant.threads) == 1
    printed = checked.out[checked.out.index("[target]\n") :]
    config.write_text(whole.partition("[target]")[0] + printed)
    assert tomllib.loads(config.read_text()) == tomllib.loads(whole)

    again = ragmeter("doctor", "--json")
    assert (again.code, again.json["config"], again.json["warnings"]) == (0, None, [])
    report = ragmeter("run", "--out", "run", "--json").json
    assert report["outcomes"]["passed"] == TURNS
    assert {name: each["mean"] for name, each in report["metrics"].items()} == dict.fromkeys(
        ("conversation_pass", "tool_match", "keyword_match", "recall@5"), 1.0
    )
    assert report["pass_rate"]["units"] == 10
    assert report["timings_ms"]["first_token"]["count"] == TURNS
    first = read_jsonl(Path("run/responses.jsonl"))[0]["response"]
    assert [context["id"] for context in first["contexts"]] == ["returns", "shipping"]
    assert [(step["name"], step["input"], step["output"]) for step in first["steps"]] == [
        ("order_status", {"order": "1001"}, "Order 1001 is paid and arrives on Monday.")
    ]
    shown = ragmeter("report", "run", "--case", "too-slow-2").out
    assert "turn 2 of 2 in too-slow" in shown
    assert shown.index("user: When is") < shown.index("assistant: Order") < shown.rindex("Cancel")


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("tools", ["Stage to look at: tools", "broke (wrong_tool): missing call: cancel_order"]),
        ("arguments", ["Stage to look at: tools", 'order "1003", expected "1002"']),
        ("memory", ["Turn to look at: 2. It was the first to break in 10 of the 10"]),
    ],
)
def test_a_fault_fails_the_gate_and_is_named(assistant, fault, said):
    assert ragmeter("run", "--out", "good").code == 0
    assert ragmeter("run", "--out", "same", "--baseline", "good").code == 0
    assistant.fault = fault
    gated = ragmeter("run", "--out", "bad", "--baseline", "good")
    assert gated.code == 1
    text = " ".join(gated.out.split())
    assert [words for words in said if words not in text] == []
    if fault == "tools":  # the short report cuts a reason to one line
        shown = ragmeter("report", "bad", "--case", "late-gift-2").out
        assert "extra call: order_status" in " ".join(shown.split())


def test_kills_lose_no_saved_turn_and_never_mix_two_threads(assistant):
    reply, running = assistant.reply, {}

    def reply_or_kill(text, thread_id):
        events = list(reply(text, thread_id))
        if thread_id and running.get("spared") is not None:
            running["spared"] -= 1
            if running["spared"] < 0:
                running["process"].kill()
                return []
        return events

    assistant.reply = reply_or_kill
    saved = b""
    Path("run").mkdir()
    for spared in (2, 0, 4):
        running["spared"] = spared
        running["process"] = start_ragmeter("run", "--out", "run", "--resume")
        assert finish(running["process"]).code != 0
        ledger = Path("run/ledger.jsonl").read_bytes()
        assert ledger.startswith(saved)
        saved = ledger[: ledger.rindex(b"\n") + 1]
    running["spared"] = None
    resumed = ragmeter("run", "--out", "run", "--resume", "--json")
    assert resumed.json["outcomes"]["passed"] == TURNS
    assert "started again in a new thread" in resumed.err
    assert Path("run/ledger.jsonl").read_bytes().startswith(saved)

    scripts, sessions = {}, {}
    records = read_jsonl(Path("run/responses.jsonl"))
    for case, record in zip(read_jsonl(Path("run/cases.jsonl")), records, strict=True):
        scripts.setdefault(case["group"], []).append(case["question"])
        sessions.setdefault(case["group"], set()).add(record["session"])
    assert {name: assistant.threads[session] for name, [session] in sessions.items()} == scripts
    for said in assistant.threads.values():
        assert any(script[: len(said)] == said for script in scripts.values())
    # Once the last turn of a conversation is saved, none of its turns is asked again.
    finished = set()
    for entry in read_jsonl(Path("run/ledger.jsonl")):
        name, _, turn = entry["id"].rpartition("-")
        assert name not in finished
        if "record" in entry and int(turn) == len(scripts[name]):
            finished.add(name)
