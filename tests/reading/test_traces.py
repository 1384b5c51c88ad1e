"""Traces, as the real OpenTelemetry SDK records and encodes them."""

import json

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode, set_span_in_context
from support.reading import read, refusal, texts

from ragmeter.records.response import Context, Usage

KIND = "openinference.span.kind"
EXPORTS = {
    "one request": lambda spans: json.dumps(MessageToDict(encode_spans(spans)), indent=1),
    "a line per span": lambda spans: "\n".join(
        json.dumps(MessageToDict(encode_spans([span]), use_integers_for_enums=True))
        for span in spans
    ),
    "console": lambda spans: "\n".join(span.to_json() for span in spans),
}


class Recorder:
    def __init__(self):
        self.exporter = InMemorySpanExporter()
        provider = TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        self.tracer = provider.get_tracer("test")

    def span(self, parent, start_ms, end_ms, attributes, error=None):
        context = parent and set_span_in_context(parent)
        span = self.tracer.start_span("s", context, attributes=attributes, start_time=at(start_ms))
        if error:
            span.set_status(StatusCode.ERROR, error)
        span.end(at(end_ms))
        return span

    def export(self, how="one request"):
        return EXPORTS[how](self.exporter.get_finished_spans())


def at(milliseconds):
    return (1_700_000_000_000 + milliseconds) * 1_000_000


def documents(prefix, count):
    return {
        f"{prefix}.{number}.document.{key}": value
        for number in range(count)
        for key, value in {
            "id": number,
            "content": f"Tea's\n“{number}”",
            "score": 0.5,
            "metadata": '{"source": "tea.md"}',
        }.items()
    }


@pytest.fixture
def recorder():
    return Recorder()


@pytest.mark.parametrize("how", EXPORTS)
def test_an_openinference_trace_is_one_case_with_every_context(save, recorder, how):
    server = recorder.span(None, 0, 900, {"http.route": "/ask"})
    asked = {"input.value": '{"question": "Hot?"}', "input.mime_type": "application/json"}
    chain = recorder.span(server, 10, 510, {KIND: "CHAIN", **asked, "output.value": "Yes."})
    found = {KIND: "RETRIEVER", "input.value": "tea heat", **documents("retrieval.documents", 12)}
    outer = recorder.span(chain, 20, 120, found)
    recorder.span(outer, 30, 60, found)
    counts = {"llm.token_count.prompt": 90, "llm.token_count.completion": 3}
    recorder.span(chain, 200, 500, {KIND: "LLM", **counts})

    ((case, record),) = read(save(recorder.export(how))).pairs
    assert (case.id, case.question) == (f"{server.context.trace_id:032x}", "Hot?")
    assert (record.response.answer, record.latency_ms) == ("Yes.", 500.0)
    assert texts(record.response) == [f"Tea's\n“{number}”" for number in range(12)]
    assert record.response.contexts[0] == Context("Tea's\n“0”", "0", "tea.md", 0.5)
    assert record.response.usage == Usage(90, 3)
    assert record.response.timings == {"retrieve": 100.0, "generate": 300.0}


def test_a_rerankers_output_is_what_the_generator_saw(save, recorder):
    root = recorder.span(None, 0, 9, {KIND: "CHAIN", "input.value": "Hot?", "session.id": "s1"})
    recorder.span(root, 1, 2, {KIND: "RETRIEVER", **documents("retrieval.documents", 3)})
    recorder.span(root, 3, 4, {KIND: "RERANKER", **documents("reranker.output_documents", 1)})
    recorder.span(root, 5, 6, {KIND: "LLM", "llm.output_messages.0.message.content": "Yes."})
    found = read(save(recorder.export()))
    (response,) = found.responses
    assert (len(response.contexts), len(response.retrieved), response.answer) == (1, 3, "Yes.")
    assert found.cases[0].group == "s1"


def test_genai_spans_give_ids_without_text(save, recorder):
    root = recorder.span(None, 0, 9, {})
    search = {
        "gen_ai.operation.name": "retrieval",
        "gen_ai.retrieval.query.text": "Hot?",
        "gen_ai.retrieval.documents": '[{"id": "d1", "score": 0.9}]',
    }
    reply = [{"role": "assistant", "parts": [{"type": "text", "content": "Yes"}]}]
    chat = {
        "gen_ai.operation.name": "chat",
        "gen_ai.output.messages": json.dumps(reply),
        "gen_ai.response.finish_reasons": ["length"],
        "gen_ai.usage.input_tokens": 5,
    }
    recorder.span(root, 1, 2, search)
    recorder.span(root, 3, 4, chat)
    found = read(save(recorder.export()))
    (response,) = found.responses
    assert response.contexts == [Context(id="d1", score=0.9)]
    assert (response.answer, response.finish_reason, response.usage) == ("Yes", "length", Usage(5))
    assert "have no text" in found.warnings


def test_a_failed_trace_is_an_error_and_others_are_skipped_aloud(save, recorder):
    recorder.span(None, 0, 1, {KIND: "CHAIN", "input.value": "Hot?"}, error="timed out")
    recorder.span(None, 2, 3, {KIND: "RETRIEVER", "input.value": "__REDACTED__"})
    recorder.span(None, 4, 5, {"http.route": "/health"})
    found = read(save(recorder.export()))
    assert [response.error for response in found.responses] == ["timed out"]
    assert "skipped 2 traces" in found.warnings


def test_traces_without_any_question_are_refused(save, recorder):
    recorder.span(None, 0, 1, {"gen_ai.operation.name": "retrieval"})
    assert "no trace has a question" in refusal(save(recorder.export()))


def test_hex_ids_match_in_either_case_and_times_may_be_numbers(save):
    def span(ids, kind, **more):
        attributes = [
            {"key": key, "value": {"stringValue": value}}
            for key, value in {KIND: kind, **more}.items()
        ]
        times = {"startTimeUnixNano": at(0), "endTimeUnixNano": str(at(4))}
        return dict(zip(("traceId", "spanId", "parentSpanId"), ids, strict=True)) | {
            "attributes": attributes,
            **times,
        }

    spans = [
        span(("AB" * 16, "02" * 8, "CD" * 8), "RETRIEVER"),
        span(("ab" * 16, "cd" * 8, ""), "CHAIN", **{"input.value": "Hot?", "output.value": "Yes"}),
    ]
    (record,) = read(save({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})).records
    assert (record.id, record.response.answer, record.response.contexts) == ("ab" * 16, "Yes", [])
    assert record.latency_ms == 4.0
