import json

import pytest
from support.fake_ollama import chats, ollama
from support.fake_server import FakeServer
from support.ollama import CHAT_MODEL, EMBEDDING_MODEL, ollama_url

from ragmeter.errors import UnavailableError

QUESTION = "Which port does the agent use?"


def ask(pipeline, docs, text, question=QUESTION, done_reason="stop", **settings):
    with FakeServer(ollama(text, done_reason)) as server:
        generator = {"model": "chat", "base_url": server.url}
        return pipeline(corpus=docs, generator=generator, **settings).ask(question), chats(server)


def test_cited_numbers_become_context_ids(pipeline, docs):
    text = json.dumps({"status": "answered", "answer": "Port 7410.", "source_ids": ["1", 1]})
    reply, [chat] = ask(pipeline, docs, text)
    assert (reply.answer, reply.source_ids) == ("Port 7410.", [reply.contexts[0].id])
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (200, 20)
    assert chat["messages"][-1]["content"].startswith("[1] install.md\n# Installing")
    assert chat["format"]["required"] == ["status", "answer", "source_ids"]


def test_an_invented_citation_is_kept_and_is_no_source(pipeline, docs):
    text = json.dumps({"status": "answered", "answer": "Port 7410.", "source_ids": ["99"]})
    reply, _ = ask(pipeline, docs, text)
    assert (reply.source_ids, reply.sources) == (["99"], [])


@pytest.mark.parametrize("text", ["It is 7410.", '{"status": "sure", "answer": "7410"}'])
def test_invalid_json_is_kept_after_one_attempt(pipeline, docs, text):
    reply, sent = ask(pipeline, docs, text)
    assert (reply.answer, reply.status, len(sent)) == (text, "invalid_json", 1)
    assert reply.contexts[0].source == "install.md"


def test_a_cut_off_reply_is_neither_invalid_nor_a_refusal(pipeline, docs):
    reply, _ = ask(pipeline, docs, '{"status": "answ', done_reason="length")
    assert (reply.status, reply.finish_reason) == (None, "length")


def test_nothing_retrieved_costs_no_call(pipeline, docs):
    reply, sent = ask(pipeline, docs, "{}", question="Wer zahlt?")
    assert (reply.status, sent) == ("not_in_docs", [])


def test_a_wrong_digest_is_refused_before_any_call(pipeline, docs):
    with FakeServer(ollama()) as server, pytest.raises(UnavailableError, match="pins aaaaaaaaaaaa"):
        pipeline(generator={"model": "chat", "base_url": server.url, "digest": "a" * 12})
    assert chats(server) == []


@pytest.mark.parametrize(
    ("sql", "status", "answer"),
    [
        ("SELECT sum(amount) FROM orders", "answered", "30"),
        ("DROP TABLE orders", "bad_sql", "The query was refused: only a single SELECT may run."),
    ],
)
def test_a_provider_writes_the_sql_in_one_call(pipeline, docs, tmp_path, sql, status, answer):
    (tmp_path / "orders.csv").write_text("id,amount\n1,6\n2,24\n")
    tables = {"tables": {"orders": tmp_path / "orders.csv"}}
    question = "What is the total amount of all orders?"
    reply, [chat] = ask(pipeline, docs, json.dumps({"sql": sql}), question, sql=tables)
    assert (reply.sql, reply.status, reply.answer) == (sql, status, answer)
    assert 'CREATE TABLE "orders"' in chat["messages"][0]["content"]


@pytest.mark.live
def test_the_real_ollama_embeds_and_answers_in_the_schema(pipeline, docs):
    url = ollama_url()
    reply = pipeline(
        corpus=docs,
        chunk_size=200,
        k=1,
        seed=1,
        retriever="dense",
        embedder={"model": EMBEDDING_MODEL, "base_url": url},
        generator={"model": CHAT_MODEL, "base_url": url, "max_output_tokens": 200},
    ).ask("Which network port does the agent listen on?")
    assert "port 7410" in reply.contexts[0].text
    assert reply.status in ("answered", "not_in_docs")
    assert set(reply.source_ids) <= {reply.contexts[0].id}
    assert reply.usage.input_tokens > 100
