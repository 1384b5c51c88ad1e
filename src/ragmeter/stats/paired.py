"""Differences between runs on the same units: their interval, their test and its power.

The test permutes the runs within each unit and corrects for several metrics by comparing each
with the most extreme of them (Westfall and Young's single-step max-T).
"""

from collections.abc import Iterator
from math import ceil, log2, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ragmeter.stats.intervals import mean_interval
from ragmeter.stats.units import Floats

_DRAWS = 4_999
_SEED = 0
# The units that weigh most are permuted. Any others are so many and so light that their sum is
# drawn from its normal limit, which keeps the cost of a test from growing with the cases.
_PERMUTED_UNITS = 1_000
_BLOCK = 2_000
# Statistics this close are equal but for rounding, and a tie counts against significance.
_TIE = 1e-4
_NO_CHANGE = 1e-12
POWER = 0.8


class Difference(NamedTuple):
    """A mean difference with its 95% interval. All three are None without a paired unit."""

    mean: float | None
    low: float | None
    high: float | None
    units: int


class PValues(NamedTuple):
    """One-sided corrected p-values per metric, that it dropped and that it rose.

    `null` holds the worst standardised drop of each permutation.
    """

    drop: Floats
    rise: Floats
    null: Floats


def paired_difference(
    differences: ArrayLike, value_range: tuple[float, float] | None = (0.0, 1.0)
) -> Difference:
    """Summarise candidate minus base, one value per unit and NaN where it is not paired.

    `value_range` is the metric's. The interval allows for changes that the sample happened not to
    show, so identical runs on ten cases do not prove a difference of exactly zero.
    """
    values = np.asarray(differences, dtype=np.float64)
    values = values[~np.isnan(values)]
    if not len(values):
        return Difference(None, None, None, 0)
    span = None if value_range is None else value_range[1] - value_range[0]
    low, high = mean_interval(values, (-span, span) if span else None, "gaffke", _SEED)
    mean = float(values.mean())
    return Difference(mean if abs(mean) > _NO_CHANGE else 0.0, low, high, len(values))


def paired_test(differences: ArrayLike) -> PValues:
    """Test candidate minus base, with a row per unit, a column per metric, and NaN for unpaired.

    Negate the column of a metric for which lower is better. The result is deterministic, and
    depends neither on the order of the units nor on which run is called the base.
    """
    rows = _changed(np.asarray(differences)[:, np.newaxis, :])[:, 0]
    del differences  # may free the largest array of a comparison
    first = np.sign(rows[np.arange(len(rows)), np.argmax(rows != 0, axis=1)])
    signs = np.stack([first, -first], axis=1)
    return _test(rows.sum(axis=0, dtype=np.float64), rows[:, np.newaxis] * signs[:, :, np.newaxis])


def permutation_test(differences: ArrayLike) -> PValues:
    """Test the mean of some draws against that of a different number of others.

    `differences[unit, turn, metric]` comes from `rotated_differences`, and turn 0 is the one that
    happened. Such differences are skewed, so flipping their signs would not do.
    """
    choices = _changed(np.asarray(differences))
    choices -= choices.mean(axis=1, keepdims=True)
    return _test(choices[:, 0].sum(axis=0, dtype=np.float64), choices)


def rotated_differences(draws: Floats, own: int) -> Floats:
    """Return the mean of the first `own` rows less that of the rest, for each rotation of the rows.

    A row is one run or trial of every case. Rotations form a group, so a test over them is exact,
    and there are only as many of them as rows. NaN is missing, going in and coming out.
    """
    known = ~np.isnan(draws)
    scores = np.where(known, draws - np.fmin.reduce(draws), 0.0)  # equal ones differ by exactly 0
    sums = sum(np.roll(scores, -turn, axis=0) for turn in range(own))
    counts = sum(np.roll(known, -turn, axis=0).astype(np.intp) for turn in range(own))
    with np.errstate(invalid="ignore", divide="ignore"):
        others = known.sum(axis=0) - counts
        differences = sums / counts - (scores.sum(axis=0) - sums) / others
    return np.where(others > 0, differences, np.nan)


def fewest_units(alpha: float) -> int:
    """Return how many units must all drop before `paired_test` can reach `alpha`."""
    return ceil(log2(1 / alpha))


def _changed(differences: Floats) -> NDArray[np.float32]:
    """Keep the units in which anything changed, with every metric scaled to at most 1."""
    real = (differences > _NO_CHANGE) | (differences < -_NO_CHANGE)
    changed = real.any(axis=(1, 2))
    scaled = np.zeros((int(changed.sum()), *differences.shape[1:]), dtype=np.float32)
    for metric in range(differences.shape[2]):
        column = np.where(real[changed, :, metric], differences[changed, :, metric], 0.0)
        scaled[:, :, metric] = column / np.abs(column).max(initial=_NO_CHANGE)
    return scaled


def _test(observed: Floats, choices: NDArray[np.float32]) -> PValues:
    """Rank the observed sums among those of one random choice per unit."""
    units, runs, _ = choices.shape
    spread = np.sqrt(np.einsum("urm,urm->m", choices, choices, dtype=np.float64) / runs)
    moved = spread > 0
    drop, rise = np.ones(len(spread)), np.ones(len(spread))
    if not moved.any():
        return PValues(drop, rise, np.zeros(1))
    choices /= np.where(moved, spread, 1.0).astype(np.float32)
    exact = units * log2(runs) <= log2(_DRAWS)
    sums = (_every_sum(choices) if exact else _random_sums(choices))[:, moved]
    statistic = observed[moved] / spread[moved]
    # Random draws may miss the observed arrangement, which is one of the possible ones.
    sums = sums if exact else np.vstack([sums, statistic])
    if runs == 2:  # swapping the runs in every unit gives a second draw for nothing
        sums = np.vstack([sums, -sums])
    lowest, highest = sums.min(axis=1), sums.max(axis=1)
    drop[moved] = (lowest[:, np.newaxis] <= statistic + _TIE).mean(axis=0)
    rise[moved] = (highest[:, np.newaxis] >= statistic - _TIE).mean(axis=0)
    return PValues(drop, rise, -lowest)


def _every_sum(choices: NDArray[np.float32]) -> Floats:
    units, runs, _ = choices.shape
    picks = np.indices((runs,) * units).reshape(units, -1).T
    return np.asarray(choices[np.arange(units), picks].sum(axis=1, dtype=np.float64))


def _random_sums(choices: NDArray[np.float32]) -> Floats:
    units, _, metrics = choices.shape
    random = np.random.default_rng(_SEED)
    weight = np.maximum(choices.max(axis=(1, 2)), -choices.min(axis=(1, 2)))
    heavy = choices[np.argsort(-weight, kind="stable")[:_PERMUTED_UNITS]]
    heavy = heavy[np.lexsort(heavy.reshape(len(heavy), -1).T)]
    sums = np.vstack(list(_permuted_blocks(heavy, random))).astype(np.float64)
    if units > _PERMUTED_UNITS:
        variances, axes = np.linalg.eigh(_covariance(choices) - _covariance(heavy))
        root = (axes * np.sqrt(variances.clip(min=0))) @ axes.T
        sums += random.standard_normal((_DRAWS, metrics)) @ root
    return sums


def _covariance(choices: NDArray[np.float32]) -> Floats:
    """Return the covariance between metrics of the sum over these units."""
    _, runs, metrics = choices.shape
    total = np.zeros((metrics, metrics))
    for start in range(0, len(choices), _BLOCK):
        rows = choices[start : start + _BLOCK].reshape(-1, metrics).astype(np.float64)
        total += rows.T @ rows / runs
    return total


def _permuted_blocks(
    choices: NDArray[np.float32], random: np.random.Generator
) -> Iterator[NDArray[np.float32]]:
    units, runs, _ = choices.shape
    for start in range(0, _DRAWS, _BLOCK):
        draws = min(_BLOCK, _DRAWS - start)
        if runs == 2:  # a pick then takes one random bit, which is several times faster
            bits = np.frombuffer(random.bytes(ceil(draws * units / 8)), dtype=np.uint8)
            picks = np.unpackbits(bits, count=draws * units).reshape(draws, units)
        else:
            picks = random.integers(runs, size=(draws, units), dtype=np.min_scalar_type(runs - 1))
        sums = choices[:, 0].sum(axis=0)
        for run in range(1, runs):
            sums = sums + (picks == run).astype(np.float32) @ (choices[:, run] - choices[:, 0])
        yield sums


class Sensitivity(NamedTuple):
    """The power of the paired test, by its normal approximation.

    A drop is modelled as some units falling to the worst score, on top of the run-to-run noise that
    the comparison showed. That is the hardest kind to see: a drop spread evenly shows sooner.

    `noise` is the variance of a unit's difference without any drop, `fall` the typical loss of a
    unit that falls, `room` the largest possible drop, and `z` the standardised drop needed.
    """

    noise: float
    fall: float
    room: float
    z: float

    def detectable(self, units: int) -> float | None:
        """Return the smallest drop that is caught with 80% power, if any is."""
        # The larger root of (units * drop - fall / 2)² = z² * units * (noise + drop * fall).
        half = self.fall * (1 + self.z**2) / 2
        total = half + sqrt(half**2 - self.fall**2 / 4 + self.z**2 * units * self.noise)
        return total / units if 0 < total <= self.room * units else None

    def units_needed(self, drop: float) -> int | None:
        """Return how many units catch `drop` with 80% power, unless it is impossibly large."""
        if drop > self.room:
            return None
        margin = self.z * sqrt(self.noise + drop * self.fall)
        return ceil(((margin + sqrt(margin**2 + 2 * drop * self.fall)) / (2 * drop)) ** 2)


def sensitivity(heights: Floats, differences: Floats, null: Floats, alpha: float) -> Sensitivity:
    """Estimate the power from each unit's change, and the base's distance from the worst score.

    Noise moves units both ways, so the lesser of the two directions measures it whatever the real
    change was. `null` is the test's, and brings in the cost of testing several metrics.
    """
    gains, losses = differences.clip(min=0), differences.clip(max=0)
    noise = 2 * min(float(np.mean(gains**2)), float(np.mean(losses**2)))
    room = float(heights.mean())
    fall = float(np.mean(heights**2)) / room if room > 0 else 0.0
    normal = NormalDist()
    critical = max(float(np.quantile(null, 1 - alpha)), normal.inv_cdf(1 - alpha))
    return Sensitivity(noise, fall, room, critical + normal.inv_cdf(POWER))
