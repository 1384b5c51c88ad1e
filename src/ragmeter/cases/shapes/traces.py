"""Traces as rows: one case per trace, by the OpenInference and the GenAI conventions."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from ragmeter.cases.columns import field_path
from ragmeter.cases.reading import Reading, Rows
from ragmeter.cases.shapes.parts import dig
from ragmeter.cases.shapes.spans import Span, spans_in
from ragmeter.data.values import as_count, as_list
from ragmeter.text.safe import counted

_REDACTED = "__REDACTED__"
_DOCUMENT = re.compile(r"(?:retrieval\.|reranker\.output_)documents\.([0-9]{1,6})\.document\.(\w+)")
_STAGES = {"RETRIEVER": "retrieve", "RERANKER": "rerank", "LLM": "generate"}
_TOKENS = {
    "input_tokens": ("llm.token_count.prompt", "gen_ai.usage.input_tokens"),
    "output_tokens": ("llm.token_count.completion", "gen_ai.usage.output_tokens"),
    "reasoning_tokens": (
        "llm.token_count.completion_details.reasoning",
        "gen_ai.usage.reasoning.output_tokens",
    ),
}


def trace_rows(rows: Rows, reading: Reading) -> Rows:
    """Yield a row per trace that has a question. A trace's spans may be anywhere in the file."""
    traces: dict[str, dict[str, Span]] = {}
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


def _start(spans: Iterable[Span]) -> int:
    return min(span.start for span in spans)


def _row(by_id: dict[str, Span], reading: Reading) -> dict[str, Any]:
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
    retrieved, reranked = (_documents(stages[kind], reading) for kind in ("RETRIEVER", "RERANKER"))
    timings: Counter[str] = Counter()
    for kind, name in _STAGES.items():
        for span in stages[kind]:
            timings[name] += span.end - span.start
    covered = [top] if top in wrappers else spans
    elapsed = max(span.end for span in covered) - _start(covered)
    return {
        "question": next(filter(None, map(_question, filter(None, askers))), None),
        "group": next(filter(None, (span.attributes.get("session.id") for span in spans)), None),
        "answer": _answer(whole, llm),
        "contexts": retrieved if reranked is None else reranked,
        "retrieved": None if reranked is None else retrieved,
        "finish_reason": llm and _finish_reason(llm),
        "usage": {name: _tokens(stages["LLM"], keys) for name, keys in _TOKENS.items()},
        "timings": {name: time / 1e6 for name, time in timings.items() if time > 0},
        "latency_ms": elapsed / 1e6 if elapsed > 0 and _start(covered) else None,
        "error": top.error or (llm and not whole and llm.error) or None,
        "metadata": _metadata(top),
    }


def _ancestors(span: Span, by_id: dict[str, Span]) -> list[Span]:
    found: dict[str, Span] = {}
    while span.parent in by_id and span.parent not in found:
        found[span.parent] = span = by_id[span.parent]
    return list(found.values())


def _is_nested(span: Span, by_id: dict[str, Span]) -> bool:
    """Say whether a span is a step of a larger one of its kind, which reports the same work."""
    return any(
        outer.kind == span.kind
        and (span.kind != "LLM" or _tokens([outer], _TOKENS["input_tokens"]))
        for outer in _ancestors(span, by_id)
    )


def _encloses(span: Span, stages: dict[str, list[Span]], by_id: dict[str, Span]) -> bool:
    if not span.attributes.keys() & {"input.value", "output.value", "gen_ai.input.messages"}:
        return False
    inner = [one for kind in stages.values() for one in kind]
    return all(any(outer is span for outer in _ancestors(one, by_id)) for one in inner)


def _decoded(span: Span, side: str) -> Any:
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
        wrappers = (
            "query_str",
            "content",
            "text",
            "parts",
            "messages",
            "message",
            "choices",
            "kwargs",
            "data",
            "args",
        )
        inner += [value[key] for key in wrappers if key in value]
        inner = inner or (list(value.values()) if len(value) == 1 else [])
    found = (_find(item, field, roles, depth + 1) for item in inner if depth < 8)
    return next((text for text in found if text is not None), None)


def _role(message: object) -> Any:
    role = dig(message, "role") or dig(message, "kwargs", "type") or dig(message, "type")
    return role if isinstance(role, str) else None


def _question(span: Span) -> str | None:
    sources = [
        span.attributes.get("gen_ai.retrieval.query.text"),
        span.attributes.get("reranker.query"),
        _decoded(span, "input"),
        _json(span.attributes.get("gen_ai.input.messages")),
    ]
    return next(filter(None, (_find(one, "question", ("user", "human")) for one in sources)), None)


def _answer(whole: Span | None, llm: Span | None) -> str | None:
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


def _documents(spans: list[Span], reading: Reading) -> list[dict[str, Any]] | None:
    """Return what the spans found, or None if they don't record it."""
    documents: list[Any] = []
    for span in spans:
        numbered: dict[int, dict[str, Any]] = {}
        for key, value in span.attributes.items():
            if found := _DOCUMENT.fullmatch(key):
                part = _json(value) if found[2] == "metadata" else value
                is_lost = value == _REDACTED or (
                    found[2] == "metadata" and not isinstance(part, dict)
                )
                numbered.setdefault(int(found[1]), {})[found[2]] = None if is_lost else part
        documents += [numbered[number] for number in sorted(numbered)]
        documents += as_list(_json(span.attributes.get("gen_ai.retrieval.documents"))) or []
    if any(
        isinstance(one, dict) and not (one.get("content") or one.get("text")) for one in documents
    ):
        reading.warn(
            "some retrieved documents have no text in the traces, because it is redacted or was "
            "not recorded. Metrics that read the contexts cannot check an answer against them."
        )
    known = [
        one
        for one in documents
        if not isinstance(one, dict) or any(v is not None for v in one.values())
    ]
    # GenAI spans list their documents only on request, so there an absent list is no empty one.
    is_recorded = any(
        "gen_ai.retrieval.documents" in span.attributes
        or "gen_ai.operation.name" not in span.attributes
        for span in spans
    )
    return known if known or (is_recorded and not documents) else None


def _tokens(spans: list[Span], keys: tuple[str, ...]) -> int | None:
    counts = [
        as_count(next((span.attributes[key] for key in keys if key in span.attributes), None))
        for span in spans
    ]
    return None if all(count is None for count in counts) else sum(filter(None, counts))


def _finish_reason(llm: Span) -> Any:
    reasons = as_list(llm.attributes.get("gen_ai.response.finish_reasons"))
    return reasons[0] if reasons else llm.attributes.get("llm.finish_reason")


def _metadata(span: Span) -> dict[str, Any] | None:
    metadata = _json(span.attributes.get("metadata"))
    return metadata if isinstance(metadata, dict) else None
