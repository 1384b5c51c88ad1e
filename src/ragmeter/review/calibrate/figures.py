"""One metric's agreement with people, and its corrected mean."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ragmeter.records.calibration import Confusion, Disagreement, MetricCalibration, Rate
from ragmeter.records.score import MetricInfo
from ragmeter.review.calibrate.pairing import Paired, Reviewed
from ragmeter.stats.agreement import (
    area_under_curve,
    balanced_accuracy,
    corrected_mean,
    kappa,
    unit_tables,
)
from ragmeter.stats.intervals import mean_interval
from ragmeter.stats.units import scored_means


def measure(
    metric: str, info: MetricInfo, criterion: str, threshold: float, paired: Paired
) -> MetricCalibration | None:
    """Return a metric's figures, or None if no response has both its score and a yes or no."""
    scores, units = paired.scores[metric], paired.units
    scored = [each for each in paired.reviewed if not np.isnan(scores[each.row])]
    judged = [each for each in scored if isinstance(each.review.judgments.get(criterion), bool)]
    if not judged:
        return None
    rows = np.array([each.row for each in judged])
    people = np.array([each.review.judgments[criterion] for each in judged])
    sign = -1.0 if info.direction == "lower" else 1.0
    margins = sign * (scores[rows] - threshold)
    verdicts = margins >= -1e-9
    tables = unit_tables(people, verdicts, units[rows])
    accuracy, agreement = balanced_accuracy(tables), kappa(tables)
    random = np.array([not each.review.picked for each in judged])
    human, corrected, weight = _rates(people[random], rows[random], _goodness(scores, info), units)
    wrong = sorted(np.flatnonzero(people != verdicts), key=lambda at: -abs(margins[at]))
    return MetricCalibration(
        criterion=criterion,
        threshold=threshold,
        reviewed=len(judged),
        unsure=sum(each.review.judgments.get(criterion) == "unsure" for each in scored),
        confusion=Confusion(*map(int, tables.sum(axis=0))),
        balanced_accuracy=accuracy.value if accuracy else None,
        balanced_accuracy_interval=(accuracy.low, accuracy.high) if accuracy else None,
        kappa=agreement.value if agreement else None,
        kappa_interval=(agreement.low, agreement.high) if agreement else None,
        auc=area_under_curve(people, margins),
        automatic=_rate(scored_means(scores, units), info.range),
        human=human,
        corrected=corrected,
        weight=weight,
        disagreements=_disagreements([judged[at] for at in wrong], metric, criterion, scores),
    )


def _goodness(scores: NDArray[np.float64], info: MetricInfo) -> NDArray[np.float64]:
    """Put scores on a scale from 0 for the worst to 1 for the best."""
    low, high = info.range or (np.nanmin(scores), np.nanmax(scores))
    scaled = (scores - low) / ((high - low) or 1.0)
    return 1 - scaled if info.direction == "lower" else scaled


def _rates(
    people: NDArray[np.bool_],
    rows: NDArray[np.int64],
    goodness: NDArray[np.float64],
    units: NDArray[np.int64],
) -> tuple[Rate | None, Rate | None, float | None]:
    """Return people's rate in the sample, the corrected rate, and the metric's weight in it.

    A unit with a review gives the means of its reviewed responses. Its other responses are left
    out, because the two parts of the estimate must be independent.
    """
    if not len(rows):
        return None, None, None
    labels = scored_means(people.astype(np.float64), units[rows])
    others = ~np.isin(units, units[rows])
    rest = scored_means(goodness[others], units[others])
    sampled = scored_means(goodness[rows], units[rows])
    alike = len(rest) == np.count_nonzero(~np.isnan(goodness[others]))
    mean, low, high, weight = corrected_mean(labels, sampled, rest, alike=alike)
    return _rate(labels, (0.0, 1.0)), Rate(mean, low, high, len(labels) + len(rest)), weight


def _rate(values: NDArray[np.float64], value_range: tuple[float, float] | None) -> Rate:
    return Rate(float(values.mean()), *mean_interval(values, value_range), len(values))


def _disagreements(
    wrong: Sequence[Reviewed], metric: str, criterion: str, scores: NDArray[np.float64]
) -> list[Disagreement]:
    return [
        Disagreement(
            *review.key,
            human=review.judgments[criterion] is True,
            score=float(scores[row]),
            question=case.question,
            answer=response.answer,
            reason=result.reasons.get(metric),
            note=review.note,
        )
        for row, review, case, response, result in wrong
    ]
