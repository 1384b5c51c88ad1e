"""Streams in many shapes, read by the config that `doctor` writes; and templates."""

import json
from pathlib import Path

import pytest
from support import fake_server as fake
from support.command import ragmeter, read_jsonl, write_config, write_jsonl

ANSWER = "Use port 8080 [1] today."
WORDS = ["Use", " port", " 8080", " ", "[1]", " today."]
A = {"id": "a", "source": "a.md", "text": "The port is 8080."}
B = {"id": "b", "source": "b.md", "text": "The host is alpha."}


def sse(*events):
    def one(event):
        name, data = event if isinstance(event, tuple) else (None, event)
        text = data if isinstance(data, str) else json.dumps(data)
        return (f"event: {name}\r\n" if name else "") + f"data: {text}\r\n\r\n"

    return ": hello\r\n\r\n" + "".join(map(one, events))


def lines(*events):
    return "\n".join(map(json.dumps, events))


SHAPES = {
    "short keys": sse({"docs": [A]}, {"docs": [B]}, *({"t": w} for w in WORDS), "[DONE]"),
    "one key for all": lines(
        {"type": "status", "content": "Searching the documents for a while"},
        {"type": "sources", "content": [A, B]},
        *({"type": "thinking", "content": w} for w in "a b c d e f g h"),
        *({"type": "token", "content": w} for w in WORDS),
        {"type": "final", "content": ANSWER},
    ),
    "plain words": sse(("sources", [A, B]), *WORDS, "[DONE]"),
    "quoted words": sse(("docs", [A, B]), *(("token", json.dumps(w)) for w in WORDS)),
    "growing": sse(
        *({"answer": "".join(WORDS[:n])} for n in range(1, 7)), {"reference": {"chunks": [A, B]}}
    ),
    "a passage an event": sse(
        *({"type": "source", "source": each} for each in (A, B)),
        *({"type": "text-delta", "id": f"t{n}", "delta": w} for n, w in enumerate(WORDS)),
    ),
    "nested searches": lines(
        *({"created_at": f"00:0{n}", "message": {"content": w}} for n, w in enumerate(WORDS)),
        {"created_at": "00:09", "searches": [{"q": "x", "found": [A]}, {"q": "y", "found": [B]}]},
    ),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "cases.jsonl", [{"question": "Which port?"}])


def configure(url, **target):
    target = {"kind": "http", "url": url} | target
    write_config(Path(), cases="cases.jsonl", metrics=["refusal_rate"], target=target)


def responses():
    ragmeter("run", "--out", "run")
    return [record["response"] for record in read_jsonl(Path("run/responses.jsonl"))]


def streamed(text, **target):
    with fake.FakeServer(lambda _: fake.pieces([text.encode()])) as server:
        configure(server.url, stream=True, **target)
        return responses()[0]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_stream_is_read_by_the_config_that_doctor_writes(shape):
    body = SHAPES[shape].encode()
    pieces = [body[at : at + 37] for at in range(0, len(body), 37)]
    with fake.FakeServer(lambda _: fake.pieces(pieces)) as server:
        configure(server.url)
        table = ragmeter("doctor", "--json").json["config"]
        Path("ragmeter.toml").write_text(f'cases = "cases.jsonl"\nmetrics = ["hit@1"]\n{table}')
        [response] = responses()
    assert (response["answer"], response["contexts"]) == (ANSWER, [A, B])


def test_doctor_finds_every_search_in_a_whole_reply():
    reply = {"out": ANSWER, "searches": [{"q": "x", "found": [A]}, {"q": "y", "found": [B]}]}
    with fake.FakeServer(lambda _: reply) as server:
        configure(server.url)
        found = ragmeter("doctor", "--json").json["fields"]
    assert found == {"answer": "out", "contexts": "searches[*].found"}


@pytest.mark.parametrize(
    "events",
    [
        [{"tool": {"name": "find", "args": {"n": 1}, "output": "found"}}],
        [("tool_end", {"name": "find", "input": {"n": 1}, "output": "found"})],
        [
            ("tool_start", {"tool": "find", "input": {"n": 1}}),
            ("tool_end", {"tool": "find", "output": "found"}),
        ],
        [
            {
                "type": "tool-input-available",
                "toolCallId": "c",
                "toolName": "find",
                "input": {"n": 1},
            },
            {"type": "tool-output-available", "toolCallId": "c", "output": "found"},
        ],
    ],
)
def test_doctor_finds_the_calls_in_a_stream(events):
    body = sse(*events, *({"t": word} for word in WORDS)).encode()
    with fake.FakeServer(lambda _: fake.pieces([body])) as server:
        configure(server.url)
        response = ragmeter("doctor", "--json").json["response"]
    steps = [(step["name"], step["input"], step["output"]) for step in response["steps"]]
    assert (response["answer"], steps) == (ANSWER, [("find", {"n": 1}, "found")])


def test_known_keys_need_no_paths():
    events = [{"status": "searching"}, {"contexts": [A]}, *({"text": w} for w in WORDS)]
    response = streamed(lines(*events, {"usage": {"input_tokens": 3}, "trace": "x"}))
    assert response.pop("timings").keys() == {"first_token"}
    usage, extra = {"input_tokens": 3}, {"trace": "x"}
    assert response == {"answer": ANSWER, "contexts": [A], "usage": usage, "extra": extra}


def test_the_first_token_is_the_first_of_the_answer():
    pieces = [sse(event).encode() for event in ({"docs": [A]}, {"t": ""}, {"t": "a"}, {"t": "b"})]
    with fake.FakeServer(lambda _: fake.pieces(pieces, 0.03)) as server:
        configure(server.url, stream=True, fields={"answer": "t"})
        assert responses()[0]["timings"]["first_token"] >= 90


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (sse({"t": "a"}, ("error", {"message": "no quota"})), "reported an error: no quota"),
        (sse({"t": "a"}, {"error": "no quota"}), "reported an error: no quota"),
        (sse({"t": "a"}) + 'data: {"t": "b', "event 2 of the stream is not valid JSON"),
        (sse({"other": "a"}), 'nothing at "t"'),
        ("<html>", "not a stream"),
    ],
)
def test_a_broken_stream_is_an_error(text, cause):
    assert cause in streamed(text, fields={"answer": "t"})["error"]


def test_a_stream_without_its_finish_reason_was_cut_off():
    response = streamed(sse({"t": "a"}), fields={"answer": "t", "finish_reason": "why"})
    assert response["finish_reason"] == "cut_off"


def test_a_secret_that_comes_in_pieces_is_not_saved(monkeypatch):
    monkeypatch.setenv("TOKEN", "abcdef-ghijkl")
    text = sse({"t": "abcdef-"}, {"t": "ghijkl"})
    streamed(text, fields={"answer": "t"}, headers={"x-key": "${TOKEN}"})
    assert "abcdef" not in Path("run/ledger.jsonl").read_text()


def test_slots_in_the_url_and_the_headers_are_escaped():
    users = ["ann", "a/b?c=d&e#f", "José\r\nx-role: boss", "..", None]
    write_jsonl(Path("cases.jsonl"), [{"question": "a&b c", "user": user} for user in users])
    with fake.FakeServer(lambda _: {"answer": "yes"}) as server:
        url = server.url + "/users/{{user}}/ask?q={{question}}"
        configure(url, headers={"x-user": "{{user}}"}, metadata=["user"], concurrency=1)
        errors = [response.get("error") for response in responses()]
    assert [(each.path, each.query, each.headers["x-user"]) for each in server.requests] == [
        ("/users/ann/ask", "q=a%26b%20c", "ann"),
        ("/users/a%2Fb%3Fc%3Dd%26e%23f/ask", "q=a%26b%20c", "a/b?c=d&e#f"),
        (
            "/users/Jos%C3%A9%0D%0Ax-role%3A%20boss/ask",
            "q=a%26b%20c",
            "Jos%C3%A9%0D%0Ax-role: boss",
        ),
    ]
    assert all("another path" in error for error in errors[3:])


def test_a_chat_completions_target_fills_its_headers():
    write_jsonl(Path("cases.jsonl"), [{"question": "Hi", "user": "ann"}])
    reply = {"choices": [{"message": {"content": "yes"}}], "contexts": []}
    with fake.FakeServer(lambda _: reply) as server:
        target = {"kind": "openai", "base_url": server.url, "model": "m", "metadata": ["user"]}
        target["headers"] = {"x-user": "{{user}}"}
        write_config(Path(), cases="cases.jsonl", metrics=["refusal_rate"], target=target)
        responses()
    assert server.requests[0].headers["x-user"] == "ann"


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ({"headers": {"x-user": "{{user}}"}}, 'Add "user" to metadata'),
        ({"url": "http://{{question}}.localhost/ask"}, "a slot in its host"),
        ({"fields": {"session": "thread"}}, "never sent back"),
    ],
)
def test_a_template_that_cannot_work_is_refused_by_the_plan(target, cause):
    configure(**{"url": fake.refused_url()} | target)
    done = ragmeter("plan")
    assert (done.code, cause in done.err) == (2, True)
