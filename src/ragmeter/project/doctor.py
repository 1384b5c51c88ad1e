"""One trial call: what was sent, what came back, and what was made of it."""

from time import perf_counter
from typing import Any

from msgspec import Struct

from ragmeter.calls.blocking import run_blocking
from ragmeter.config.root import Config
from ragmeter.config.target import RemoteConfig
from ragmeter.engine.dataset import Selection, read_cases, select
from ragmeter.errors import CallError
from ragmeter.metrics.reply_kind import incomplete_reason
from ragmeter.project.field_paths import suggest_paths
from ragmeter.records.case import Case
from ragmeter.records.response import Response
from ragmeter.records.target import Ask, Target
from ragmeter.targets import make_target
from ragmeter.targets.paths import mapped_fields, read_response
from ragmeter.targets.recorder import ask_once, asks_for
from ragmeter.text.safe import one_line

_STAND_IN = Case("What topics can you answer questions about?", id="doctor")


class Checkup(Struct, frozen=True, kw_only=True):
    """`reply` is as it came and `response` as it was understood. `fields` would do better."""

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
        return Case(question, id="doctor") if question else _STAND_IN, [], []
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
    paths = suggest_paths(raw)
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
    contexts = response.retrieved if response.contexts is None else response.contexts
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
