"""One trial call: what was sent, what came back, and the field paths that would read more of it."""

import json
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import msgspec
from msgspec import Struct

from ragmeter.calls.blocking import run_blocking
from ragmeter.config.root import Config
from ragmeter.config.target import RemoteConfig
from ragmeter.engine.dataset import Selection, read_cases, select
from ragmeter.errors import CallError
from ragmeter.metrics.reply_kind import incomplete_reason
from ragmeter.parsing.fields import normal_name
from ragmeter.parsing.responses import CONTEXT_NAMES, REPLY_NAMES
from ragmeter.records.case import Case
from ragmeter.records.response import Response
from ragmeter.records.summary import Table
from ragmeter.records.target import Ask, Target
from ragmeter.reports.blocks import Block
from ragmeter.targets import make_target
from ragmeter.targets.paths import mapped_fields, read_response
from ragmeter.targets.recorder import ask_once, asks_for
from ragmeter.text.safe import counted, one_line

_DEFAULT_CASE = Case("What topics can you answer questions about?", id="doctor")
_SHOWN_CONTEXTS = 5
_SHOWN_ITEMS = 2
_DEEPEST = 8
_NOT_AN_ANSWER = ("question", "query", "input", "prompt", "id", "model", "error", "status", "sql")
_PASSAGE_LISTS = ("sources", "hits", "matches", "results", "citations", "references", "evidence")
_SIMPLE_FIELDS: dict[str, type] = {"finish_reason": str, "source_ids": list, "sql": str}
_SIMPLE_FIELDS |= dict.fromkeys(("input_tokens", "output_tokens", "reasoning_tokens"), int)
# Chat APIs wrap their one reply in these, so they are no lists of passages.
_WRAPPERS = ("choices", "candidates", "parts", "messages", "content", "output")
# A value inside a reply: its path, the normalised name of its key, and the value.
_Found = tuple[str, str, Any]


class Checkup(Struct, frozen=True, kw_only=True):
    """One call's outcome. `reply` is as it came, and `response` as it was understood.

    `fields` suggests `[target.fields]` paths under which the reply would give more.
    """

    format: int = 1
    question: str
    request: Any
    latency_ms: float
    reply: Any
    response: Response | None
    error: str | None
    fields: dict[str, str]
    notes: list[str]
    warnings: list[str]


def check_target(
    config: Config, question: str | None = None, case_id: str | None = None
) -> Checkup:
    """Ask the config's target one question: the one given, or else that of a case."""
    target = make_target(config)
    assert config.target is not None
    case, notes, warnings = _choose_case(config, question, case_id)
    ask = next(asks_for([case], target, config.target, 1))
    raw, response, fault, latency_ms = run_blocking(_call(target, ask, config.target.timeout_s))
    error = None if fault is None else str(fault).partition(" (`ragmeter doctor`")[0]
    fields = {} if fault and fault.status else _better_paths(raw, response)
    if not isinstance(config.target, RemoteConfig):
        notes += [f'Return what is now at "{path}" as "{name}".' for name, path in fields.items()]
        fields = {}
    if response is not None and response.error is None:
        warnings += _gaps(case, response)
    return Checkup(
        question=case.question,
        request=target.request(ask),
        latency_ms=latency_ms,
        reply=raw,
        response=response,
        error=error or (response.error if response else None),
        fields=fields,
        notes=notes,
        warnings=warnings,
    )


def _choose_case(
    config: Config, question: str | None, case_id: str | None
) -> tuple[Case, list[str], list[str]]:
    if question or not (config.cases or case_id):
        return Case(question, id="doctor") if question else _DEFAULT_CASE, [], []
    dataset = read_cases(config)
    cases = select(dataset.cases, Selection(ids=[case_id] if case_id else ()), dataset.origin)
    first = next(cases)
    # An unanswerable question may retrieve nothing, which would show little.
    is_poor = first.expected_status == "not_in_docs" and not case_id
    better = (case for case in cases if case.expected_status != "not_in_docs")
    return (
        next(better, first) if is_poor else first,
        [*filter(None, [dataset.columns])],
        dataset.warnings,
    )


async def _call(
    target: Target, ask: Ask, timeout_s: float
) -> tuple[Any, Response | None, CallError | None, float]:
    raw = response = error = None
    try:
        await target.open()
        started = perf_counter()
        try:
            reply = await ask_once(target, ask, timeout_s)
            raw, response = reply.raw, reply.response
        except CallError as failure:
            raw, error = failure.raw, failure
        return raw, response, error, round((perf_counter() - started) * 1000, 1)
    finally:
        await target.close()


def _better_paths(raw: Any, response: Response | None) -> dict[str, str]:
    """Return field paths under which the reply gives more than it did, if there are any."""
    if not isinstance(raw, dict | list) or "traceback" in raw:
        return {}
    paths = _suggest_paths(raw)
    try:
        guessed = read_response(mapped_fields(raw, paths), raw) if paths else Response()
    except CallError:
        return {}
    return paths if _parts(guessed) - _parts(response or Response()) else {}


def _parts(response: Response) -> set[str]:
    contexts = response.contexts or []
    given = {name: getattr(response, name) for name in ("answer", "contexts", "usage")}
    given |= {
        name: any(getattr(one, name) for one in contexts) for name in ("text", "id", "source")
    }
    return {name for name, value in given.items() if value}


def _gaps(case: Case, response: Response) -> list[str]:
    """Say what cannot be measured on such a response."""
    gaps = []
    if reason := incomplete_reason(response):
        gaps.append(f"The case would be incomplete: {reason}.")
    elif response.answer is None:
        gaps.append("There is no answer, so only retrieval can be scored.")
    contexts = response.ranking
    if not contexts:
        return [*gaps, "There are no contexts, so retrieval and faithfulness cannot be judged."]
    if not any(context.text for context in contexts):
        gaps.append("The contexts have no text, so faithfulness cannot be scored.")
    for field, labels in (("id", case.relevant), ("source", case.relevant_sources)):
        found = [name for context in contexts if (name := getattr(context, field))]
        if labels and not found:
            gaps.append(f"The case is labelled by {field}, but the contexts have no {field}.")
        elif labels and labels.keys().isdisjoint(found):
            gaps.append(
                f'No retrieved {field} is among the labels. Check that "{one_line(found[0], 60)}" '
                f'(retrieved) and "{one_line(next(iter(labels)), 60)}" (a label) are of one kind.'
            )
    return gaps


def checkup_blocks(checkup: Checkup) -> Iterator[Block]:
    """Yield what was sent, what came back, how it was read, and what to change."""
    yield f"Sent: {_preview(checkup.request)}"
    if checkup.reply is not None:
        yield f"Received in {checkup.latency_ms:,.0f} ms: {_preview(checkup.reply)}"
    if checkup.response is not None:
        yield from _understood(checkup.response)
    if checkup.fields:
        yield "These paths fit the reply. Put them in the config:"
        lines = [
            f"{json.dumps(name) if '.' in name else name} = {json.dumps(path, ensure_ascii=False)}"
            for name, path in checkup.fields.items()
        ]
        yield "\n".join(["[target.fields]", *lines])
    if said := [*checkup.notes, *(f"warning: {warning}" for warning in checkup.warnings)]:
        yield "\n".join(said)


def _understood(response: Response) -> Iterator[Block]:
    given = {"answer": None, "contexts": None, "usage": None} | msgspec.to_builtins(response)
    for field in ("contexts", "retrieved"):
        if (contexts := getattr(response, field)) is not None:
            given[field] = counted(len(contexts), "context")
    rows = [
        {"field": name, "value": "not found" if value is None else _preview(value)}
        for name, value in given.items()
    ]
    yield Table("Understood as:", rows)
    if response.contexts:
        rows = [
            {"rank": rank, "id": one.id, "source": one.source, "score": one.score}
            | {"text": one_line(one.text, 70)}
            for rank, one in enumerate(response.contexts[:_SHOWN_CONTEXTS], 1)
        ]
        yield Table("", rows)


def _preview(value: Any) -> str:
    """Show a value's structure: long texts and lists are cut, so that every key is seen."""
    if isinstance(value, str):
        return one_line(value, 300)
    return one_line(json.dumps(_shortened(value), ensure_ascii=False), 1500)


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        items = [_shortened(item) for item in value[:_SHOWN_ITEMS]]
        if len(value) > _SHOWN_ITEMS:
            items.append(f"… {len(value) - _SHOWN_ITEMS} more")
        return items
    return one_line(value, 60) if isinstance(value, str) else value


def _suggest_paths(reply: Any) -> dict[str, str]:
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
