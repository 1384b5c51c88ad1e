"""Averages within units. A group's cases are not independent, so they count as one."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def unit_means(values: Floats, units: NDArray[np.intp]) -> Floats:
    """Average values within units numbered from 0. NaN is missing, going in and coming out."""
    known = ~np.isnan(values)
    totals = np.bincount(units, weights=np.where(known, values, 0.0))
    with np.errstate(invalid="ignore"):
        return totals / np.bincount(units, weights=known)


def scored_means(values: Floats, units: NDArray[np.intp]) -> Floats:
    """Return `unit_means` without the units that have no value."""
    means = unit_means(values, units)
    return means[~np.isnan(means)]
