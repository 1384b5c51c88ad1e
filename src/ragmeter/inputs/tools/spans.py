"""Spans, from OTLP JSON or from the OpenTelemetry SDK's console exporter."""

import base64
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from ragmeter.inputs.tools.parts import dig, objects
from ragmeter.parsing.limits import MAX_DEPTH, TOO_DEEP
from ragmeter.parsing.values import shown

_HEX = re.compile(r"(?:0x)?([0-9a-fA-F]{16}|[0-9a-fA-F]{32})")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==")
_GENAI_KINDS = {
    "retrieval": "RETRIEVER",
    "chat": "LLM",
    "text_completion": "LLM",
    "generate_content": "LLM",
}
# Prompts and embeddings are most of a trace's size, and a file's traces are all held at once.
_KEPT = (
    *(
        "input.",
        "output.",
        "retrieval.",
        "reranker.output",
        "reranker.query",
        "gen_ai.",
        "session.",
    ),
    *("llm.token_count.", "llm.output_messages.", "llm.finish_reason", "metadata"),
)


class Span(NamedTuple):
    """`kind` is OpenInference's word for it, such as RETRIEVER. Times are in nanoseconds."""

    trace: str
    id: str
    parent: str
    kind: str
    start: int
    end: int
    error: str | None
    attributes: dict[str, Any]


def holds_spans(row: dict[Any, Any]) -> bool:
    return bool(_resources(row) is not None or dig(row, "context", "trace_id"))


def _resources(row: object) -> Any:
    batches = (dig(row, key) for key in ("resourceSpans", "resource_spans", "batches"))
    return next((batch for batch in batches if batch is not None), None)


def spans_in(row: object) -> Iterator[Span]:
    if dig(row, "context", "trace_id"):
        yield _console_span(row)
        return
    for resource in objects(_resources(row), "resourceSpans"):
        for scope in objects(_either(resource, "scopeSpans", "scope_spans"), "scopeSpans"):
            yield from map(_otlp_span, objects(scope.get("spans"), "spans"))


def _either(given: object, *keys: str) -> Any:
    return next((value for key in keys if (value := dig(given, key)) is not None), None)


def _otlp_span(given: dict[str, Any]) -> Span:
    return _span(
        ids=(
            _either(given, "traceId", "trace_id"),
            _either(given, "spanId", "span_id"),
            _either(given, "parentSpanId", "parent_span_id"),
        ),
        start=_either(given, "startTimeUnixNano", "start_time_unix_nano"),
        end=_either(given, "endTimeUnixNano", "end_time_unix_nano"),
        status=given.get("status"),
        attributes=_pairs(given.get("attributes"), 0),
    )


def _console_span(given: Any) -> Span:
    return _span(
        ids=(
            dig(given, "context", "trace_id"),
            dig(given, "context", "span_id"),
            given.get("parent_id"),
        ),
        start=given.get("start_time"),
        end=given.get("end_time"),
        status=given.get("status"),
        attributes=given["attributes"] if isinstance(given.get("attributes"), dict) else {},
    )


def _span(
    ids: tuple[object, object, object],
    start: object,
    end: object,
    status: object,
    attributes: dict[str, Any],
) -> Span:
    trace, span, parent = map(_hex, ids)
    if not trace:
        raise ValueError('a span has no "traceId"')
    operation = _GENAI_KINDS.get(str(attributes.get("gen_ai.operation.name")), "")
    kind = str(attributes.get("openinference.span.kind") or operation).upper()
    failed = _either(status, "code", "status_code") in (2, "2", "STATUS_CODE_ERROR", "ERROR")
    error = str(_either(status, "message", "description") or "the span failed") if failed else None
    kept = {key: value for key, value in attributes.items() if key.startswith(_KEPT)}
    return Span(trace, span, parent, kind, _nanoseconds(start), _nanoseconds(end), error, kept)


def _hex(value: object) -> str:
    """Return an id in lower-case hex. Protobuf's own JSON writer gives base64."""
    text = str(value or "")
    if found := _HEX.fullmatch(text):
        return found[1].lower()
    return base64.b64decode(text).hex() if _BASE64.fullmatch(text) else text


def _nanoseconds(value: object) -> int:
    if isinstance(value, str) and "T" in value:
        return round(datetime.fromisoformat(value).timestamp() * 1e6) * 1000
    text = f"{value:.0f}" if isinstance(value, float) else str(value or 0)
    if not (text.isdecimal() and len(text) <= 20):
        raise ValueError(f"a span's time must be a count of nanoseconds, not {shown(value)}")
    return int(text)


def _pairs(given: object, depth: int) -> dict[str, Any]:
    pairs = objects(given, "attributes")
    return {str(pair.get("key")): _value(pair.get("value"), depth + 1) for pair in pairs}


def _value(given: object, depth: int) -> Any:
    """Unwrap a value such as {"intValue": "7"}."""
    if depth > MAX_DEPTH:
        raise ValueError(f"an attribute {TOO_DEEP}")
    kind, value = next(iter(given.items()), ("", None)) if isinstance(given, dict) else ("", given)
    if kind.startswith("array"):
        return [_value(item, depth + 1) for item in objects(dig(value, "values"), "values")]
    if kind.startswith("kvlist"):
        return _pairs(dig(value, "values"), depth)
    return int(value) if kind.startswith("int") and isinstance(value, str) else value
