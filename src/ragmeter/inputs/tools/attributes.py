"""What spans' attributes say, by the OpenInference and the GenAI conventions."""

import json
import re
from typing import Any

from ragmeter.inputs.names import field_path
from ragmeter.inputs.reading import Reading
from ragmeter.inputs.tools.parts import dig
from ragmeter.inputs.tools.spans import Span
from ragmeter.parsing.values import as_count, as_list

_REDACTED = "__REDACTED__"
_DOCUMENT = re.compile(r"(?:retrieval\.|reranker\.output_)documents\.([0-9]{1,6})\.document\.(\w+)")
# The keys under which libraries keep a message's text, or a call's arguments.
_WRAPPERS = (
    *("query_str", "content", "text", "parts", "messages", "message", "choices"),
    *("kwargs", "data", "args"),
)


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
        inner += [value[key] for key in _WRAPPERS if key in value]
        inner = inner or (list(value.values()) if len(value) == 1 else [])
    found = (_find(item, field, roles, depth + 1) for item in inner if depth < 8)
    return next((text for text in found if text is not None), None)


def _role(message: object) -> Any:
    role = dig(message, "role") or dig(message, "kwargs", "type") or dig(message, "type")
    return role if isinstance(role, str) else None


def question_of(span: Span) -> str | None:
    sources = [
        span.attributes.get("gen_ai.retrieval.query.text"),
        span.attributes.get("reranker.query"),
        _decoded(span, "input"),
        _json(span.attributes.get("gen_ai.input.messages")),
    ]
    return next(filter(None, (_find(one, "question", ("user", "human")) for one in sources)), None)


def answer_of(whole: Span | None, llm: Span | None) -> str | None:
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


def documents_of(spans: list[Span], reading: Reading) -> list[Any] | None:
    """Return what the spans found, or None if they don't record it."""
    listed = [documents for span in spans if (documents := _listed(span)) is not None]
    documents = [one for found in listed for one in found]
    if any(isinstance(one, dict) and not one.keys() & {"content", "text"} for one in documents):
        reading.warn(
            "some retrieved documents have no text in the traces, because it is redacted or was "
            "not recorded. Metrics that read the contexts cannot check an answer against them."
        )
    return documents if listed else None


def _listed(span: Span) -> list[Any] | None:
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


def tokens_of(spans: list[Span], keys: tuple[str, ...]) -> int | None:
    counts = [
        as_count(next((span.attributes[key] for key in keys if key in span.attributes), None))
        for span in spans
    ]
    return None if all(count is None for count in counts) else sum(filter(None, counts))


def finish_reason_of(llm: Span) -> Any:
    reasons = as_list(llm.attributes.get("gen_ai.response.finish_reasons"))
    return reasons[0] if reasons else llm.attributes.get("llm.finish_reason")


def metadata_of(span: Span) -> dict[str, Any] | None:
    return _json_object(span.attributes.get("metadata"))


def _json_object(value: object) -> dict[str, Any] | None:
    decoded = _json(value)
    return decoded if isinstance(decoded, dict) else None
