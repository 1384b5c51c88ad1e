"""Letting a local model settle the clear cases, so that the judge sees only the rest."""

from collections.abc import Sequence
from typing import cast

from ragmeter.metrics.base import Metric, Sample, ScoringContext
from ragmeter.metrics.columns import score_column
from ragmeter.metrics.judge.criteria import Cascade
from ragmeter.metrics.local import METRICS as LOCAL_METRICS
from ragmeter.metrics.reply_kind import incomplete_reason
from ragmeter.records.score import Score


def _local_metric(cascade: Cascade) -> Metric:
    return next(metric for metric in LOCAL_METRICS if metric.name == cascade.local)


def prepare_local(cascade: Cascade, session: ScoringContext) -> None:
    if prepare := _local_metric(cascade).prepare:
        prepare(session)


def local_scores(
    cascade: Cascade, samples: Sequence[Sample], session: ScoringContext
) -> list[Score]:
    broken = {
        at: "incomplete" for at, each in enumerate(samples) if incomplete_reason(each.response)
    }
    column = score_column(_local_metric(cascade), samples, broken, session)
    return [Score(cell) if isinstance(cell, float) else cast("Score", cell) for cell in column]


def is_unsure(local: Score, band: tuple[float, float]) -> bool:
    return local.value is not None and band[0] <= local.value <= band[1]


def local_verdict(local: Score) -> Score:
    if local.value is None:
        return local
    details = {**(local.details or {}), "decided_by": "local", "probability": local.value}
    return Score(float(local.value >= 0.5), local.reason, details)


def judge_verdict(cascade: Cascade, local: Score, judged: Score) -> Score:
    if judged.value is None:
        return judged
    details = {**(judged.details or {}), "decided_by": "judge", "probability": local.value}
    return Score(float(judged.value >= cascade.bar), judged.reason, details)
