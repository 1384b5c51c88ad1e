"""Which question to a reviewer each metric tries to answer, and when that question applies."""

from collections.abc import Sequence

from ragmeter.errors import InputError
from ragmeter.metrics.registry import find_built_in
from ragmeter.parsing.values import shown
from ragmeter.records.response import Response
from ragmeter.records.run import Run
from ragmeter.records.score import PASS_RATE, STAGES
from ragmeter.review.document import RUBRIC

_OF_CONTEXTS = ("sufficient", "focused")
_OF_BOTH = ("grounded", "cited")


def criterion_of(metric: str, run: Run) -> str | None:
    """Return the criterion that a metric stands in for, if any."""
    if metric in _judge_rubrics(run):
        return metric
    if metric == PASS_RATE:
        return "correct"
    info = run.info.metrics[metric]
    if info.criterion is not None:
        return info.criterion
    # A run of release 0.1.0 did not save it.
    if built_in := find_built_in(metric):
        return built_in.criterion
    return STAGES[info.stage].criterion if info.direction else None


def rubric_for(run: Run, wanted: Sequence[str], own: dict[str, str]) -> dict[str, str]:
    """Return the wanted criteria, or without any those that the run's metrics call for.

    `own` holds the criteria that a review file defines.
    """
    known = RUBRIC | _judge_rubrics(run) | own
    if not wanted:
        needed = {"correct", "grounded", *own, *(criterion_of(m, run) for m in run.summary.metrics)}
        wanted = [name for name in known if name in needed]
    for name in wanted:
        if name not in known:
            cause = f"{shown(name)} is not a criterion. Choose from {', '.join(known)}."
            raise InputError("--criteria", None, cause)
    return {name: known[name] for name in wanted}


def _judge_rubrics(run: Run) -> dict[str, str]:
    rubrics = (run.info.config.get("judge") or {}).get("rubrics", {})
    return {f"judge_{name}": rubric["criteria"] for name, rubric in rubrics.items()}


def applies(criterion: str, response: Response) -> bool:
    """Tell whether a response has what a person needs to judge it by a criterion."""
    if response.error is not None:
        return False
    contexts = response.ranking
    has_contexts = contexts is not None and (not contexts or any(each.text for each in contexts))
    if criterion in _OF_CONTEXTS:
        return has_contexts
    has_answer = any(part is not None for part in (response.answer, response.status, response.sql))
    return has_answer and (has_contexts or criterion not in _OF_BOTH)
