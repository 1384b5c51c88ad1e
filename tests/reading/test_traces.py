"""Traces, as real SDKs record and encode them. scripts/write_trace_files.py made those in files."""

import json
from pathlib import Path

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


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("traces").iterdir()), ids=lambda p: p.name
)
def test_every_sdk_gives_the_same_case(path):
    found = read(path)
    ((case, record),) = found.pairs
    response = record.response
    assert (case.question, case.group) == ("How hot should the water be for green tea?", "s1")
    assert len(bytes.fromhex(case.id)) == 16
    assert response.answer == "Use 80 °C, which is 176 °F."
    assert [(context.id, context.text) for context in response.contexts] == [
        ("d0", 'Green tea\'s leaves scald, so use 80 °C, "never boiling".'),
        ("d1", "绿茶很清香。"),
    ]
    assert (response.usage.input_tokens, response.usage.output_tokens) == (40, 9)
    assert [step.kind for step in response.steps] == ["retrieval", "tool", "model"]
    tool = response.steps[1]
    assert (tool.name, tool.input, tool.output) == ("to_fahrenheit", {"celsius": 80}, 176)
    assert not found.warnings
    assert not case.metadata


@pytest.mark.parametrize("how", EXPORTS)
def test_a_ranking_that_the_sdk_cut_is_warned_of(save, recorder, how):
    root = recorder.span(None, 0, 9, {KIND: "CHAIN", "input.value": "Hot?"})
    recorder.span(root, 1, 2, {KIND: "RETRIEVER", **documents("retrieval.documents", 40)})
    found = read(save(recorder.export(how)))
    assert len(found.responses[0].contexts) == 32
    assert "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in found.warnings


CALL = {"name": "boil", "arguments": '{"cups": 2}'}
ASKING_FOR_A_TOOL = [
    {
        f"llm.output_messages.0.message.tool_calls.0.tool_call.function.{key}": value
        for key, value in CALL.items()
    },
    {"gen_ai.output.messages": json.dumps([{"parts": [{"type": "tool_call", **CALL}]}])},
    {
        "output.mime_type": "application/json",
        "output.value": json.dumps(
            {"output": [{"type": "function_call", **CALL}], "text": {"format": {"type": "text"}}}
        ),
    },
    {
        "mlflow.spanOutputs": json.dumps(
            {"choices": [{"message": {"role": "assistant", "tool_calls": [{"function": CALL}]}}]}
        )
    },
]


@pytest.mark.parametrize("output", ASKING_FOR_A_TOOL)
def test_a_call_that_the_model_asks_for_is_a_step_and_no_answer(save, recorder, output):
    recorder.span(None, 0, 1, {KIND: "LLM", "input.value": "Tea?", **output})
    (response,) = read(save(recorder.export())).responses
    assert response.answer is None
    assert (response.steps[1].name, response.steps[1].input) == ("boil", {"cups": 2})


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (["a", "b"], ["a", "b"]),
        ({"documents": [{"page_content": "a"}], "scores": [1]}, ["a"]),
        ({"hits": []}, []),
        ([{"tea": "green"}], ['{"tea": "green"}']),
    ],
)
def test_a_decorated_function_may_take_and_return_anything(save, recorder, output, expected):
    def observed(kind, **content):
        given = {"type": kind} | {side: json.dumps(value) for side, value in content.items()}
        return {f"langfuse.observation.{key}": value for key, value in given.items()}

    asked = {"args": ["Hot?", "user-1"], "kwargs": {"tenant": "t"}}
    root = recorder.span(None, 0, 9, observed("span", input=asked, output=80))
    recorder.span(root, 1, 2, observed("retriever", output=output))
    ((case, record),) = read(save(recorder.export())).pairs
    assert (case.question, record.response.answer) == ("Hot?", "80")
    assert texts(record.response) == expected


TIMES = ("2026-01-01T00:00:00Z", "2026-01-01T00:00:01Z")
PHOENIX_SPAN = {
    "context": {"trace_id": "ab" * 16, "span_id": "cd" * 8},
    "span_kind": "RETRIEVER",
    "start_time": TIMES[0],
    "end_time": TIMES[1],
    "status_code": "ERROR",
    "status_message": "no index",
    "attributes": {"input.value": "Hot?", "session.id": "s1"},
}
LANGFUSE_OBSERVATION = {
    "traceId": "ab" * 16,
    "id": "cd" * 8,
    "type": "RETRIEVER",
    "startTime": TIMES[0],
    "endTime": TIMES[1],
    "level": "ERROR",
    "statusMessage": "no index",
    "input": {"query": "Hot?"},
}


@pytest.mark.parametrize(
    "export",
    [{"data": [PHOENIX_SPAN]}, {"sessionId": "s1", "observations": [LANGFUSE_OBSERVATION]}],
)
def test_a_failed_search_in_a_servers_export_found_nothing(save, export):
    ((case, record),) = read(save(export)).pairs
    assert (case.question, case.group, record.latency_ms) == ("Hot?", "s1", 1000)
    assert (record.response.error, record.response.contexts) == ("no index", [])
