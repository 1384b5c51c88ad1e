"""95% intervals for a mean, and the quantiles of the Beta distribution that they need.

SciPy has those quantiles, but importing it takes longer than scoring twenty thousand rows. The
tests hold ours to SciPy's values.
"""

from math import exp, lgamma, log, log1p, sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ragmeter.records.summary import Interval

TAIL = 0.025
RESAMPLES = 2000
# Past this many distinct values the resampled mean is normal to four places, so we skip the draws.
_MOST_RESAMPLED = 20_000
_TINY = 1e-300


def mean_interval(
    values: ArrayLike,
    value_range: tuple[float, float] | None = (0.0, 1.0),
    method: str = "gaffke",
    seed: int = 0,
) -> tuple[float, float]:
    """Return the interval of the mean of one or more values. No range means the bootstrap."""
    sample = np.asarray(values, dtype=np.float64)
    if value_range is None or method == "bootstrap":
        return _bootstrap(sample, seed)
    floor, width = value_range[0], value_range[1] - value_range[0]
    scaled = (sample - floor) / width
    mean, variance = float(scaled.mean()), float(scaled.var())
    low = _gaffke_end(len(sample), mean, variance, 0.0, TAIL)
    high = _gaffke_end(len(sample), mean, variance, 1.0, 1 - TAIL)
    return floor + width * min(low, mean), floor + width * max(high, mean)


def interval_of(
    values: NDArray[np.float64], value_range: tuple[float, float] | None = (0.0, 1.0)
) -> Interval | None:
    """Return the mean of the values that are not NaN with its interval, or None without any."""
    known = values[~np.isnan(values)]
    if not len(known):
        return None
    return Interval(float(known.mean()), *mean_interval(known, value_range))


def _gaffke_end(count: int, mean: float, variance: float, worst: float, level: float) -> float:
    """Return Gaffke's bound in closed form. On 0/1 scores it equals Clopper-Pearson's.

    The sample gets one more value, the worst one for this end. The bound is a quantile of the Beta
    distribution with that sample's mean and its variance divided by count + 2.
    """
    centre = (count * mean + worst) / (count + 1)
    spread = count * (variance + (mean - worst) ** 2 / (count + 1)) / (count + 1)
    if spread < 1e-24:
        return centre
    size = centre * (1 - centre) * (count + 2) / spread - 1
    return beta_quantile(level, centre * size, (1 - centre) * size)


def _bootstrap(sample: NDArray[np.float64], seed: int) -> tuple[float, float]:
    """Return the percentile bootstrap. Drawing counts per value makes it blind to row order."""
    distinct, counts = np.unique(sample, return_counts=True)
    size = len(sample)
    if len(distinct) > _MOST_RESAMPLED:
        normal = NormalDist(float(sample.mean()), float(sample.std()) / size**0.5)
        return normal.inv_cdf(TAIL), normal.inv_cdf(1 - TAIL)
    generator = np.random.default_rng(seed)
    means = [
        (generator.multinomial(size, counts / size, 100) * distinct).sum(axis=1) / size
        for _ in range(RESAMPLES // 100)
    ]
    low, high = np.quantile(np.concatenate(means), [TAIL, 1 - TAIL])
    return float(low), float(high)


def beta_quantile(probability: float, a: float, b: float) -> float:
    """Return x with P(X <= x) = probability, by Newton's method kept inside a bracket."""
    mean = a / (a + b)
    spread = sqrt(mean * (1 - mean) / (a + b + 1))
    x = mean + NormalDist().inv_cdf(probability) * spread
    if a + b > 1e9:  # lgamma has too few digits left, and the spread is below 2e-5
        return min(max(x, 0.0), 1.0)
    log_beta = lgamma(a) + lgamma(b) - lgamma(a + b)
    low, high = 0.0, 1.0
    x = x if 0 < x < 1 else mean
    for _ in range(200):
        kernel = exp(a * log(x) + b * log1p(-x) - log_beta)
        excess = _cdf(x, a, b, kernel) - probability
        low, high = (low, x) if excess > 0 else (x, high)
        step = excess * x * (1 - x) / kernel if kernel > _TINY else 1.0
        if abs(step) < 1e-13 or high - low < 1e-13:
            break
        x = x - step if low < x - step < high else (low + high) / 2
    return x


def _cdf(x: float, a: float, b: float, kernel: float) -> float:
    if x < (a + 1) / (a + b + 2):
        return kernel / (a * _continued_fraction(x, a, b))
    return 1 - kernel / (b * _continued_fraction(1 - x, b, a))


def _continued_fraction(x: float, a: float, b: float) -> float:
    """Evaluate the fraction of the incomplete beta function (DLMF 8.17.22) by Lentz's method."""
    value, upper, lower = 1.0, 1.0, 0.0
    for index in range(1, 200_000):
        m = index // 2
        rise = -(a + m) * (a + b + m) if index % 2 else m * (b - m)
        term = rise * x / ((a + index - 1) * (a + index))
        lower = 1 / (1 + term * lower or _TINY)
        upper = 1 + term / upper or _TINY
        value *= upper * lower
        if abs(upper * lower - 1) < 1e-15:
            break
    return value
