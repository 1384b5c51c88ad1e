"""Finds the spans in OTLP, as JSON or protobuf, and in the exports of tracing tools."""

import base64
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from ragmeter.inputs.traces import OTLP_KEYS, is_span, listed_spans
from ragmeter.inputs.traces.conventions import TraceSpan, activity_of
from ragmeter.parsing.fields import follow
from ragmeter.parsing.limits import MAX_DEPTH, TOO_DEEP
from ragmeter.parsing.values import as_objects, shown

_HEX = re.compile(r"(?:0x)?([0-9a-fA-F]{16}|[0-9a-fA-F]{32})")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==")
_FAILED = (2, "2", "STATUS_CODE_ERROR", "ERROR")
_SDK_ATTRIBUTES = 128
_NO_TRACE = 'a span has no "traceId"'


def spans_in(row: Any) -> Iterator[TraceSpan]:
    """Yield the spans of a JSON value, or raise ValueError with what is wrong."""
    if not isinstance(row, dict):
        return
    if (resources := _either(row, *OTLP_KEYS)) is not None:
        for resource in as_objects(resources, "resourceSpans"):
            for scope in as_objects(_either(resource, "scopeSpans", "scope_spans"), "scopeSpans"):
                yield from map(_otlp_span, as_objects(scope.get("spans"), "spans"))
        return
    session = _session_of_export(row)
    for given in [row] if is_span(row) else as_objects(listed_spans(row), "spans"):
        if "startTime" in given:
            span = _langfuse_span(given)
        else:
            span = _console_span(given) if "context" in given else _otlp_span(given)
        span.did.session = span.did.session or session
        yield span


def _either(given: object, *keys: str) -> Any:
    if isinstance(given, dict):
        for key in keys:
            if (value := given.get(key)) is not None:
                return value
    return None


def _session_of_export(row: dict[str, Any]) -> Any:
    """Return the session, which Langfuse and MLflow keep on the trace and not on its spans."""
    about = follow(row, "info.trace_metadata") or row.get("trace_metadata")
    return _either(about, "mlflow.trace.session") or _either(row.get("trace", row), "sessionId")


def _otlp_span(given: dict[str, Any]) -> TraceSpan:
    """Read a span of OTLP's JSON, or of MLflow's, which has the attributes in one object."""
    attributes = given.get("attributes")
    is_mlflow = isinstance(attributes, dict) and "trace_id" in given
    return _span(
        name=given.get("name"),
        ids=(
            _either(given, "traceId", "trace_id"),
            _either(given, "spanId", "span_id"),
            _either(given, "parentSpanId", "parent_span_id"),
        ),
        start=_either(given, "startTimeUnixNano", "start_time_unix_nano"),
        end=_either(given, "endTimeUnixNano", "end_time_unix_nano"),
        status=given.get("status"),
        attributes=given["attributes"] if is_mlflow else _pairs(attributes, 0),
        dropped=_either(given, "droppedAttributesCount", "dropped_attributes_count"),
    )


def _console_span(given: dict[str, Any]) -> TraceSpan:
    """Read a span of the SDK's console exporter, or of Phoenix's API, which is much the same."""
    attributes = given["attributes"] if isinstance(given.get("attributes"), dict) else {}
    return _span(
        name=given.get("name"),
        ids=(
            follow(given, "context.trace_id"),
            follow(given, "context.span_id"),
            given.get("parent_id"),
        ),
        start=given.get("start_time"),
        end=given.get("end_time"),
        status=given.get("status")
        or {"code": given.get("status_code"), "message": given.get("status_message")},
        attributes={"openinference.span.kind": given.get("span_kind")} | attributes,
        dropped=len(attributes) == _SDK_ATTRIBUTES,  # this exporter does not count them
    )


def _langfuse_span(given: dict[str, Any]) -> TraceSpan:
    """Turn an observation of Langfuse's API back into the span that its SDK sent."""
    fields = {name: given.get(name) for name in ("type", "input", "output")}
    fields["usage_details"] = _either(given, "usageDetails", "usage")
    attributes = {f"langfuse.observation.{name}": value for name, value in fields.items()}
    return _span(
        name=given.get("name"),
        ids=(given.get("traceId"), given.get("id"), given.get("parentObservationId")),
        start=given["startTime"],
        end=given.get("endTime") or given["startTime"],
        status={"code": given.get("level"), "message": given.get("statusMessage")},
        attributes=attributes | {"session.id": given.get("sessionId")},
    )


def _span(
    name: object,
    ids: tuple[object, object, object],
    start: object,
    end: object,
    status: object,
    attributes: dict[str, Any],
    dropped: object = None,
) -> TraceSpan:
    trace, span, parent = map(_hex, ids)
    if not trace:
        raise ValueError(_NO_TRACE)
    error = None
    if _either(status, "code", "status_code") in _FAILED:
        error = str(_either(status, "message", "description") or "")
    did = activity_of(str(name or ""), attributes, error, is_cut=dropped not in (None, 0, "0"))
    return TraceSpan(trace, span, parent, _nanoseconds(start), _nanoseconds(end), did)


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


def spans_in_protobuf(body: bytes) -> Iterator[TraceSpan]:
    """Yield the spans of an OTLP request, or raise ValueError with what is wrong."""
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    try:
        request = TracesData.FromString(body)  # the same bytes as the collector's request
    except DecodeError:
        raise ValueError("it is not an OTLP request of traces in protobuf") from None
    scopes = (scope for resource in request.resource_spans for scope in resource.scope_spans)
    for span in (span for scope in scopes for span in scope.spans):
        if not span.trace_id:
            raise ValueError(_NO_TRACE)
        error = span.status.message if span.status.code in _FAILED else None
        attributes = _protobuf_pairs(span.attributes)
        did = activity_of(span.name, attributes, error, is_cut=span.dropped_attributes_count > 0)
        ids = span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()
        yield TraceSpan(*ids, span.start_time_unix_nano, span.end_time_unix_nano, did)


def _protobuf_pairs(pairs: Any) -> dict[str, Any]:
    return {pair.key: pair.value.string_value or _protobuf_value(pair.value) for pair in pairs}


def _protobuf_value(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_protobuf_value(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return _protobuf_pairs(value.kvlist_value.values)
    return None if kind in (None, "bytes_value") else getattr(value, kind)
