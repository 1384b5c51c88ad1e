"""The judge's entries in the registry."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ragmeter.config.root import Config
from ragmeter.metrics.base import BatchScorer, Metric, Sample, Session, shared
from ragmeter.metrics.judge.criteria import CASCADES, CRITERIA, Cascade, Criterion, rubrics
from ragmeter.metrics.judge.tasks import PROMPT_VERSION
from ragmeter.records.score import Score

if TYPE_CHECKING:
    from ragmeter.metrics.judge.judge import Judge


def _judge(session: Session) -> "Judge":
    from ragmeter.metrics.judge.judge import Judge

    return session.resource(Judge)


def _scorer(name: str) -> BatchScorer:
    def score(samples: Sequence[Sample], session: Session) -> list[Score]:
        return [scores[name] for scores in shared(samples, "judge", _judge(session).score)]

    return score


def _of_criterion(criterion: Criterion) -> Metric:
    return Metric(
        criterion.name,
        _scorer(criterion.name),
        criterion.meaning,
        criterion.advice,
        criterion.needs,
        criterion.version,
        criterion.stage,
        prepare=_judge,
        paid=True,
    )


def _of_cascade(cascade: Cascade) -> Metric:
    return Metric(
        cascade.name,
        _scorer(cascade.name),
        f"1 or 0: the verdict of {cascade.local}, or the judge's where that model is unsure.",
        cascade.criterion.advice,
        cascade.needs,
        PROMPT_VERSION,
        prepare=_judge,
        paid=True,
    )


METRICS = [*map(_of_criterion, CRITERIA), *map(_of_cascade, CASCADES)]


def rubric_metrics(config: Config) -> list[Metric]:
    """Return a metric judge_NAME for each `[judge.rubrics.NAME]`."""
    return [_of_criterion(criterion) for criterion in rubrics(config)]
