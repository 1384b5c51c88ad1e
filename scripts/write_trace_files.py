"""Write the test fixtures in tests/reading/traces with the SDKs whose traces they stand for.

Run it once per SDK, in an environment of its own:

    pip install openai opentelemetry-sdk opentelemetry-exporter-otlp-proto-http mlflow-tracing \
        openinference-instrumentation-openai opentelemetry-util-genai langfuse
    python scripts/write_trace_files.py openinference|genai|langfuse|mlflow

Each SDK traces the same request: a search, a tool call and a model's answer. The model and the
collector are one server on the loopback address, and nothing is sent anywhere else.
"""

import gzip
import json
import os
import sys
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

OUT = Path(__file__).parent.parent / "tests" / "reading" / "traces"
QUESTION = "How hot should the water be for green tea?"
PARTS = ["Use 80 °C", ", which is 176 °F", "."]
TEXTS = ['Green tea\'s leaves scald, so use 80 °C, "never boiling".', "绿茶很清香。"]
MESSAGES = [
    {"role": "system", "content": "Answer from these passages: " + " ".join(TEXTS)},
    {"role": "user", "content": QUESTION},
]
REPLIES = {
    "/v1/chat/completions": {
        "id": "c1",
        "object": "chat.completion",
        "created": 1,
        "model": "small",
        "choices": [
            {
                "index": 0,
                "finish_reason": "stop",
                "message": {"role": "assistant", "content": "".join(PARTS)},
            }
        ],
        "usage": {"prompt_tokens": 40, "completion_tokens": 9, "total_tokens": 49},
    },
    "/v1/responses": {
        "id": "r1",
        "object": "response",
        "created_at": 1,
        "model": "small",
        "status": "completed",
        "text": {"format": {"type": "text"}},
        "output": [
            {
                "type": "reasoning",
                "id": "t1",
                "summary": [{"type": "summary_text", "text": "Perhaps 100 °C?"}],
            },
            {
                "type": "message",
                "id": "m1",
                "role": "assistant",
                "status": "completed",
                "content": [
                    {"type": "output_text", "text": part, "annotations": []} for part in PARTS
                ],
            },
        ],
        "usage": {
            "input_tokens": 40,
            "output_tokens": 9,
            "total_tokens": 49,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    },
}
exported: list[ExportTraceServiceRequest] = []


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body, reply = self.rfile.read(int(self.headers["Content-Length"])), b""
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        if self.path.endswith("/v1/traces"):
            exported.append(ExportTraceServiceRequest.FromString(body))
        else:
            reply = json.dumps(REPLIES[self.path]).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json" if reply else "application/x-protobuf")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_: object) -> None:
        pass


def to_fahrenheit(celsius: int) -> int:
    return round(celsius * 1.8 + 32)


def provider_for(url: str) -> TracerProvider:
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces")))
    return provider


def openinference(url: str) -> None:
    """The Responses API under a span without an output, so the answer is in the model's parts."""
    from openai import OpenAI
    from openinference.instrumentation import (
        OITracer,
        TraceConfig,
        get_retriever_attributes,
        using_session,
    )
    from openinference.instrumentation.openai import OpenAIInstrumentor

    provider = provider_for(url)
    OpenAIInstrumentor().instrument(tracer_provider=provider)
    tracer = OITracer(provider.get_tracer("tea"), TraceConfig())
    documents = [{"id": f"d{n}", "content": text} for n, text in enumerate(TEXTS)]
    with using_session("s1"), provider.get_tracer("web").start_as_current_span("POST /ask"):
        with tracer.start_as_current_span("search", openinference_span_kind="retriever") as span:
            span.set_input(QUESTION)
            span.set_attributes(get_retriever_attributes(documents=documents))
        tracer.tool(to_fahrenheit)(80)
        OpenAI(base_url=f"{url}/v1", api_key="none").responses.create(model="small", input=MESSAGES)


def genai(url: str) -> None:
    os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
    from opentelemetry.util.genai.handler import TelemetryHandler
    from opentelemetry.util.genai.types import InputMessage, OutputMessage, ReasoningPart, TextPart

    handler = TelemetryHandler(tracer_provider=provider_for(url))
    with handler.workflow("ask", conversation_id="s1"):
        with handler.retrieval() as search:
            search.query_text = QUESTION
            search.documents = [{"id": f"d{n}", "content": text} for n, text in enumerate(TEXTS)]
        with handler.tool("to_fahrenheit") as tool:
            tool.arguments, tool.tool_result = {"celsius": 80}, to_fahrenheit(80)
        with handler.inference("openai", request_model="small") as chat:
            chat.input_messages = [
                InputMessage(each["role"], [TextPart(each["content"])]) for each in MESSAGES
            ]
            parts = [ReasoningPart("Perhaps 100 °C?"), *map(TextPart, PARTS)]
            chat.output_messages = [OutputMessage("assistant", parts, "stop")]
            chat.input_tokens, chat.output_tokens = 40, 9


def langfuse(url: str) -> None:
    from langfuse import Langfuse, observe, propagate_attributes
    from langfuse.openai import OpenAI

    client = Langfuse(public_key="none", secret_key="none", base_url=url)

    @observe(as_type="retriever")
    def search(query: str) -> list[dict[str, str]]:
        return [{"id": f"d{n}", "text": text} for n, text in enumerate(TEXTS)]

    @observe()
    def ask(question: str) -> str:
        search(question)
        observe(as_type="tool")(to_fahrenheit)(celsius=80)
        model = OpenAI(base_url=f"{url}/v1", api_key="none")
        reply = model.chat.completions.create(model="small", messages=MESSAGES)
        return reply.choices[0].message.content

    with propagate_attributes(session_id="s1"):
        ask(QUESTION)
    client.flush()
    save("langfuse-observations.json", [{"data": list(observations()), "meta": {}}])


def observations():
    """Yield the exported spans in the client's own type for what Langfuse's API returns."""
    from langfuse.api.commons.types import ObservationV2

    scopes = [s for one in exported for part in one.resource_spans for s in part.scope_spans]
    for span in (span for scope in scopes for span in scope.spans):
        given = {
            pair.key.removeprefix("langfuse.observation."): pair.value.string_value
            for pair in span.attributes
        }
        usage = json.loads(given.get("usage_details", "{}"))
        observation = ObservationV2(
            id=span.span_id.hex(),
            trace_id=span.trace_id.hex(),
            parent_observation_id=span.parent_span_id.hex() or None,
            project_id="tea",
            type=given["type"].upper(),
            name=span.name,
            start_time=datetime.fromtimestamp(span.start_time_unix_nano / 1e9, UTC),
            end_time=datetime.fromtimestamp(span.end_time_unix_nano / 1e9, UTC),
            session_id=given["session.id"],
            input=given["input"],
            output=given["output"],
            usage_details={
                "input": usage.get("prompt_tokens", 0),
                "output": usage.get("completion_tokens", 0),
            },
        )
        yield json.loads(observation.json())


def mlflow(url: str) -> None:
    os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"] = f"{url}/v1/traces"
    os.environ["OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"] = "http/protobuf"
    os.environ["MLFLOW_TRACKING_URI"] = url
    import mlflow
    from mlflow.entities import Document
    from mlflow.tracing.provider import provider
    from mlflow.tracing.trace_manager import InMemoryTraceManager
    from openai import OpenAI

    mlflow.openai.autolog()
    held = []

    @mlflow.trace(span_type="RETRIEVER")
    def search(query: str) -> list[Document]:
        return [Document(text, {"doc_uri": "tea.md"}, f"d{n}") for n, text in enumerate(TEXTS)]

    @mlflow.trace
    def ask(question: str) -> str:
        mlflow.update_current_trace(metadata={"mlflow.trace.session": "s1"})
        # The trace's metadata is no part of OTLP.
        mlflow.get_current_active_span().set_attribute("session.id", "s1")
        with InMemoryTraceManager.get_instance().get_trace(mlflow.get_active_trace_id()) as trace:
            held.append(trace)
        search(question)
        mlflow.trace(to_fahrenheit, span_type="TOOL")(80)
        model = OpenAI(base_url=f"{url}/v1", api_key="none")
        reply = model.chat.completions.create(model="small", messages=MESSAGES)
        return reply.choices[0].message.content

    ask(QUESTION)
    provider.get().force_flush()
    save("mlflow-trace.json", [json.loads(held[0].to_mlflow_trace().to_json())])


def save(name: str, rows: list[object]) -> None:
    OUT.mkdir(exist_ok=True)
    lines = [json.dumps(row, ensure_ascii=False) + "\n" for row in rows]
    (OUT / name).write_text("".join(lines), encoding="utf-8")


def main(name: str) -> None:
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
    server = HTTPServer(("127.0.0.1", 0), Handler)
    Thread(target=server.serve_forever, daemon=True).start()
    sdks = {each.__name__: each for each in (openinference, genai, langfuse, mlflow)}
    sdks[name](f"http://127.0.0.1:{server.server_port}")
    save(f"{name}.jsonl", [MessageToDict(request) for request in exported])


if __name__ == "__main__":
    main(sys.argv[1])
