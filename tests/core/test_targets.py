import os
from importlib.util import cache_from_source

import pytest
from support import fake_server as fake
from support.command import ragmeter, ragmeter_process, read_jsonl, write_jsonl
from support.fake_server import FakeServer, Reply


def echo(request):
    return {"answer": request.json["question"]}


def first_response(folder):
    return read_jsonl(folder / "run/responses.jsonl")[0]["response"]


def test_eight_cases_against_a_real_server(project):
    def passage(name):
        return {"id": name, "text": f"The {name} is blue."}

    def answered(name):
        return {"answer": "It is blue.", "status": "answered", "source_ids": [name]}

    declined = {"answer": "The documents do not say.", "status": "not_in_docs", "source_ids": []}
    replies = {
        **{name: answered(name) | {"contexts": [passage(name)]} for name in ("sky", "sea", "jay")},
        **{name: declined | {"contexts": [passage("sky")]} for name in ("sun", "cat", "door")},
        "car": declined | {"answer": "It is blue.", "contexts": [passage("car")]},
        "hat": {"answer": "", "finish_reason": "length", "contexts": [passage("hat")]},
    }
    cases = [
        {"id": name, "question": name}
        | (
            {"expected_status": "not_in_docs"}
            if name in ("sun", "cat")
            else {"references": ["blue"], "relevant": [name]}
        )
        for name in replies
    ]
    with FakeServer(lambda request: replies[request.json["question"]]) as server:
        project({"url": server.url}, cases, metrics=["hit@2"])
        done = ragmeter("run", "--json")
    assert done.code == 0
    assert done.json["outcomes"] == {
        "passed": 5,
        "failed": 2,
        "incomplete": 1,
        "error": 0,
        "unchecked": 0,
    }
    hit = done.json["metrics"]["hit@2"]
    assert [round(hit[key], 3) for key in ("mean", "low", "high")] == [0.833, 0.359, 0.996]
    assert [(r["id"], r["diagnosis"], r["scores"]["hit@2"]) for r in done.json["results"][3:]] == [
        ("sun", None, None),
        ("cat", None, None),
        ("door", "retrieval_miss", 0),
        ("car", "over_refusal", 1),
        ("hat", "incomplete", 1),
    ]
    assert {tuple(request.json) for request in server.requests} == {("question",)}


def test_a_body_template_and_field_paths_fit_another_api(project):
    question = 'Say "{{tenant}}"\n\\'
    reply = {"data": {"text": "hi", "hits": [{"doc": {"body": "b", "key": 7}}]}, "meta": {"in": 5}}
    reply |= {"result": "ok", "trace": {"id": 3}}
    fields = {
        "answer": "data.text",
        "contexts": "data.hits",
        "contexts.text": "doc.body",
        "contexts.id": "doc.key",
        "source_ids": "data.hits[*].doc.key",
        "input_tokens": "meta.in",
    }
    body = {"input": {"q": "Q: {{question}}", "depth": "{{depth}}"}, "top": 3}
    with FakeServer(lambda request: reply) as server:
        target = {"url": server.url, "body": body, "fields": fields, "metadata": ["depth"]}
        folder = project(target, [{"question": question, "depth": 2, "tenant": "acme"}])
        assert ragmeter("run", "--out", "run").code == 0
    assert server.requests[0].json == {"input": {"q": f"Q: {question}", "depth": 2}, "top": 3}
    assert first_response(folder) == {
        "answer": "hi",
        "contexts": [{"text": "b", "id": "7"}],
        "source_ids": ["7"],
        "usage": {"input_tokens": 5},
        "extra": {"result": "ok", "trace": {"id": 3}},
    }


def test_a_template_cannot_send_a_label(project):
    project({"url": fake.refused_url(), "body": {"q": "{{question}}", "hint": "{{references}}"}})
    done = ragmeter("run")
    assert (done.code, "{{references}} is not sent to the target" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (fake.hang, "0.4 s"),
        (fake.drip, "0.4 s"),
        (fake.reset, "connection"),
        (fake.cut_short, "reply"),
        (fake.html, "HTML"),
        (fake.rate_limited(60), "429"),
        (Reply({"detail": "down"}, 503), "503"),
        (Reply({"unexpected": 1}), "not understood"),
    ],
)
def test_a_fault_is_an_error_for_its_case_and_is_not_retried(project, fault, cause):
    with FakeServer(lambda r: fault if r.json["question"] == "q1" else echo(r)) as server:
        project({"url": server.url, "timeout_s": 0.4})
        done = ragmeter("run", "--json")
    match = done.json["metrics"]["exact_match"]
    assert (done.code, match["mean"], match["scored"], match["errors"]) == (3, 1.0, 2, 1)
    assert cause in done.json["results"][1]["reason"]
    assert len(server.requests) == 3


def test_a_redirect_is_not_followed_and_loopback_ignores_proxies(project, monkeypatch):
    with FakeServer(echo) as other, FakeServer(lambda _: fake.redirect(other.url)) as server:
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.delenv("no_proxy", raising=False)
        monkeypatch.delenv("NO_PROXY", raising=False)
        project({"url": server.url})
        assert ragmeter("run", "--json").json["outcomes"]["error"] == 3
    assert (len(server.requests), other.requests) == (3, [])


def test_secrets_never_reach_the_disk_or_the_terminal(project, monkeypatch):
    secrets = ["from-the-environment", "typed-in-a-header", "typed/in/the-query"]
    monkeypatch.setenv("RAG_TOKEN", secrets[0])

    def tattle(request):
        said = f"{request.headers['Authorization']} {request.headers['X-Api-Key']} {request.query}"
        return Reply({"error": said}, 401) if request.json["question"] == "q0" else {"answer": said}

    with FakeServer(tattle) as server:
        headers = {"Authorization": "Bearer ${RAG_TOKEN}", "X-Api-Key": secrets[1]}
        folder = project({"url": f"{server.url}/?key={secrets[2]}", "headers": headers})
        runs = [ragmeter("plan", "--json"), ragmeter("run", "--out", "run", "--json")]
    assert server.requests[0].headers["Authorization"] == f"Bearer {secrets[0]}"
    saved = [path.read_text() for path in (folder / "run").rglob("*") if path.is_file()]
    seen = "".join([*saved, *(done.out + done.err for done in runs)])
    assert [secret for secret in secrets if secret in seen] == []
    assert "${RAG_TOKEN}" in seen
    assert "2 responses held a credential" in runs[1].err


CONTEXTS = [{"id": "a", "text": "t"}]
USAGE = {
    "prompt_tokens": 9,
    "completion_tokens": 4,
    "completion_tokens_details": {"reasoning_tokens": 1},
}
CHUNKS = [
    {"choices": []},
    {"choices": [{"delta": {"role": "assistant", "content": "q"}}], "contexts": CONTEXTS},
    {"choices": [{"delta": {"content": "0"}, "finish_reason": None}]},
    {"choices": [{"delta": {}, "finish_reason": "stop"}]},
    {"choices": [], "usage": USAGE},
]
WHOLE = {"choices": [{"message": {"content": "q0"}, "finish_reason": "stop"}], "usage": USAGE}


def run_openai(project, reply, **keys):
    with FakeServer(lambda request: reply) as server:
        folder = project(
            {"kind": "openai", "base_url": f"{server.url}/v1", "model": "m", **keys}, 1
        )
        result = ragmeter("run", "--out", "run", "--json").json["results"][0]
    return server.requests[0], result, first_response(folder)


@pytest.mark.parametrize(
    ("reply", "stream"), [(WHOLE | {"contexts": CONTEXTS}, False), (fake.events(CHUNKS), True)]
)
def test_an_openai_target_is_read_streamed_or_not(project, monkeypatch, reply, stream):
    monkeypatch.setenv("MY_KEY", "key-of-the-test")
    request, result, response = run_openai(project, reply, stream=stream, api_key_env="MY_KEY")
    assert (request.path, request.headers["Authorization"]) == (
        "/v1/chat/completions",
        "Bearer key-of-the-test",
    )
    assert request.json["messages"] == [{"role": "user", "content": "q0"}]
    assert (result["outcome"], response["contexts"]) == ("passed", CONTEXTS)
    assert response["usage"] == {"input_tokens": 9, "output_tokens": 4, "reasoning_tokens": 1}


@pytest.mark.parametrize("stream", [False, True])
def test_an_openai_targets_thinking_and_unknown_keys_are_kept(project, stream):
    call = {"id": "c1", "function": {"name": "find", "arguments": '{"q": 1}'}}
    top = {"id": "chat-1", "model": "m", "sources": CONTEXTS, "confidence": 0.9}
    message = {"content": "q0", "reasoning_content": "Hm, yes.", "tool_calls": [call]}
    opening = {"index": 0, "id": "c1", "function": {"name": "find", "arguments": '{"q"'}}
    deltas = [
        {"role": "assistant", "reasoning_content": "Hm,", "tool_calls": [opening]},
        {"reasoning_content": " yes.", "annotations": []},
        {"tool_calls": [{"index": 0, "function": {"arguments": ": 1}"}}], "content": "q0"},
    ]
    events = fake.events([top | {"choices": [{"delta": delta}]} for delta in deltas])
    reply = events if stream else top | {"choices": [{"message": message}]}
    _, _, response = run_openai(project, reply, stream=stream)
    assert (response["answer"], response["reasoning"]) == ("q0", "Hm, yes.")
    assert response["extra"] == {"confidence": 0.9}
    assert [(step["name"], step["input"]) for step in response["steps"]] == [("find", {"q": 1})]


def test_azure_citations_are_contexts(project):
    message = {"content": "q0", "context": {"citations": [{"content": "t", "filepath": "a.md"}]}}
    _, _, response = run_openai(project, {"choices": [{"message": message}]})
    assert response["contexts"] == [{"text": "t", "source": "a.md"}]


@pytest.mark.parametrize(
    ("reply", "stream", "outcome", "reason"),
    [
        (WHOLE, False, "error", "the reply has no contexts"),
        (fake.events(CHUNKS[:3], done=False), True, "incomplete", "cut off"),
        (
            fake.events([*CHUNKS[:2], {"error": {"message": "overloaded"}}]),
            True,
            "error",
            "overloaded",
        ),
    ],
)
def test_a_broken_openai_reply_never_passes(project, reply, stream, outcome, reason):
    _, result, _ = run_openai(project, reply, stream=stream)
    assert (result["outcome"], reason in result["reason"]) == (outcome, True)


def test_a_mock_target_answers_by_id_or_question(project):
    folder = project({"kind": "mock", "responses": "canned.jsonl"})
    write_jsonl(
        folder / "canned.jsonl", [{"id": "c0", "answer": "q0"}, {"question": "q1", "answer": "no"}]
    )
    results = ragmeter("run", "--json").json["results"]
    assert [result["outcome"] for result in results] == ["passed", "failed", "error"]


def test_a_python_target_imports_from_the_configs_folder_and_cannot_spoil_the_json(project):
    folder = project({"kind": "python", "callable": "system:ask"})
    (folder / "system.py").write_text(
        "from parts import prompt\n\ndef ask(q):\n    print(q)\n    return q\n"
    )
    (folder / "parts").mkdir()
    (folder / "parts/prompt.py").write_text("TEXT = 1\n")
    done = ragmeter_process(
        "run", "-c", folder / "ragmeter.toml", "--out", folder / "run", "--json", cwd=folder.parent
    )
    assert done.json["outcomes"]["passed"] == 3
    assert (folder / "run/source/parts/prompt.py").read_text() == "TEXT = 1\n"


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_the_wall_limit_ends_a_python_target_that_hangs(project, kind):
    folder = project({"kind": "python", "callable": "system:ask"}, max_wall_s=0.5)
    (folder / "system.py").write_text(f"import time\n\n{kind} ask(q):\n    time.sleep(600)\n")
    done = ragmeter_process("run", "--json")
    assert (done.code, done.json["metrics"]["exact_match"]["mean"]) == (3, None)
    assert "max_wall_s" in done.err


def test_an_edit_of_the_same_size_in_the_same_second_is_run(project):
    folder = project({"kind": "python", "callable": "system:ask"})
    source, passed = folder / "system.py", []
    for moment, answer in ((1.1, "q    "), (1.9, "'bad'")):
        source.write_text(f"def ask(q):\n    return {answer}\n")
        os.utime(source, (moment, moment))
        done = ragmeter_process("run", "--json", cwd=folder, env={"PYTHONDONTWRITEBYTECODE": ""})
        os.utime(cache_from_source(source), (1.5, 1.5))
        passed.append(done.json["outcomes"]["passed"])
    assert passed == [3, 0]
