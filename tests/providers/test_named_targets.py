"""Each service that the docs name as a target: OpenAI's own types, with what the service adds."""

import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from support.fake_server import FakeServer, Reply, events

import ragmeter

CASE = {
    "question": "How long do refunds and deliveries take?",
    "expected_keywords": ["5 days"],
    "relevant_sources": ["refunds.md"],
    "metadata": {"tenant": 7},
}
REFUND, DELIVERY, FEE = "Refunds take 5 days.", "Delivery takes 2 days.", "Delivery is free."
USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
METRICS = ["keyword_match", "source_mrr", "citation_validity", "citation_coverage"]
CONTEXTS = [{"text": DELIVERY, "source": "delivery.md"}, {"text": REFUND, "source": "refunds.md"}]


def whole(content, usage=USAGE, top=None, **added):
    message = {"role": "assistant", "content": content, **added}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    fixed = {"id": "c", "object": "chat.completion", "created": 1, "model": "m"}
    return ChatCompletion(**fixed, choices=choices, usage=usage, **top or {}).model_dump(
        mode="json"
    )


def streamed(*deltas, first=()):
    fixed = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    choices = [{"index": 0, "delta": delta} for delta in deltas]
    choices[-1]["finish_reason"] = "stop"
    chunks = [ChatCompletionChunk(**fixed, choices=[choice]) for choice in choices]
    chunks.append(ChatCompletionChunk(**fixed, choices=[], usage=USAGE))
    return events([*first, *(chunk.model_dump(mode="json") for chunk in chunks)])


def run(*replies, **keys):
    """Ask one case. Return the report and the requests; the last reply is repeated."""
    with FakeServer(lambda request: replies[min(request.number, len(replies)) - 1]) as server:
        target = {"kind": "openai", "base_url": server.url, "model": "m"}
        target |= {"stream": callable(replies[0]), "prices": {"input": 2, "output": 10}} | keys
        return ragmeter.evaluate([CASE], target, metrics=METRICS).to_dict(), server.requests


def check_passes(report):
    (result,) = report["results"]
    assert (result["outcome"], list(result["scores"].values())) == ("passed", [1, 0.5, 1, 1])
    tokens = {"input_tokens": 1000, "output_tokens": 100, "reasoning_tokens": None}
    assert (report["usage"], report["cost"]["total"]) == (tokens, pytest.approx(0.003))


@pytest.mark.parametrize("chunks", [("0", "0"), ("2", "7")])
@pytest.mark.parametrize("markers", [("[doc2]", "[doc1]"), ("[2]", "[1]")])
@pytest.mark.parametrize("stream", [False, True])
def test_azure_on_your_data(chunks, markers, stream):
    cited = [
        {"content": each["text"], "filepath": each["source"], "chunk_id": chunk}
        for each, chunk in zip(CONTEXTS, chunks, strict=True)
    ]
    answer = f"Refunds take 5 days {markers[0]}. Delivery takes 2 days {markers[1]}."
    deltas = [{"context": {"citations": cited}}, {"content": answer}, {"context": {"intent": "[]"}}]
    reply = streamed(*deltas) if stream else whole(answer, context={"citations": cited})
    check_passes(run(reply)[0])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("last", "validity"), [(1, 1), (3, 0.5)])
def test_open_webui_numbers_its_files_and_not_its_passages(stream, last, validity):
    names = [
        {"source": name, "name": name} for name in ("delivery.md", "delivery.md", "refunds.md")
    ]
    collection = {"id": "k1", "name": "Shop", "type": "collection"}
    found = {"document": [DELIVERY, FEE, REFUND], "metadata": names, "distances": [0.9, 0.8, 0.7]}
    top = {"sources": [{"source": collection} | found]}
    answer = f"Refunds take 5 days [2]. Delivery is free [{last}]."
    report, _ = run(
        streamed({"content": answer}, first=[top]) if stream else whole(answer, top=top)
    )
    assert report["results"][0]["scores"]["citation_validity"] == validity
    if validity == 1:
        check_passes(report)
        assert report["context"]["chunks"] == 3


@pytest.mark.parametrize("stream", [False, True])
def test_ragflow(stream):
    chunks = [
        {"id": f"c{n}f3", "content": each["text"], "document_id": f"9e{n}", "url": None}
        | {"document_name": each["source"], "similarity": 0.5}
        for n, each in enumerate(CONTEXTS)
    ]
    answer = "Refunds take 5 days [ID:1]. Delivery takes 2 days [ID:0]."
    last = {"reference": chunks, "final_content": answer}
    usage = USAGE | {"completion_tokens_details": {"reasoning_tokens": 900}}
    reply = whole(answer, usage, reference=chunks)
    if stream:
        reply = streamed({"content": f"{REFUND} {DELIVERY}"}, {"content": answer}, last)
    report, (request,) = run(reply)
    check_passes(report)
    assert request.json["stream"] is stream


@pytest.mark.parametrize("cumulative", [False, True])
def test_contexts_may_come_in_several_events(cumulative):
    later = CONTEXTS if cumulative else CONTEXTS[1:]
    deltas = [{"contexts": CONTEXTS[:1]}, {"contexts": later}, {"contexts": []}]
    report, _ = run(streamed(*deltas, {"content": "Refunds take 5 days [2]."}))
    check_passes(report)
    assert report["context"]["chunks"] == 2


def test_reasoning_that_only_the_total_shows_is_paid_for():
    report, _ = run(whole(REFUND, USAGE | {"total_tokens": 2100}, contexts=CONTEXTS))
    assert list(report["usage"].values()) == [1000, 1100, 1000]
    assert report["cost"]["total"] == pytest.approx(0.013)


def changed(content=REFUND, **choice):
    reply = whole("", contexts=CONTEXTS)
    reply["choices"][0]["message"]["content"] = content
    reply["choices"][0] |= choice
    return reply


@pytest.mark.parametrize(
    ("reply", "outcome", "reason"),
    [
        (changed(finish_reason="error"), "incomplete", "finish_reason is error"),
        (changed(finish_reason="abort"), "incomplete", "finish_reason is abort"),
        (changed(error={"code": 502, "message": "Gone."}), "error", "Gone."),
        ({"code": 102, "message": "You don't own the chat"}, "error", "own the chat"),
        (whole("5 days **ERROR**: no quota", reference=[]), "error", "no quota"),
        (changed("<think>5 days?</think>A week."), "failed", "5 days"),
        (
            changed([{"type": "thinking", "text": "5 days?"}, {"type": "text", "text": "A week."}]),
            "failed",
            "5 days",
        ),
    ],
)
def test_what_is_no_finished_answer_never_passes(reply, outcome, reason):
    (result,) = run(reply)[0]["results"]
    assert (result["outcome"], reason in result["reason"]) == (outcome, True)


def test_a_rate_limit_in_a_reply_with_status_200_is_retried():
    report, requests = run({"error": {"code": 429, "message": "Slow down."}}, changed(), retries=1)
    assert (report["results"][0]["outcome"], len(requests)) == ("passed", 2)


def test_metadata_can_go_under_another_key_than_openai_s_own():
    said = "The 'metadata' parameter is only allowed when 'store' is enabled."
    report, _ = run(Reply({"error": {"message": said}}, 400), stream=False, metadata=["tenant"])
    assert "target.metadata_key" in report["results"][0]["reason"]
    _, (request,) = run(changed(), metadata=["tenant"], metadata_key="filters")
    assert (request.json["filters"], "metadata" in request.json) == ({"tenant": 7}, False)
