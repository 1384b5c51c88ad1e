"""Choosing the few metrics that a first report shows, of the many that are scored by default."""

from collections.abc import Collection, Iterable
from itertools import islice

from ragmeter.metrics.overlap import has_short_reference
from ragmeter.records.case import Case
from ragmeter.records.score import PASS_RATE
from ragmeter.records.summary import Summary

MOST_SHOWN = 8
_CASES_READ = 200
# The questions that a report should answer, in order, each with the metrics that do: best first.
_QUESTIONS = (
    ("sql_match",),
    ("tool_match",),
    ("correctness", "answer_match", "token_f1"),
    ("grounded", "faithfulness"),
    ("hit@5", "source_hit@5", "fact_recall", "context_sufficiency", "context_recall"),
    ("mrr", "source_mrr", "context_precision"),
    ("completeness",),
    ("expected_status", "refusal_rate"),
    ("citation_support", "citation_validity"),
    ("fact_recall",),
    ("context_use",),
    ("recall@5", "source_recall@5"),
    ("ndcg@5", "source_ndcg@5"),
)
# These look for the whole reference in the answer, and a paragraph never is.
_WORD_FOR_WORD = ("exact_match", "answer_match")


def leading_metrics(
    summary: Summary, defaults: Collection[str], cases: Iterable[Case]
) -> list[str] | None:
    """Return the metrics to show first, or None for all of them.

    One that the user named or wrote is always shown. Then come the checks that some case failed,
    one metric for each question, and others while there is room.
    """
    metrics = summary.metrics
    fitting = [name for name in metrics if name in defaults]
    if not fitting:
        return None
    unfit = {"faithfulness"} if "grounded" in metrics else set()
    if not any(map(has_short_reference, islice(cases, _CASES_READ))):
        unfit.update(_WORD_FOR_WORD)
    fitting = [name for name in fitting if name not in unfit]
    failing = [name for name in fitting if _is_failing(summary, name)]
    answers = [next((name for name in each if name in fitting), "") for each in _QUESTIONS]
    # The pass rate has a line of its own above the table.
    others = sorted(fitting, key=lambda name: name == PASS_RATE)
    named = [name for name in metrics if name not in defaults]
    ranked = dict.fromkeys(filter(None, [*named, *answers[:5], *failing, *answers, *others]))
    shown = set(islice(ranked, max(MOST_SHOWN, len(named))))
    return [name for name in metrics if name in shown] if len(shown) < len(metrics) else None


def _is_failing(summary: Summary, name: str) -> bool:
    bar, metric = summary.checks.get(name), summary.metrics[name]
    if bar is None or metric.mean is None:
        return False
    return metric.mean != bar if metric.share_passing is None else metric.share_passing < 1
