"""Reads OpenTelemetry traces as rows, one case for each trace.

Spans come from OTLP JSON or the SDK's console exporter. Their attributes are read by the
OpenInference and the GenAI conventions.
"""

import base64
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from ragmeter.inputs.columns import field_path
from ragmeter.inputs.state import RawRows, ReadState
from ragmeter.parsing.fields import follow
from ragmeter.parsing.limits import MAX_DEPTH, TOO_DEEP
from ragmeter.parsing.values import as_count, as_list, as_objects, shown
from ragmeter.text.safe import counted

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
    "input.",
    "output.",
    "retrieval.",
    "reranker.output",
    "reranker.query",
    "gen_ai.",
    "session.",
    "llm.token_count.",
    "llm.output_messages.",
    "llm.finish_reason",
    "metadata",
)


class TraceSpan(NamedTuple):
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
    return bool(_resources(row) is not None or follow(row, "context.trace_id"))


def _resources(row: object) -> Any:
    return _either(row, "resourceSpans", "resource_spans", "batches")


def spans_in(row: object) -> Iterator[TraceSpan]:
    if follow(row, "context.trace_id"):
        yield _console_span(row)
        return
    for resource in as_objects(_resources(row), "resourceSpans"):
        for scope in as_objects(_either(resource, "scopeSpans", "scope_spans"), "scopeSpans"):
            yield from map(_otlp_span, as_objects(scope.get("spans"), "spans"))


def _either(given: object, *keys: str) -> Any:
    return next((value for key in keys if (value := follow(given, key)) is not None), None)


def _otlp_span(given: dict[str, Any]) -> TraceSpan:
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


def _console_span(given: Any) -> TraceSpan:
    return _span(
        ids=(
            follow(given, "context.trace_id"),
            follow(given, "context.span_id"),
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
) -> TraceSpan:
    trace, span, parent = map(_hex, ids)
    if not trace:
        raise ValueError('a span has no "traceId"')
    operation = _GENAI_KINDS.get(str(attributes.get("gen_ai.operation.name")), "")
    kind = str(attributes.get("openinference.span.kind") or operation).upper()
    failed = _either(status, "code", "status_code") in (2, "2", "STATUS_CODE_ERROR", "ERROR")
    error = str(_either(status, "message", "description") or "the span failed") if failed else None
    kept = {key: value for key, value in attributes.items() if key.startswith(_KEPT)}
    return TraceSpan(trace, span, parent, kind, _nanoseconds(start), _nanoseconds(end), error, kept)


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
    pairs = as_objects(given, "attributes")
    return {str(pair.get("key")): _value(pair.get("value"), depth + 1) for pair in pairs}


def _value(given: object, depth: int) -> Any:
    """Unwrap a value such as {"intValue": "7"}."""
    if depth > MAX_DEPTH:
        raise ValueError(f"an attribute {TOO_DEEP}")
    kind, value = next(iter(given.items()), ("", None)) if isinstance(given, dict) else ("", given)
    if kind.startswith("array"):
        return [_value(item, depth + 1) for item in as_objects(follow(value, "values"), "values")]
    if kind.startswith("kvlist"):
        return _pairs(follow(value, "values"), depth)
    return int(value) if kind.startswith("int") and isinstance(value, str) else value


_REDACTED = "__REDACTED__"
_DOCUMENT = re.compile(r"(?:retrieval\.|reranker\.output_)documents\.([0-9]{1,6})\.document\.(\w+)")
# The keys under which libraries keep a message's text, or a call's arguments.
_TEXT_KEYS = (
    *("query_str", "content", "text", "parts", "messages", "message", "choices"),
    *("kwargs", "data", "args"),
)


def _decoded(span: TraceSpan, side: str) -> Any:
    """Return input.value or output.value, decoded if it is JSON."""
    value = span.attributes.get(f"{side}.value")
    is_json = "json" in str(span.attributes.get(f"{side}.mime_type"))
    return _json(value) if is_json else value


def _json(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def _find(value: Any, field: str, roles: tuple[str, ...], depth: int = 0) -> str | None:
    """Return the text under a name of the field, or in the last message of one of the roles."""
    if isinstance(value, str):
        return None if value == _REDACTED else value
    inner: list[Any] = []
    if isinstance(value, list):
        inner = [item for item in reversed(value) if _role(item) in (*roles, "text", None)]
    elif isinstance(value, dict):
        inner = [item for key, item in value.items() if field_path(key) == field]
        inner += [value[key] for key in _TEXT_KEYS if key in value]
        inner = inner or (list(value.values()) if len(value) == 1 else [])
    found = (_find(item, field, roles, depth + 1) for item in inner if depth < 8)
    return next((text for text in found if text is not None), None)


def _role(message: object) -> Any:
    role = follow(message, "role") or follow(message, "kwargs.type") or follow(message, "type")
    return role if isinstance(role, str) else None


def question_of(span: TraceSpan) -> str | None:
    sources = [
        span.attributes.get("gen_ai.retrieval.query.text"),
        span.attributes.get("reranker.query"),
        _decoded(span, "input"),
        _json(span.attributes.get("gen_ai.input.messages")),
    ]
    return next(filter(None, (_find(one, "question", ("user", "human")) for one in sources)), None)


def answer_of(whole: TraceSpan | None, llm: TraceSpan | None) -> str | None:
    for span in filter(None, (whole, llm)):
        sources = [
            span.attributes.get("llm.output_messages.0.message.content"),
            _json(span.attributes.get("gen_ai.output.messages")),
            _decoded(span, "output"),
        ]
        for source in sources:
            if (text := _find(source, "answer", ("assistant", "ai"))) is not None:
                return text
    return None


def documents_of(spans: list[TraceSpan], reading: ReadState) -> list[Any] | None:
    """Return what the spans found, or None if they don't record it."""
    listed = [documents for span in spans if (documents := _listed(span)) is not None]
    documents = [one for found in listed for one in found]
    if any(isinstance(one, dict) and not one.keys() & {"content", "text"} for one in documents):
        reading.warn(
            "some retrieved documents have no text in the traces, because it is redacted or was "
            "not recorded. Metrics that read the contexts cannot check an answer against them."
        )
    return documents if listed else None


def _listed(span: TraceSpan) -> list[Any] | None:
    numbered: dict[int, dict[str, Any]] = {}
    for key, value in span.attributes.items():
        if found := _DOCUMENT.fullmatch(key):
            document = numbered.setdefault(int(found[1]), {})
            if found[2] == "metadata":
                document["metadata"] = _json_object(value)
            elif value != _REDACTED:
                document[found[2]] = value
    # GenAI spans list their documents only on request, so there an absent list is no empty one.
    if not numbered and "gen_ai.operation.name" in span.attributes:
        return as_list(_json(span.attributes.get("gen_ai.retrieval.documents")))
    return [{"id": None} | numbered[number] for number in sorted(numbered)]


def tokens_of(spans: list[TraceSpan], keys: tuple[str, ...]) -> int | None:
    counts = [
        as_count(next((span.attributes[key] for key in keys if key in span.attributes), None))
        for span in spans
    ]
    return None if all(count is None for count in counts) else sum(filter(None, counts))


def finish_reason_of(llm: TraceSpan) -> Any:
    reasons = as_list(llm.attributes.get("gen_ai.response.finish_reasons"))
    return reasons[0] if reasons else llm.attributes.get("llm.finish_reason")


def metadata_of(span: TraceSpan) -> dict[str, Any] | None:
    return _json_object(span.attributes.get("metadata"))


def _json_object(value: object) -> dict[str, Any] | None:
    decoded = _json(value)
    return decoded if isinstance(decoded, dict) else None


_STAGES = {"RETRIEVER": "retrieve", "RERANKER": "rerank", "LLM": "generate"}
_TOKENS = {
    "input_tokens": ("llm.token_count.prompt", "gen_ai.usage.input_tokens"),
    "output_tokens": ("llm.token_count.completion", "gen_ai.usage.output_tokens"),
    "reasoning_tokens": (
        "llm.token_count.completion_details.reasoning",
        "gen_ai.usage.reasoning.output_tokens",
    ),
}


def trace_rows(rows: RawRows, reading: ReadState) -> RawRows:
    """Yield a row per trace that has a question. A trace's spans may be anywhere in the file."""
    traces: dict[str, dict[str, TraceSpan]] = {}
    for place, row in rows:
        try:
            for span in spans_in(row):
                spans = traces.setdefault(span.trace, {})
                spans[span.id or str(len(spans))] = span  # an exporter may send a span twice
        except ValueError as error:
            raise reading.error(place, str(error)) from None
    reading.notes.shape = "traces in"
    skipped = 0
    for name, spans in sorted(traces.items(), key=lambda pair: _start(pair[1].values())):
        try:
            row = _row(spans, reading)
        except ValueError as error:
            raise reading.error(f"trace {name}", str(error)) from None
        if row["question"]:
            yield f"trace {name}", {"id": name, **row}
        else:
            skipped += 1
    cause = (
        "input.value or gen_ai.retrieval.query.text is absent or redacted, or the trace is not "
        "one of a RAG system"
    )
    if skipped == len(traces):
        raise reading.error(None, f"no trace has a question: {cause}")
    if skipped:
        reading.warn(f"skipped {counted(skipped, 'trace')} without a question: {cause}.")


def _start(spans: Iterable[TraceSpan]) -> int:
    return min(span.start for span in spans)


def _row(by_id: dict[str, TraceSpan], reading: ReadState) -> dict[str, Any]:
    spans = sorted(by_id.values(), key=lambda span: (span.start, -span.end, span.parent in by_id))
    stages = {
        kind: [span for span in spans if span.kind == kind and not _is_nested(span, by_id)]
        for kind in _STAGES
    }
    wrappers = [span for span in spans if span.kind not in (*_STAGES, "EMBEDDING", "TOOL")]
    # The outermost span with an input is the whole request, even under a web server's span.
    whole = next((span for span in wrappers if _encloses(span, stages, by_id)), None)
    top = whole or next((span for span in spans if span.parent not in by_id), spans[0])
    llm = stages["LLM"][-1] if stages["LLM"] else None
    askers = [whole, *stages["RETRIEVER"], *stages["RERANKER"], *stages["LLM"][:1]]
    retrieved, reranked = (
        documents_of(stages[kind], reading) for kind in ("RETRIEVER", "RERANKER")
    )
    timings: Counter[str] = Counter()
    for kind, name in _STAGES.items():
        for span in stages[kind]:
            timings[name] += span.end - span.start
    covered = [top] if top in wrappers else spans
    elapsed = max(span.end for span in covered) - _start(covered)
    return {
        "question": next(filter(None, map(question_of, filter(None, askers))), None),
        "group": next(filter(None, (span.attributes.get("session.id") for span in spans)), None),
        "answer": answer_of(whole, llm),
        "contexts": retrieved if reranked is None else reranked,
        "retrieved": None if reranked is None else retrieved,
        "finish_reason": llm and finish_reason_of(llm),
        "usage": {name: tokens_of(stages["LLM"], keys) for name, keys in _TOKENS.items()},
        "timings": {name: time / 1e6 for name, time in timings.items() if time > 0},
        "latency_ms": elapsed / 1e6 if elapsed > 0 and _start(covered) else None,
        "error": top.error or (llm and not whole and llm.error) or None,
        "metadata": metadata_of(top),
    }


def _ancestors(span: TraceSpan, by_id: dict[str, TraceSpan]) -> list[TraceSpan]:
    found: dict[str, TraceSpan] = {}
    while span.parent in by_id and span.parent not in found:
        found[span.parent] = by_id[span.parent]
        span = by_id[span.parent]
    return list(found.values())


def _is_nested(span: TraceSpan, by_id: dict[str, TraceSpan]) -> bool:
    """Say whether a span is a step of a larger one of its kind, which reports the same work."""
    return any(
        outer.kind == span.kind
        and (span.kind != "LLM" or tokens_of([outer], _TOKENS["input_tokens"]))
        for outer in _ancestors(span, by_id)
    )


def _encloses(
    span: TraceSpan, stages: dict[str, list[TraceSpan]], by_id: dict[str, TraceSpan]
) -> bool:
    if not span.attributes.keys() & {"input.value", "output.value", "gen_ai.input.messages"}:
        return False
    inner = [one for kind in stages.values() for one in kind]
    return all(any(outer is span for outer in _ancestors(one, by_id)) for one in inner)
