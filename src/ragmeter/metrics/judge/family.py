"""The judge's entries in the registry."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ragmeter.config.root import Config
from ragmeter.metrics.base import BatchScorer, Metric, Sample, ScoringContext, shared
from ragmeter.metrics.declare import metric, metric_of
from ragmeter.metrics.judge.criteria import CASCADES, CRITERIA, Cascade, Criterion, rubrics
from ragmeter.metrics.judge.tasks import PROMPT_VERSION
from ragmeter.records.score import Score

if TYPE_CHECKING:
    from ragmeter.metrics.judge.judge import Judge


def _judge(session: ScoringContext) -> "Judge":
    from ragmeter.metrics.judge.judge import Judge

    return session.resource(Judge)


def _scorer(name: str) -> BatchScorer:
    def score(samples: Sequence[Sample], session: ScoringContext) -> list[Score]:
        return [scores[name] for scores in shared(samples, "judge", _judge(session).score)]

    return score


def _of_criterion(criterion: Criterion) -> Metric:
    declare = metric(
        "judged",
        meaning=criterion.meaning,
        version=criterion.version,
        needs=criterion.needs,
        stage=criterion.stage,
        diagnosis=criterion.diagnosis,
        criterion=criterion.reviewed_as,
        advice=criterion.advice,
        aliases=criterion.aliases,
        takes_samples=True,
        prepare=_judge,
        paid=True,
    )
    # The config has its own rule for a rubric's name.
    return replace(metric_of(declare(_scorer(criterion.name))), name=criterion.name)


def _of_cascade(cascade: Cascade) -> Metric:
    meaning = f"1 or 0: the verdict of {cascade.local}, or the judge's where that model is unsure."
    declare = metric(
        cascade.name,
        meaning=meaning,
        version=PROMPT_VERSION,
        needs=cascade.needs,
        diagnosis=cascade.criterion.diagnosis,
        criterion=cascade.criterion.reviewed_as,
        advice=cascade.criterion.advice,
        takes_samples=True,
        prepare=_judge,
        paid=True,
    )
    return metric_of(declare(_scorer(cascade.name)))


METRICS = [*map(_of_criterion, CRITERIA), *map(_of_cascade, CASCADES)]


def rubric_metrics(config: Config) -> list[Metric]:
    """Return a metric judge_NAME for each `[judge.rubrics.NAME]`."""
    return [_of_criterion(criterion) for criterion in rubrics(config)]
