"""Conversations become one case per reply: ragas's, DeepEval's, Azure's and plain chat logs."""

from collections.abc import Sequence
from typing import Any

from ragmeter.inputs.fields import as_turn
from ragmeter.inputs.identity import question_id
from ragmeter.inputs.names import field_path
from ragmeter.inputs.reading import Place, Reading, Rows
from ragmeter.inputs.tools.deepeval import deepeval_contexts
from ragmeter.inputs.tools.parts import Shape, dig, has_nested_question, keys_by_name, question_key
from ragmeter.parsing.values import as_id, as_list, plain

_LOGS = ("messages", "conversation", "conversations", "turns")
_SHARED = ("split", "group", "category", "metadata")


def recognise(row: dict[Any, Any], reading: Reading) -> Shape | None:
    key = _log_key(row, reading)
    if key is None or has_nested_question(row, reading):
        return None
    return _conversation if question_key(row, reading) is None or _is_log(row[key]) else None


def _log_key(row: dict[Any, Any], reading: Reading) -> Any:
    question = question_key(row, reading)
    names = keys_by_name(row)
    return (
        next((names[name] for name in _LOGS if name in names), None)
        if question is None
        else question
    )


def _is_log(value: object) -> bool:
    if isinstance(value, str):
        return value.startswith(("[{'content': ", '[{"content": ', "[{'role': ", '[{"role": '))
    first = dig(plain(value), "0") if isinstance(value, list) or hasattr(value, "tolist") else None
    return isinstance(first, dict) and "content" in first


def _conversation(place: Place, row: dict[Any, Any], reading: Reading) -> Rows:
    key = _log_key(row, reading)
    if question_key(row, reading) is not None and not _is_log(row[key]):
        yield place, row
        return
    messages = as_list(dig(row[key], "messages") or row[key]) or []
    outer = {name: value for name, value in row.items() if name != key}
    if "scenario" in outer:  # DeepEval's context is background for the whole conversation
        outer.pop("context", None)
    reading.notes.shape = reading.notes.shape or "conversations in"
    exchanges = exchanges_of(messages, reading)
    if (context := dig(row[key], "context")) is not None:
        for exchange in exchanges:
            exchange.setdefault("contexts", context)
    yield from turn_rows(place, outer, exchanges, reading)


def exchanges_of(messages: Sequence[Any], reading: Reading) -> list[dict[str, Any]]:
    """Pair what the user said with each reply. System and tool messages are no part of either."""
    history: list[dict[str, str]] = []
    exchanges: list[dict[str, Any]] = []
    for message in messages:
        try:
            turn = as_turn(message)
        except ValueError as error:
            raise ValueError(f"a conversation {error}") from None
        is_open = bool(exchanges) and history[-1]["role"] == "user"
        if turn.role == "user":
            exchange = {"question": turn.content, "history": list(history)}
            exchanges[len(exchanges) - is_open :] = [exchange]
        elif turn.role != "assistant" or (not turn.content and _calls_tools(message)):
            continue
        elif exchanges:
            exchanges[-1] |= {"answer": turn.content, **_reply_fields(message, reading)}
        history.append({"role": turn.role, "content": turn.content})
    if not exchanges:
        raise ValueError("the conversation has no message from the user, so it has no question")
    if reading.answers and len(exchanges) > 1 and "answer" not in exchanges[-1]:
        exchanges.pop()
    return exchanges


def _calls_tools(message: object) -> bool:
    return bool(dig(message, "tool_calls") or dig(message, "function_call"))


def _reply_fields(message: object, reading: Reading) -> dict[str, Any]:
    """Return the contexts, labels and the like that a reply carries beside its text."""
    fields = {}
    for key, value in message.items() if isinstance(message, dict) else ():
        path = field_path(key)
        if key == "retrieval_context":
            value = deepeval_contexts(key, value, reading)
        if path and value is not None and path not in ("id", "answer", "question", "metadata"):
            fields[path if path == "contexts" else key] = dig(value, "citations") or value
    return fields


def turn_rows(
    place: Place, outer: dict[Any, Any], exchanges: list[dict[str, Any]], reading: Reading
) -> Rows:
    """Yield a conversation's cases, in one group. The labels of the whole go to its last turn."""
    paths = {key: (field_path(key) or "metadata").partition(".")[0] for key in outer}
    shared = {key: value for key, value in outer.items() if paths[key] in _SHARED}
    last = {key: value for key, value in outer.items() if paths[key] not in (*_SHARED, "id")}
    name = next((as_id(outer[key]) for key in outer if paths[key] == "id"), None)
    if len(exchanges) > 1 and "group" not in paths.values():
        questions = [str(exchange["question"]) for exchange in exchanges]
        shared["group"] = name or question_id("", questions).replace("q-", "c-")
    for number, exchange in enumerate(exchanges, 1):
        own = {"id": f"{name}-{number}" if len(exchanges) > 1 else name} if name else {}
        labels = last if number == len(exchanges) else {}
        yield f"{reading.where(place)}, turn {number}", own | shared | labels | exchange
