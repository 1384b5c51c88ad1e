"""The rate that people would give, from a few of their labels and many automatic scores.

This is prediction-powered inference with a tuned weight: PPI++ (Angelopoulos, Duchi and Zrnic,
2023). The estimate is the paper's. Its normal interval is too narrow on few labels, so the two
parts of the estimate are bounded by Gaffke's method instead.
"""

from math import hypot
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ragmeter.stats.intervals import mean_interval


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
