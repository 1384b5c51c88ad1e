"""How well automatic verdicts agree with people's, and the rate that people would give."""

from collections.abc import Callable
from math import hypot
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ragmeter.stats.intervals import RESAMPLES, TAIL, mean_interval

# The last axis counts: both say yes, only people do, only the metric does, and both say no.
ConfusionCounts = NDArray[np.float64]

_AGREEING = np.array([1.0, 0.0, 0.0, 1.0])
# How much of an unseen unit of each kind an end of the interval allows for.
_UNSEEN = 0.75


class Figure(NamedTuple):
    """A statistic with its 95% interval."""

    value: float
    low: float
    high: float


def unit_tables(
    people: NDArray[np.bool_], metric: NDArray[np.bool_], units: NDArray[np.int64]
) -> ConfusionCounts:
    """Return a table of counts for each unit."""
    names, rows = np.unique(units, return_inverse=True)
    tables = np.zeros((len(names), 4))
    np.add.at(tables, (rows, 2 * ~people + ~metric), 1)
    return tables


def balanced_accuracy(tables: ConfusionCounts) -> Figure | None:
    """Return the mean of the shares of people's yes and of their no that the metric matches."""
    return _figure(_balanced_accuracy, tables)


def kappa(tables: ConfusionCounts) -> Figure | None:
    """Return Cohen's kappa: the share of the disagreements expected by chance that are avoided."""
    return _figure(_kappa, tables)


def _balanced_accuracy(table: ConfusionCounts) -> NDArray[np.float64]:
    yes, missed, passed, no = table.T
    return np.asarray((yes / (yes + missed) + no / (no + passed)) / 2)


def _kappa(table: ConfusionCounts) -> NDArray[np.float64]:
    yes, missed, passed, no = table.T
    chance = (yes + missed) * (missed + no) + (yes + passed) * (passed + no)
    return np.asarray(2 * (yes * no - missed * passed) / chance)


def _figure(
    statistic: Callable[[ConfusionCounts], NDArray[np.float64]], tables: ConfusionCounts
) -> Figure | None:
    """Bound a statistic by the Bayesian bootstrap over units. It needs a yes and a no from people.

    As in Gaffke's bound, each end adds verdicts that would pull it outwards. Without them, a few
    reviews that all agree would give an interval of no width.
    """
    total = tables.sum(axis=0)
    if not total[:2].any() or not total[2:].any():
        return None
    value = float(statistic(total))
    kinds, counts = np.unique(tables, axis=0, return_counts=True)
    generator = np.random.default_rng(0)
    drawn = generator.gamma(counts, size=(RESAMPLES, len(counts))) @ kinds
    unseen = generator.gamma(_UNSEEN, size=drawn.shape) * total.sum() / len(tables)
    low = np.quantile(statistic(drawn + unseen * (1 - _AGREEING)), TAIL)
    high = np.quantile(statistic(drawn + unseen * _AGREEING), 1 - TAIL)
    return Figure(value, min(float(low), value), max(float(high), value))


def area_under_curve(people: NDArray[np.bool_], scores: NDArray[np.float64]) -> float | None:
    """Return the chance that an accepted response outscores a rejected one. Ties count half."""
    accepted, rejected = scores[people], np.sort(scores[~people])
    if not len(accepted) or not len(rejected):
        return None
    beaten = np.searchsorted(rejected, accepted) + np.searchsorted(rejected, accepted, "right")
    return float(beaten.mean() / (2 * len(rejected)))


class Corrected(NamedTuple):
    """A mean with its 95% interval. At `weight` 0 it rests on the labels alone."""

    mean: float
    low: float
    high: float
    weight: float


def corrected_mean(
    labels: ArrayLike, scores: ArrayLike, other_scores: ArrayLike, *, alike: bool = True
) -> Corrected:
    """Estimate the mean label of all units. Every value is one unit's, between 0 and 1.

    This is prediction-powered inference with a tuned weight: PPI++ (Angelopoulos, Duchi and Zrnic,
    2023). The estimate is the paper's. Its normal interval is too narrow on few labels, so the two
    parts of the estimate are bounded by Gaffke's method instead.

    `labels` and `scores` belong to a random sample of one or more units, and `other_scores` to the
    rest. They are not `alike` when the sample has one response of a unit and the rest have means.
    """
    truth, paired, rest = (np.asarray(x, dtype=np.float64) for x in (labels, scores, other_scores))
    weight = _tuned_weight(truth, paired, rest, alike)
    if not weight:
        return Corrected(float(truth.mean()), *mean_interval(truth), 0.0)
    corrections = truth - weight * paired
    correction, predicted = float(corrections.mean()), float(rest.mean())
    correction_ends = mean_interval(corrections, (-weight, 1.0))
    predicted_ends = mean_interval(rest)
    # The parts are independent, so their margins add as squares, on each side (Zou and Donner).
    below, above = (
        hypot(first - correction, weight * (second - predicted))
        for first, second in zip(correction_ends, predicted_ends, strict=True)
    )
    mean = min(max(correction + weight * predicted, 0.0), 1.0)
    return Corrected(mean, max(mean - below, 0.0), min(mean + above, 1.0), weight)


def _tuned_weight(
    truth: NDArray[np.float64], paired: NDArray[np.float64], rest: NDArray[np.float64], alike: bool
) -> float:
    """Return the weight between 0 and 1 that gives the estimate its smallest variance."""
    covariance = float(np.mean((truth - truth.mean()) * (paired - paired.mean())))
    if covariance < 1e-12 or not len(rest):
        return 0.0
    pooled = np.concatenate([paired, rest]).var(ddof=1)
    of_sample = pooled if alike else paired.var(ddof=1)
    return min(covariance / float(of_sample + pooled * len(truth) / len(rest)), 1.0)
