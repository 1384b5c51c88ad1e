"""A run's results as columns with one entry per case, read in one pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from sys import intern

import numpy as np
from numpy.typing import NDArray

from ragmeter.records.comparison import Side
from ragmeter.records.run import Run
from ragmeter.records.score import (
    PASS_RATE,
    PASS_RATE_INFO,
    Diagnosis,
    MetricInfo,
    Outcome,
    Result,
)
from ragmeter.records.summary import Estimate
from ragmeter.stats.units import Floats, unit_means

Positions = NDArray[np.intp]

_BATCH = 2_048


def estimates(run: Run) -> dict[str, Estimate]:
    """Return everything that can be compared or gated: the run's metrics, and its pass rate."""
    return {**run.summary.metrics, PASS_RATE: run.summary.pass_rate}


def metric_info(run: Run, name: str) -> MetricInfo:
    return run.info.metrics.get(name) or PASS_RATE_INFO


@dataclass(frozen=True)
class MetricColumn:
    """One metric per case: the mean of its trials, and the share of them that got no score.

    A trial that was skipped by sampling is no part of either. `silent` is the share of trials that
    the reply left without a score, among those and the scored ones, or None if there is none.
    `trials` has a row per case with each trial's score, and is kept only to compare runs with
    different numbers of them. There, a trial that was silent is infinite.
    """

    means: Floats
    unscored: NDArray[np.float32]
    silent: Floats | None = None
    trials: Floats | None = None

    def with_silence_as(self, score: float) -> "MetricColumn":
        """Return the column as if every silent trial had got this score."""
        if self.silent is None:
            return self
        moved = self.means + self.silent * (score - self.means)
        means = np.where(self.silent == 1, score, moved)
        trials = (
            None if self.trials is None else np.where(np.isinf(self.trials), score, self.trials)
        )
        return MetricColumn(
            means, np.where(self.silent > 0, np.float32(0), self.unscored), None, trials
        )

    def each_trial(self) -> Floats:
        """Return a row per trial, with NaN for no score."""
        assert self.trials is not None
        return np.where(np.isinf(self.trials), np.nan, self.trials).T

    def at(self, positions: Positions) -> "MetricColumn":
        """Return the cases at these positions, with no score where the position is -1."""
        if np.array_equal(positions, np.arange(len(self.means))):
            return self  # spares a copy of every column in the usual case
        return MetricColumn(
            np.append(self.means, np.nan)[positions],
            np.append(self.unscored, np.float32(0))[positions],
            None if self.silent is None else np.append(self.silent, 0.0)[positions],
            None
            if self.trials is None
            else np.vstack([self.trials, np.full_like(self.trials[0], np.nan)])[positions],
        )


@dataclass
class _Trials:
    """What is kept of each trial to explain a flip."""

    outcomes: list[Outcome] = field(default_factory=list)
    diagnoses: list[Diagnosis | None] = field(default_factory=list)
    reasons: list[str | None] = field(default_factory=list)
    categories: list[str | None] = field(default_factory=list)

    def extend(self, results: list[Result]) -> None:
        self.outcomes += [result.outcome for result in results]
        self.diagnoses += [result.diagnosis for result in results]
        self.reasons += [result.reason for result in results]
        self.categories += [result.category and intern(result.category) for result in results]


@dataclass(frozen=True)
class RunColumns:
    """A run's cases, without twins. `units` numbers each case's group, or the case if it has none.

    `shown_trial` is the row in `trials` of each case's first failing trial, or else of its first.
    """

    run: Run
    ids: list[str]
    units: Positions
    critical: NDArray[np.bool_]
    metrics: dict[str, MetricColumn]
    trials: _Trials
    shown_trial: Positions

    def diagnosis(self, case: int) -> Diagnosis:
        return self.trials.diagnoses[self.shown_trial[case]] or "unknown"

    def reason(self, case: int) -> str | None:
        return self.trials.reasons[int(self.shown_trial[case])]

    def category(self, case: int) -> str | None:
        return self.trials.categories[int(self.shown_trial[case])]

    def side(self, case: int) -> Side:
        """Return how the run did on a case."""
        row = self.shown_trial[case]
        means = {name: float(self.metrics[name].means[case]) for name in self.run.summary.metrics}
        scores = {name: None if np.isnan(mean) else mean for name, mean in means.items()}
        trials = self.trials
        return Side(trials.outcomes[row], trials.diagnoses[row], trials.reasons[row], scores)


def read_columns(run: Run, beside: Sequence[Run] = ()) -> RunColumns:
    """Stream a run's results into columns, to be compared with the runs `beside` it."""
    uneven = any(other.info.trials != run.info.trials for other in beside)
    names = [name for name in run.summary.metrics if name != PASS_RATE]
    parts: dict[str, list[Floats]] = {name: [] for name in names}
    skipped: dict[str, list[int]] = {name: [] for name in names}
    silent: dict[str, list[int]] = {name: [] for name in names}
    passes: list[float | None] = []
    ids: list[str] = []
    groups: dict[str, int] = {}
    group_of: list[int] = []
    critical: list[bool] = []
    trials = _Trials()
    for batch in _batches(run):
        sampled = [(row, each.skipped) for row, each in enumerate(batch, len(ids)) if each.skipped]
        # A run of the first release lists only its errors.
        quiet = [
            (row, {*each.unanswered, *each.errors})
            for row, each in enumerate(batch, len(ids))
            if each.unanswered or each.errors
        ]
        scores = [result.scores for result in batch]
        for name in names:
            parts[name].append(np.array([each.get(name) for each in scores], dtype=np.float64))
            listed = metric_info(run, name).parent or name
            skipped[name] += [row for row, left in sampled if name in left or listed in left]
            silent[name] += [row for row, left in quiet if name in left or listed in left]
        passes += [result.pass_value for result in batch]
        ids += [result.id for result in batch]
        critical += [result.critical for result in batch]
        group_of += [
            -1 if result.group is None else groups.setdefault(result.group, len(groups))
            for result in batch
        ]
        trials.extend(batch)

    keys = np.array(ids, dtype=object)
    is_first = np.append(True, keys[1:] != keys[:-1])[: len(ids)]
    firsts, case_of = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    passed = np.array(passes, dtype=np.float64)
    metrics = {}
    for name in names:
        values = np.concatenate([np.empty(0), *parts.pop(name)])
        metrics[name] = _column(values, skipped[name], silent[name], case_of, keep_trials=uneven)
    metrics[PASS_RATE] = _column(passed, [], [], case_of, keep_trials=uneven)
    shown_trial, failures = firsts.copy(), np.flatnonzero(passed == 0)
    failing, earliest = np.unique(case_of[failures], return_index=True)
    shown_trial[failing] = failures[earliest]
    units = np.array(group_of, dtype=np.intp)[firsts]
    alone = units < 0
    units[alone] = len(groups) + np.arange(alone.sum())
    is_critical = np.array(critical, dtype=bool)[firsts]
    return RunColumns(run, keys[firsts].tolist(), units, is_critical, metrics, trials, shown_trial)


def _batches(run: Run) -> Iterator[list[Result]]:
    results = run.rows.results()
    while batch := list(islice(results, _BATCH)):
        yield [result for result in batch if result.twin_of is None]


def _column(
    scores: Floats, skipped: list[int], silent: list[int], case_of: Positions, *, keep_trials: bool
) -> MetricColumn:
    unscored = np.isnan(scores).astype(np.float64)
    unscored[skipped] = np.nan
    share = np.nan_to_num(unit_means(unscored, case_of)).astype(np.float32)
    means, silent_share = unit_means(scores, case_of), None
    if silent := [row for row in silent if np.isnan(scores[row])]:
        marks = scores * 0
        marks[silent], scores[silent] = 1, np.inf
        silent_share = np.nan_to_num(unit_means(marks, case_of))
    trials = scores.reshape(len(means), -1) if keep_trials else None
    return MetricColumn(means, share, silent_share, trials)
