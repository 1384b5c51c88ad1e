"""Checking a run's automatic scores against people's reviews."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from ragmeter.errors import InputError
from ragmeter.parsing.values import shown
from ragmeter.records.calibration import Calibration
from ragmeter.records.review import ReviewSet
from ragmeter.records.run import Run
from ragmeter.review.calibrate.figures import measure
from ragmeter.review.calibrate.pairing import Paired, pair
from ragmeter.review.criteria import criterion_of
from ragmeter.review.review import folder_of
from ragmeter.store.reviews import count_reviews, read_reviews
from ragmeter.text.safe import counted

# These are shares of claims, and their criteria ask about every claim.
_ALL_OR_NOTHING = (
    *("faithfulness", "faithfulness_cosine", "judge_faithfulness"),
    *("citation_coverage", "citation_support", "judge_citation_support"),
)


def calibrate(
    run: Run,
    source: Path | None = None,
    against: Mapping[str, str] | None = None,
    thresholds: Mapping[str, float] | None = None,
) -> Calibration:
    """Compare each metric with the reviews in the run's folder, or with those at `source`.

    `against` overrides a metric's criterion, and `thresholds` the score at which it says yes.
    """
    against, thresholds = against or {}, thresholds or {}
    place = source or folder_of(run)
    reviews = read_reviews(place)
    _check(run, reviews, place, against, thresholds)
    criteria, left_out = _criteria(run, reviews, against)
    paired = pair(run, reviews, criteria)
    if paired.unknown and (source is None or not paired.reviewed):
        first = paired.unknown[0]
        cause = f"{run.path} has no such case and trial. Correct the id, or remove the review."
        raise InputError(str(reviews.path), f"id {shown(first.id)}, trial {first.trial}", cause)
    metrics = {}
    for metric, criterion in criteria.items():
        threshold = thresholds.get(metric, _threshold(metric, run, paired))
        if found := measure(metric, run.info.metrics[metric], criterion, threshold, paired):
            metrics[metric] = found
        else:
            left_out[metric] = f'no response that it scored has a yes or no for "{criterion}"'
    return Calibration(
        reviews=count_reviews(reviews),
        metrics=metrics,
        not_calibrated=left_out,
        warnings=list(_warnings(reviews, paired)),
    )


def _check(
    run: Run,
    reviews: ReviewSet,
    place: Path,
    against: Mapping[str, str],
    thresholds: Mapping[str, float],
) -> None:
    if reviews.path is None:
        cause = f"has no reviews. Run `ragmeter review {place}`, or use others with --reviews."
        raise InputError(place, None, cause)
    if all(review.pending for review in reviews.reviews):
        cause = (
            f"has no judgments yet. Fill some in, or run: ragmeter review {run.path} --interactive"
        )
        raise InputError(reviews.path, None, cause)
    for flag, names, known, what in (
        ("--against", against, run.summary.metrics, "the run's metrics"),
        ("--against", against.values(), reviews.rubric, "the reviews' criteria"),
        ("--threshold", thresholds, run.summary.metrics, "the run's metrics"),
    ):
        for name in names:
            if name not in known:
                cause = f"{shown(name)} is not among {what}: {', '.join(known)}."
                raise InputError(flag, None, cause)


def _criteria(
    run: Run, reviews: ReviewSet, against: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Return each metric's criterion, and for the metrics without one the reason."""
    criteria, left_out = {}, {}
    for metric in run.summary.metrics:
        own = metric if metric in reviews.rubric else criterion_of(metric, run)
        criterion = against.get(metric, own)
        if criterion is None:
            left_out[metric] = "no criterion matches it; name one with --against"
        elif criterion not in reviews.rubric:
            left_out[metric] = f"not asked; add it with ragmeter review --criteria {criterion}"
        else:
            criteria[metric] = criterion
    return criteria, left_out


def _threshold(metric: str, run: Run, paired: Paired) -> float:
    """Return the run's own bar for a metric, or else the middle of its range or of its scores."""
    if metric in run.summary.checks:
        return run.summary.checks[metric]
    if metric in _ALL_OR_NOTHING:
        return 1.0
    if value_range := run.info.metrics[metric].range:
        return sum(value_range) / 2
    scores = paired.scores[metric]
    return 0.0 if np.isnan(scores).all() else float(np.nanmedian(scores))


def _warnings(reviews: ReviewSet, paired: Paired) -> Iterator[str]:
    for left_out, why in (
        (paired.unknown, "this run has no such case"),
        (paired.changed, "this run's answer is not the one that was reviewed"),
    ):
        if left_out:
            count, first = counted(len(left_out), "review"), shown(left_out[0].id)
            yield f"{count} left out, such as {first}: {why}."
    if picked := sum(each.review.picked for each in paired.reviewed):
        yield (
            f"{counted(picked, 'review')} picked by hand: counted in the agreement, which that may "
            "bias, but not in the rates."
        )
    pending = [review.pending for review in reviews.reviews if not review.picked]
    while pending and pending[-1]:
        pending.pop()
    if any(pending):
        yield (
            f"{counted(sum(pending), 'review')} passed over. If they were the hard ones, the "
            "figures are biased."
        )
