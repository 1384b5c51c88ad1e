"""A run's scores as columns of numbers, from which any subset's estimate can be taken."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ragmeter.records.score import MetricInfo, Result
from ragmeter.records.summary import Estimate
from ragmeter.stats.intervals import mean_interval
from ragmeter.stats.units import scored_means

_PASS_VALUE = {"passed": 1.0, "unchecked": None}
_NOT_APPLICABLE, _SCORED, _SKIPPED, _ERROR = range(4)


@dataclass(frozen=True)
class Column:
    """One metric, one value per case: the mean of its scored trials, or NaN with a state."""

    values: NDArray[np.float64]
    states: NDArray[np.int8]
    info: MetricInfo


@dataclass(frozen=True)
class Estimator:
    """How intervals are made. `units` numbers each case's group, or is None without groups."""

    units: NDArray[np.int64] | None
    method: str
    seed: int

    def estimate(self, column: Column, cases: NDArray[np.int64] | slice = slice(None)) -> Estimate:
        values = column.values[cases]
        counts = np.bincount(column.states[cases], minlength=4).tolist()
        if self.units is None:
            means = values[column.states[cases] == _SCORED]
        else:
            units = self.units[cases]
            means = scored_means(values, units - units.min())
        mean = low = high = None
        if len(means):
            mean = float(means.mean())
            low, high = mean_interval(means, column.info.range, self.method, self.seed)
        missing = (counts[_NOT_APPLICABLE], counts[_ERROR], counts[_SKIPPED])
        return Estimate(mean, low, high, counts[_SCORED], *missing, len(means))


class Grid:
    """Collects results in order. Trials of one case are neighbours."""

    def __init__(self, trials: int) -> None:
        self._trials, self._rows = trials, 0
        self._values: dict[str, list[tuple[int, NDArray[np.float64]]]] = {}
        self._passes: list[tuple[int, NDArray[np.float64]]] = []
        self._missing: dict[tuple[int, str], array[int]] = {}
        self._errors = array("q")
        self._groups: dict[str, int] = {}
        self._units = array("q")

    @property
    def cases(self) -> int:
        return self._rows // self._trials

    def add(self, results: Sequence[Result], names: Sequence[str]) -> None:
        for name in names:
            values = np.array([result.scores.get(name) for result in results], dtype=np.float64)
            self._values.setdefault(name, []).append((self._rows, values))
        passes = [_PASS_VALUE.get(result.outcome, 0.0) for result in results]
        self._passes.append((self._rows, np.array(passes, dtype=np.float64)))
        for row, result in enumerate(results, self._rows):
            if result.trial == 1:
                case = len(self._units)
                group = result.group
                self._units.append(case if group is None else self._groups.setdefault(group, case))
            if result.outcome == "error":
                self._errors.append(row // self._trials)
            if result.errors or result.skipped:
                for state, listed in ((_ERROR, result.errors), (_SKIPPED, result.skipped)):
                    for name in listed:
                        places = self._missing.setdefault((state, name), array("q"))
                        places.append(row // self._trials)
        self._rows += len(results)

    @property
    def error_cases(self) -> int:
        """The cases with an error in any trial."""
        return len(set(self._errors))

    def estimator(self, method: str, seed: int) -> Estimator:
        return Estimator(np.array(self._units) if self._groups else None, method, seed)

    def pass_column(self) -> Column:
        return self._column(self._passes, [], MetricInfo(stage="reply"))

    def column(self, name: str, info: MetricInfo) -> Column:
        names = [name] if info.parent is None else [name, info.parent]
        return self._column(self._values.get(name, []), names, info)

    def _column(
        self, parts: list[tuple[int, NDArray[np.float64]]], names: list[str], info: MetricInfo
    ) -> Column:
        values = np.full(self._rows, np.nan)
        for start, part in parts:
            values[start : start + len(part)] = part
        if self._trials > 1:
            # Trials of one question are not independent, so each case counts once.
            table = values.reshape(-1, self._trials)
            scored = (~np.isnan(table)).sum(axis=1)
            values = np.nansum(table, axis=1) / np.where(scored, scored, np.nan)
        states = np.zeros(len(values), dtype=np.int8)
        for state in (_SKIPPED, _ERROR):
            for name in names:
                states[np.array(self._missing.get((state, name), ()), dtype=np.int64)] = state
        states[~np.isnan(values)] = _SCORED
        return Column(values, states, info)
