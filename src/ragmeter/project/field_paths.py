"""Guessing where a JSON reply keeps its answer, contexts and token counts."""

from collections.abc import Iterator
from typing import Any

from ragmeter.parsing.contexts import CONTEXT_NAMES
from ragmeter.parsing.fields import normal_name
from ragmeter.parsing.parse import REPLY_NAMES

_DEEPEST = 8
_NOT_AN_ANSWER = ("question", "query", "input", "prompt", "id", "model", "error", "status", "sql")
_PASSAGE_LISTS = ("sources", "hits", "matches", "results", "citations", "references", "evidence")
_SIMPLE_FIELDS: dict[str, type] = {"finish_reason": str, "source_ids": list, "sql": str}
_SIMPLE_FIELDS |= dict.fromkeys(("input_tokens", "output_tokens", "reasoning_tokens"), int)
# Chat APIs wrap their one reply in these, so they are no lists of passages.
_WRAPPERS = ("choices", "candidates", "parts", "messages", "content", "output")

_Found = tuple[str, str, Any]


def suggest_paths(reply: Any) -> dict[str, str]:
    """Return likely `[target.fields]` for a reply."""
    everything = list(_walk(reply, "", ""))
    lists = [found for found in everything if _holds_passages(found)]
    paths: dict[str, str] = {}
    contexts = max(lists, key=_passages_rank, default=None)
    outside = [
        found
        for found in everything
        if not any(found[0].startswith(f"{path}[") for path, _, _ in lists)
    ]
    texts = [
        found for found in outside if isinstance(found[2], str) and found[1] not in _NOT_AN_ANSWER
    ]
    answer = max(texts, key=_answer_rank, default=None)
    if answer and (REPLY_NAMES.get(answer[1]) == "answer" or " " in answer[2].strip()):
        paths["answer"] = answer[0]
    if contexts:
        paths["contexts"] = contexts[0] or "*"
        paths |= _context_paths(contexts[2][0])
    for path, name, value in outside:
        field = REPLY_NAMES.get(name, "").removeprefix("usage.")
        if type(value) is _SIMPLE_FIELDS.get(field):
            paths.setdefault(field, path)
    return paths


def _walk(value: Any, path: str, name: str, depth: int = 0) -> Iterator[_Found]:
    """Yield each value with its path and its key's name. Of a list, only one item is entered."""
    yield path, name, value
    if depth >= _DEEPEST:
        return
    if isinstance(value, dict):
        for key, item in value.items():
            if key and not set(key) & set(".[]*"):
                yield from _walk(
                    item, f"{path}.{key}" if path else key, normal_name(key), depth + 1
                )
    elif isinstance(value, list) and value:
        at = -1 if name == "messages" else 0
        yield from _walk(value[at], f"{path}[{at}]", name, depth + 1)


def _longest_text(item: Any) -> _Found:
    texts = [found for found in _walk(item, "", "") if isinstance(found[2], str)]
    return max(texts, key=lambda found: len(found[2]), default=("", "", ""))


def _is_named_for_passages(name: str) -> bool:
    return REPLY_NAMES.get(name) == "contexts" or name in _PASSAGE_LISTS


def _holds_passages(found: _Found) -> bool:
    _, name, value = found
    if not isinstance(value, list) or not value or not isinstance(value[0], str | dict):
        return False
    is_prose = " " in _longest_text(value[0])[2]
    return _is_named_for_passages(name) or (is_prose and name not in _WRAPPERS)


def _passages_rank(found: _Found) -> tuple[bool, bool, int]:
    text = _longest_text(found[2][0])[2]
    return " " in text, _is_named_for_passages(found[1]), len(text) * len(found[2])


def _answer_rank(found: _Found) -> tuple[bool, int]:
    is_named = REPLY_NAMES.get(found[1]) == "answer" or "answer" in found[1]
    return is_named, len(found[2])


def _context_paths(item: Any) -> dict[str, str]:
    """Return the paths inside one context, but for those that are found without help."""
    if not isinstance(item, dict):
        return {}
    found: dict[str, str] = {}
    leaves = [one for one in _walk(item, "", "") if isinstance(one[2], str | int | float)]
    for path, name, value in sorted(leaves, key=lambda leaf: leaf[0].count(".")):
        field = CONTEXT_NAMES.get(name)
        if field in ("id", "source", "text") or (field == "score" and not isinstance(value, str)):
            found.setdefault(field, path)
    if " " in (longest := _longest_text(item))[2]:
        found.setdefault("text", longest[0])
    return {
        f"contexts.{field}": path
        for field, path in found.items()
        if "." in path or CONTEXT_NAMES.get(normal_name(path)) != field
    }
