"""Finds a question, an answer, documents or tool calls in whatever a traced function handled."""

import json
from typing import Any

from ragmeter.inputs.names import field_path
from ragmeter.parsing.fields import follow
from ragmeter.parsing.responses import as_context

REDACTED = "__REDACTED__"

# The keys under which libraries keep a message's text, or a call's arguments.
_TEXT_KEYS = (
    *("query_str", "content", "text", "parts", "blocks", "messages", "message", "choices"),
    *("candidates", "contents", "kwargs", "data", "args"),
)
_TEXT_TYPES = ("text", "input_text", "output_text", "refusal")
_CALL_TYPES = ("tool_call", "tool_use", "function_call")
_ROLES = {"question": ("user", "human", None), "answer": ("assistant", "ai", "model", None)}
# A model's answer is cut into parts anywhere, even inside a word. A user's parts are whole texts.
_BETWEEN_PARTS = {"question": "\n", "answer": ""}
_MAX_DEPTH = 8


def decoded(value: Any) -> Any:
    """Return what a text spells in JSON, or else the value as it is."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def text_in(value: Any, field: str, depth: int = 0) -> str | None:
    """Return the "question" or "answer": under one of its names, or in its side's last message."""
    if isinstance(value, str):
        return None if value == REDACTED else value
    inner: list[Any] = []
    if isinstance(value, list):
        if parts := [text for item in value if (text := _text_of_part(item)) is not None]:
            return _BETWEEN_PARTS[field].join(parts)
        inner = [item for item in reversed(value) if _role(item) in _ROLES[field]]
    elif isinstance(value, dict):
        inner = _places_of_text(value, field)
    for item in inner if depth < _MAX_DEPTH else ():
        if (text := text_in(item, field, depth + 1)) is not None:
            return text
    return None


def _places_of_text(given: dict[Any, Any], field: str) -> list[Any]:
    if given.keys() == {"args", "kwargs"} and isinstance(given["args"], list):
        named = given["kwargs"] if isinstance(given["kwargs"], dict) else {}
        return [*_under_names(named, field), *given["args"], named]
    places = _under_names(given, field) + [given[key] for key in _TEXT_KEYS if key in given]
    if not places and len(given) == 1 and not given.keys() & {"type", "role"}:
        return list(given.values())
    return places


def _under_names(given: dict[Any, Any], field: str) -> list[Any]:
    return [item for key, item in given.items() if field_path(key) == field]


def _text_of_part(item: object) -> str | None:
    if not isinstance(item, dict) or "role" in item or item.get("thought"):
        return None
    if item.get("type", "text" if "text" in item else None) not in _TEXT_TYPES:
        return None
    text = item.get("text", item.get("content", item.get("refusal")))
    return text if isinstance(text, str) and text != REDACTED else None


def _role(message: object) -> Any:
    role = follow(message, "role") or follow(message, "kwargs.type") or follow(message, "type")
    return role if isinstance(role, str) else None


def documents_in(value: Any) -> list[Any] | None:
    """Return a retriever's output as contexts. An object of unknown form is kept as its JSON."""
    if isinstance(value, dict):
        lists = [key for key, item in value.items() if isinstance(item, list)]
        named = [key for key in lists if field_path(key) == "contexts"]
        if named or (len(lists) == 1 and not _is_context(value)):
            value = value[(named or lists)[0]]
    if value is None or value == REDACTED:
        return None
    items = value if isinstance(value, list) else [value] if value else []
    return [item if _is_context(item) else json.dumps(item, ensure_ascii=False) for item in items]


def _is_context(item: object) -> bool:
    try:
        as_context(item)
    except ValueError:
        return False
    return True


def calls_in(value: Any, depth: int = 0) -> list[tuple[Any, Any]]:
    """Return the name and arguments of each tool call that a model's output asks for."""
    if isinstance(value, dict):
        call = value if value.get("type") in _CALL_TYPES else value.get("function")
        if isinstance(call, dict) and call.get("name"):
            given = (call[key] for key in ("arguments", "input", "args") if key in call)
            return [(call["name"], decoded(next(given, None)))]
        keys = ("choices", "message", "output", "parts", "content", "tool_calls")
        value = [value[key] for key in keys if key in value]
    if not isinstance(value, list) or depth >= _MAX_DEPTH:
        return []
    return [call for item in value for call in calls_in(item, depth + 1)]
