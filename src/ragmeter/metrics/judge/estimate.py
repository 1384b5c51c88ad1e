"""What judging will take, guessed offline."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import json

from ragmeter.config.root import Config
from ragmeter.llm.base import Prompt, estimate_tokens
from ragmeter.metrics.base import Sample
from ragmeter.metrics.judge.criteria import Agenda, agenda_of
from ragmeter.metrics.judge.material import Material
from ragmeter.metrics.judge.prompt import build_prompt
from ragmeter.metrics.judge.tasks import Task
from ragmeter.records.case import Case
from ragmeter.records.plan import TokenEstimate
from ragmeter.records.response import Context, Response, Usage

_REASON_TOKENS = 30
_VERDICT_TOKENS = 5
_CONTEXTS = 5
_CONTEXT_LENGTH = 800
_MEASURED_CASES = 2000
_SENTENCE = "The system answers with a sentence of ordinary length, and names its source [1]. "


def expected_usage(prompt: Prompt, tasks: Mapping[str, Task]) -> Usage:
    """Guess a call's tokens. What a reasoning model thinks cannot be known, and is left out."""
    verdicts = sum(len(task.ids) or 1 for task in tasks.values())
    return Usage(
        estimate_tokens(prompt.text) + len(json.encode(prompt.schema)) // 4,
        _REASON_TOKENS * len(tasks) + _VERDICT_TOKENS * verdicts,
    )


def estimate_judging(
    config: Config,
    metrics: Sequence[str],
    cases: Iterable[Case],
    trials: int = 1,
    *,
    contexts: int | None = None,
) -> TokenEstimate | None:
    """Estimate a run before it has responses. Return None if none of its metrics is judged.

    The calls are the most that it can make, before retries. `contexts` is the number that each
    answer has, if the target knows it.
    """
    agenda = agenda_of(config, metrics)
    if agenda is None:
        return None
    judge, count = agenda.config, contexts or _CONTEXTS
    typical = Response(_SENTENCE * 3, [Context("x" * _CONTEXT_LENGTH)] * count)
    measured: list[Usage | None] = []
    total = 0
    for total, case in enumerate(cases, 1):
        if total <= _MEASURED_CASES:
            measured.append(_usage(agenda, Sample(case, typical)))
    judged = [usage for usage in measured if usage]
    calls = min(total, judge.sample or total) * trials * judge.repeats
    scale = calls / max(len(measured), 1)
    usage = Usage(
        round(scale * sum(each.input_tokens or 0 for each in judged)),
        round(scale * sum(each.output_tokens or 0 for each in judged)),
    )
    return TokenEstimate(
        calls if judge.max_calls is None else min(calls, judge.max_calls),
        usage.input_tokens or 0,
        usage.output_tokens or 0,
        judge.prices.cost(usage) if judge.prices else None,
        f"three-sentence answers, {count} contexts of {_CONTEXT_LENGTH} characters, "
        "an empty cache and no reasoning tokens",
    )


def _usage(agenda: Agenda, sample: Sample) -> Usage | None:
    material = Material(sample.case, sample.response)
    posed = agenda.pose(sample, material, unsure=agenda.cascades)
    tasks = {name: task for name, task in posed.items() if isinstance(task, Task)}
    return expected_usage(build_prompt(material, tasks, cap_reason=False), tasks) if tasks else None
