"""What judging will take, guessed offline."""

from collections.abc import Iterable, Sequence

from ragmeter.config.root import Config
from ragmeter.metrics.base import Sample
from ragmeter.metrics.judge.criteria import JudgePlan, plan_judging
from ragmeter.metrics.judge.prompt import PromptInputs, Task, build_prompt, expected_usage
from ragmeter.records.case import Case
from ragmeter.records.plan import TokenEstimate
from ragmeter.records.response import Context, Response, Usage

_CONTEXTS = 5
_CONTEXT_LENGTH = 800
_MEASURED_CASES = 2000
_SENTENCE = "The system answers with a sentence of ordinary length, and names its source [1]. "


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
    plan = plan_judging(config, metrics)
    if plan is None:
        return None
    judge, count = plan.settings, contexts or _CONTEXTS
    typical = Response(_SENTENCE * 3, [Context("x" * _CONTEXT_LENGTH)] * count)
    measured: list[Usage | None] = []
    total = 0
    for total, case in enumerate(cases, 1):
        if total <= _MEASURED_CASES:
            measured.append(_usage(plan, Sample(case, typical)))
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


def _usage(plan: JudgePlan, sample: Sample) -> Usage | None:
    inputs = PromptInputs(sample.case, sample.response)
    wanted = plan.tasks_for(sample, inputs, unsure=plan.cascades)
    tasks = {name: task for name, task in wanted.items() if isinstance(task, Task)}
    return expected_usage(build_prompt(inputs, tasks, cap_reason=False), tasks) if tasks else None
