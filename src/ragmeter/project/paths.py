"""Guessing the `[target.fields]` paths of a reply, or of a stream of events."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from ragmeter.parsing.fields import normal_name
from ragmeter.parsing.responses import CONTEXT_NAMES, REPLY_NAMES
from ragmeter.parsing.steps import STEP_KEYS, as_steps
from ragmeter.targets.streams import KIND_KEYS, Event, as_step, texts_in, values_at

_DEEPEST = 8
_NOT_AN_ANSWER = ("question", "query", "input", "prompt", "id", "model", "error", "status", "sql")
_PASSAGE_LISTS = ("sources", "hits", "matches", "results", "citations", "references", "evidence")
_SIMPLE_FIELDS: dict[str, type] = {"finish_reason": str, "source_ids": list, "sql": str}
_SIMPLE_FIELDS |= dict.fromkeys(("input_tokens", "output_tokens", "reasoning_tokens"), int)
# Chat APIs wrap their one reply in these, so they are no lists of passages.
_WRAPPERS = ("choices", "candidates", "parts", "messages", "content", "output")
# A value inside a reply: its path, the normalised name of its key, and the value.
_Found = tuple[str, str, Any]

_SESSION = re.compile(r"(?:thread|conversation|session|chat)(?:_?id)?")
_TOOL = re.compile(r"tool|function_call|\bsteps?\b")
_PASSAGE = re.compile("doc|source|context|passage|citation")
_THINKING = re.compile("think|thought|reasoning")
_ABOUT_THE_EVENT = re.compile(r"(?:^|_)(?:id|at|time|timestamp|created|role|object|reason)$")
_PROGRESS = re.compile("status|progress|search|retriev|source|ping")
_ANSWER_PIECE = re.compile("answer|token|delta|text|content|chunk|message|response")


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
        paths["contexts"] = _through_lists(contexts[0]) or "*"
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
    inner = value[0].values() if isinstance(value[0], dict) else ()
    if not _is_named_for_passages(name) and any(_is_list_of_passages(each) for each in inner):
        return False  # a list of searches, each with its own passages
    is_prose = " " in _longest_text(value[0])[2]
    return _is_named_for_passages(name) or (is_prose and name not in _WRAPPERS)


def _is_list_of_passages(value: Any) -> bool:
    return _holds_passages(("", "", value)) and isinstance(value[0], dict)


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


def session_path(replies: Sequence[Any]) -> str | None:
    """Return where a reply, or one of a stream's events, names its thread."""
    for reply in replies:
        for path, name, value in _walk(reply, "", ""):
            is_named = _SESSION.fullmatch(name) or _SESSION.fullmatch(normal_name(path))
            if is_named and "[" not in path and type(value) in (str, int):
                return path
    return None


def suggest_stream_paths(events: Sequence[dict[str, Any]]) -> dict[str, str]:
    """Return likely `[target.fields]` for a stream."""
    kind_key = max(KIND_KEYS, key=lambda key: len({str(event.get(key)) for event in events}))
    # Each event goes with the selector of its kind, such as "[type=token]".
    tagged = [
        (f"[{kind_key}={event[kind_key]}]" if kind_key in event else "", event) for event in events
    ]
    steps = _steps_path(tagged, kind_key)
    every = [Event(event) for event in events]
    in_steps = {id(event.data) for _, event in values_at(every, steps)} if steps else set()
    # An event that is a step says nothing else, but a last event may list the steps beside more.
    others = [
        (tag, event)
        for tag, event in tagged
        if id(event) not in in_steps or event.keys() & STEP_KEYS
    ]
    contexts = _stream_contexts(others, every)
    passages = values_at(every, contexts["contexts"]) if contexts else []
    in_passages = {id(text) for value, _ in passages for _, text in texts_in(value)}
    paths = _stream_texts(others, every, in_passages) | contexts
    if steps:
        paths["steps"] = steps
    for _, event in others:
        simple = {key: path for key, path in suggest_paths(event).items() if key in _SIMPLE_FIELDS}
        paths |= {key: path for key, path in simple.items() if key not in paths}
    return paths


def _narrowest(tags: Sequence[str], path: str, every: Sequence[Event]) -> str:
    """Return a path with a selector, if events of other kinds have that path too."""
    if not all(tags):
        return path
    key = tags[0].partition("=")[0]
    values = dict.fromkeys(tag.partition("=")[2].removesuffix("]") for tag in tags)
    selected = f"{key}={'|'.join(values)}].{path}".removesuffix(".")
    # Such a key is likely to serve a kind of event that this reply happens to lack.
    is_general = path in ("", "data", "content", "payload", "value", "text", "delta")
    is_shared = len(values_at(every, path)) > len(values_at(every, selected))
    return selected if is_general or is_shared else path


def _steps_path(tagged: Sequence[tuple[str, dict[str, Any]]], kind_key: str) -> str | None:
    """Return the path of tool calls: under a key named for them, or in events of such a kind."""
    found: dict[str, list[str]] = defaultdict(list)
    for tag, event in tagged:
        is_tool_event = _TOOL.search(normal_name(event.get(kind_key, "")))
        places = {
            key: value
            for key, value in event.items()
            if isinstance(value, dict | list)
            and (_TOOL.search(normal_name(key)) or (is_tool_event and key in ("data", "payload")))
        }
        if is_tool_event or (isinstance(event.get("tool"), str) and tag):
            places[""] = event
        for path, value in places.items():
            with suppress(ValueError):
                as_steps(value if isinstance(value, list) else [as_step(value, event)])
                found[path].append(tag)
                break
    if not found:
        return None
    path = max(found, key=lambda each: len(found[each]))
    return _narrowest(found[path], path, [Event(event) for _, event in tagged]) or None


def _stream_contexts(
    tagged: Sequence[tuple[str, dict[str, Any]]], every: Sequence[Event]
) -> dict[str, str]:
    """Return the paths of the passages, which come as lists or as one in each event."""
    candidates = []
    for tag, event in tagged:
        for path, name, value in _walk(event, "", ""):
            is_one = "[" not in path and bool(path or tag) and _is_one_passage(value, tag + name)
            is_payload = "[" not in path and name in _WRAPPERS and _PASSAGE.search(tag)
            found = (path, "sources" if is_payload else name, [value] if is_one else value)
            if name not in STEP_KEYS and _holds_passages(found):
                candidates.append((tag, found))
    if not candidates:
        return {}
    path, _, items = max((found for _, found in candidates), key=_passages_rank)
    tags = [tag for tag, found in candidates if found[0] == path]
    return {"contexts": _narrowest(tags, _through_lists(path), every)} | _context_paths(items[0])


def _is_one_passage(value: Any, names: str) -> bool:
    """A piece of the answer may have a text and an id too, but not under such names."""
    if not isinstance(value, dict):
        return False
    keys = {CONTEXT_NAMES.get(normal_name(key)) for key in value}
    return "text" in keys and ("source" in keys or ("id" in keys and bool(_PASSAGE.search(names))))


def _stream_texts(
    tagged: Sequence[tuple[str, dict[str, Any]]], every: Sequence[Event], in_passages: set[int]
) -> dict[str, str]:
    """Return the paths of the answer and of the thinking, which come in the most pieces."""
    pieces: dict[tuple[str, str], list[str]] = defaultdict(list)
    for tag, event in tagged:
        for path, text in texts_in(event):
            name = normal_name(path.rpartition(".")[2])
            is_other = name in (*_NOT_AN_ANSWER, *KIND_KEYS) or _ABOUT_THE_EVENT.search(name)
            is_passage = len(text) > 1 and id(text) in in_passages
            if not is_other and not is_passage and not _SESSION.fullmatch(name):
                pieces[tag, path].append(text)

    def rank(place: tuple[str, str]) -> tuple[bool, int, bool, int]:
        words, texts = " ".join(place).lower(), pieces[place]
        is_named = bool(_ANSWER_PIECE.search(words))
        return not _PROGRESS.search(words), len(set(texts)), is_named, len("".join(texts))

    thinking = [place for place in pieces if _THINKING.search(" ".join(place).lower())]
    paths = {}
    for field, places in (("answer", pieces.keys() - thinking), ("reasoning", thinking)):
        if places:
            tag, path = max(sorted(places), key=rank)
            paths[field] = _narrowest([tag], path, every)
            if _last_is_whole(pieces[tag, path]):
                paths[field] = f"[-1].{path}"
    return paths


def _last_is_whole(texts: list[str]) -> bool:
    """Tell whether each piece repeats all before it, or the last one does."""
    if len(texts) < 3:
        return False
    grows = all(later.startswith(earlier) for earlier, later in pairwise(texts))
    return grows or texts[-1].strip() == "".join(texts[:-1]).strip()


def _through_lists(path: str) -> str:
    """Turn the path of the first search's passages into that of every search's."""
    return re.sub(r"(\w*)\[0\]", lambda at: at[0] if at[1] in _WRAPPERS else f"{at[1]}[*]", path)
