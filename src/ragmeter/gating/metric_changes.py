"""Each metric's paired difference, its corrected p-value and its verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, isfinite

import numpy as np
from msgspec.structs import replace

from ragmeter.config.sections import GateConfig
from ragmeter.gating.columns import MetricColumn, Positions
from ragmeter.records.comparison import MetricChange, MetricVerdict
from ragmeter.records.score import MetricInfo
from ragmeter.stats.paired import (
    PValues,
    fewest_units,
    paired_difference,
    paired_test,
    permutation_test,
    rotated_differences,
    sensitivity,
)
from ragmeter.stats.units import Floats, scored_means, unit_means


@dataclass(frozen=True)
class PairedMetric:
    """One metric in the candidate and in its baselines, case beside case."""

    info: MetricInfo
    candidate: MetricColumn
    baselines: Sequence[MetricColumn]
    units: Positions
    gated: bool

    @property
    def sign(self) -> float:
        """What makes a change for the better positive."""
        return -1.0 if self.info.direction == "lower" else 1.0

    def worst(self) -> float:
        """Return the worst possible score or, without a range, the worst that was seen."""
        if self.info.range:
            low, high = self.info.range
            return high if self.info.direction == "lower" else low
        columns = (self.candidate, *self.baselines)
        lowest = min(np.fmin.reduce(self.sign * each.means, initial=np.inf) for each in columns)
        return self.sign * float(lowest)

    def differences(self) -> Floats:
        """Return the candidate less the baselines' mean, per case."""
        return _mean([self.candidate.means - base.means for base in self.baselines])

    def gains(self) -> Floats:
        """Return how much better the candidate did, per unit."""
        return self.sign * unit_means(self.differences(), self.units)

    def dropped_out(self) -> Floats:
        """Return the share of each case's trials that only the baselines scored."""
        before = _mean(
            [np.where(np.isnan(base.means), 1.0, base.unscored) for base in self.baselines]
        )
        return (self.candidate.unscored - before).clip(min=0)

    def least_gains(self) -> Floats:
        """Return `gains` as if whatever dropped out had got the worst score."""
        share, means = self.dropped_out(), self.candidate.means
        if not share.any():
            return self.gains()
        worst = self.worst()
        floor = np.where(np.isnan(means), worst, means + share * (worst - means))
        floor = np.where(share > 0, floor, means)
        differences = _mean([floor - base.means for base in self.baselines])
        return self.sign * unit_means(differences, self.units)

    @property
    def is_lopsided(self) -> bool:
        """Whether one side averages more draws than the other, which skews their difference."""
        return len(self.baselines) > 1 or self.candidate.trials is not None

    def gains_of_each_draw(self) -> Floats:
        """Return `gains` per unit, for each way to take some runs or trials for the candidate."""
        columns = (self.candidate, *self.baselines)
        if self.candidate.trials is None:
            draws, own = np.array([column.means for column in columns]), 1
        else:
            draws = np.vstack([column.each_trial() for column in columns])
            own = self.candidate.trials.shape[1]
        differences = rotated_differences(draws, own)
        return self.sign * np.array([unit_means(each, self.units) for each in differences]).T

    def with_silence_as_worst(self) -> "PairedMetric | None":
        """Return the metric with the worst score for every silent reply, if any run has one."""
        columns = (self.candidate, *self.baselines)
        if not self.gated or all(column.silent is None for column in columns):
            return None
        worst = self.worst()
        if not isfinite(worst):
            return None
        candidate, *baselines = [column.with_silence_as(worst) for column in columns]
        return PairedMetric(self.info, candidate, baselines, self.units, self.gated)


def metric_changes(
    metrics: Mapping[str, PairedMetric], config: GateConfig
) -> dict[str, MetricChange]:
    """Compare every metric. Those that are only shown do not add to the gated ones' correction."""
    changes: dict[str, MetricChange] = {}
    for gated in (True, False):
        family = {name: paired for name, paired in metrics.items() if paired.gated == gated}
        if not family:
            continue
        # Both readings of silence are in one family, so the second adds no false alarms.
        seconds = [(name, paired.with_silence_as_worst()) for name, paired in family.items()]
        tested = [*family.items(), *((name, paired) for name, paired in seconds if paired)]
        test = p_values([paired for _, paired in tested])
        for column, (name, paired) in enumerate(tested):
            change = _measure(paired, test.null, config)
            change = _with_verdict(change, paired, test.drop[column], test.rise[column], config)
            changes[name] = (
                replace(changes[name], silence_as_worst=change) if name in changes else change
            )
    return {name: changes[name] for name in metrics}


def p_values(family: list[PairedMetric]) -> PValues:
    """Test the metrics together, so that the chance of any false alarm is that of one test."""
    test = paired_test(_per_metric(family, PairedMetric.gains))
    drop, rise = test.drop, test.rise
    if any(paired.dropped_out().any() for paired in family):
        # A gain must hold even if every case that dropped out would have scored the worst.
        least = paired_test(_per_metric(family, PairedMetric.least_gains))
        rise = np.maximum(rise, least.rise)
    if any(paired.is_lopsided for paired in family):
        # Permuting the runs or trials is exact when nothing changed. But if one side's agree with
        # each other, it calls any reshuffle of passes and failures a regression.
        # So both tests must agree.
        runs = permutation_test(_per_metric(family, PairedMetric.gains_of_each_draw))
        drop, rise = np.maximum(drop, runs.drop), np.maximum(rise, runs.rise)
    return PValues(drop, rise, test.null)


def _per_metric(family: list[PairedMetric], compute: Callable[[PairedMetric], Floats]) -> Floats:
    """Stack the metrics along a last axis, without holding each of them twice."""
    first = compute(family[0])
    stacked = np.empty((len(family), *first.shape))
    for at, paired in enumerate(family):
        stacked[at] = compute(paired) if at else first
    return np.moveaxis(stacked, 0, -1)


def _measure(paired: PairedMetric, null: Floats, config: GateConfig) -> MetricChange:
    differences = paired.differences()
    both = ~np.isnan(differences)
    unscored = np.isnan(paired.candidate.means)
    before = np.mean([base.unscored for base in paired.baselines], axis=0)
    change = MetricChange(
        paired=int(both.sum()),
        lost=int(np.sum(unscored & (paired.dropped_out() > 0.5))),
        gained=int(np.sum(~unscored & (before > 0.5) & ~both)),
        gated=paired.gated,
        stage=paired.info.stage,
        direction=paired.info.direction,
    )
    if not change.paired:
        return change

    def per_unit(values: Floats) -> Floats:
        return scored_means(np.where(both, values, np.nan), paired.units)

    base = per_unit(_mean([column.means for column in paired.baselines]))
    moves = per_unit(differences)
    difference = paired_difference(moves, paired.info.range)
    power = sensitivity(paired.sign * (base - paired.worst()), moves, null, config.alpha)
    fewest, needed = fewest_units(config.alpha), power.units_needed(config.detect)
    if needed:  # as cases, since a unit may hold several
        needed = ceil(max(needed, fewest) * change.paired / len(moves))
    return replace(
        change,
        base=float(base.mean()),
        candidate=float(per_unit(paired.candidate.means).mean()),
        difference=difference.mean,
        low=difference.low,
        high=difference.high,
        units=len(moves),
        detectable=power.detectable(len(moves)) if len(moves) >= fewest else None,
        cases_needed=needed,
    )


def _with_verdict(
    change: MetricChange, paired: PairedMetric, drop: float, rise: float, config: GateConfig
) -> MetricChange:
    if change.difference is None:
        return change
    gain = paired.sign * change.difference
    p_value = 1.0
    if gain:
        p_value = float(drop if gain < 0 else rise)
    verdict: MetricVerdict = "inconclusive"
    if p_value <= config.alpha and paired.info.direction:
        verdict = "regressed" if gain < 0 else "improved"
    return replace(change, p_value=p_value, verdict=verdict)


def _mean(rows: Sequence[Floats]) -> Floats:
    """Average the rows, leaving out NaN."""
    if len(rows) == 1:
        return rows[0]
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(rows, axis=0) / np.sum(~np.isnan(rows), axis=0))
