"""95% intervals for a mean."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ragmeter.stats.beta import beta_quantile

TAIL = 0.025
RESAMPLES = 2000
# Past this many distinct values the resampled mean is normal to four places, so we skip the draws.
_MOST_RESAMPLED = 20_000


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
