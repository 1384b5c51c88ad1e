"""Quantiles of the Beta distribution.

SciPy has them, but importing it takes longer than scoring twenty thousand rows. The tests hold
this module to SciPy's values.
"""

from math import exp, lgamma, log, log1p, sqrt
from statistics import NormalDist

_TINY = 1e-300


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
