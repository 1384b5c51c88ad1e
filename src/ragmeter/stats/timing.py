"""The mean and percentiles of durations."""

import numpy as np
from numpy.typing import ArrayLike

from ragmeter.records.summary import Timing

# A percentile needs at least one call beyond it.
CALLS_NEEDED = {"p50": 2, "p95": 20, "p99": 100}


def timing(milliseconds: ArrayLike) -> Timing:
    """Summarise durations, interpolating between neighbouring ones."""
    ordered = np.sort(np.asarray(milliseconds, dtype=np.float64))
    count = len(ordered)
    if not count:
        return Timing()
    positions = np.array([0.5, 0.95, 0.99]) * (count - 1)
    p50, p95, p99 = np.interp(positions, np.arange(count), ordered).round(3).tolist()
    unsupported = [name for name, needed in CALLS_NEEDED.items() if count < needed]
    return Timing(round(float(ordered.mean()), 3), p50, p95, p99, count, unsupported)
