"""Building a run's Summary in one pass over its results."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
from msgspec.structs import asdict

from ragmeter.records.case import Case
from ragmeter.records.response import Record
from ragmeter.records.score import MetricInfo, Result
from ragmeter.records.summary import MetricSummary, Slice, Summary
from ragmeter.summary.failures import Failures
from ragmeter.summary.grid import Column, Estimator, Grid
from ragmeter.summary.labels import Labels
from ragmeter.summary.resources import Resources
from ragmeter.summary.slices import Slicer


class Tally:
    """Takes a run's rows in order, a batch at a time, and keeps a few numbers per case."""

    def __init__(self, trials: int, slice_by: Sequence[str] = ()) -> None:
        self._trials = trials
        self._grid, self._slicer = Grid(trials), Slicer(slice_by)
        self._failures, self._labels, self._resources = Failures(), Labels(), Resources()
        self.has_twins = False

    def add(
        self,
        cases: Sequence[Case],
        records: Sequence[Record],
        results: Sequence[Result],
        infos: Mapping[str, MetricInfo],
    ) -> None:
        self._resources.add(records, results)
        if not all(original := [case.twin_of is None for case in cases]):
            self.has_twins = True
            cases, records = list(compress(cases, original)), list(compress(records, original))
            results = list(compress(results, original))
        self._grid.add(results, list(infos))
        self._slicer.add(list(compress(cases, [result.trial == 1 for result in results])))
        self._failures.add(cases, results, infos)
        self._labels.add(cases, records)

    def summary(
        self,
        infos: Mapping[str, MetricInfo],
        checks: Mapping[str, float],
        method: str,
        seed: int,
        optional: frozenset[str] = frozenset(),
    ) -> Summary:
        """Return the numbers. An `optional` metric that applied to no case is left out."""
        estimator, passes = self._grid.estimator(method, seed), self._grid.pass_column()
        parents = {info.parent for info in infos.values()}
        columns, metrics = {}, {}
        for name, info in infos.items():
            column = self._grid.column(name, info)
            metric = _metric(column, estimator, checks.get(name))
            unused = name in optional and metric.not_applicable == self._grid.cases
            if not unused and (metric.scored or name not in parents):
                columns[name], metrics[name] = column, metric
        slices: dict[str, dict[str, Slice]] = {}
        for field, value, places in self._slicer.groups():
            means = {name: estimator.estimate(column, places) for name, column in columns.items()}
            pass_rate = estimator.estimate(passes, places)
            slices.setdefault(field, {})[value] = Slice(len(places), pass_rate, means)
        fields: dict[str, Any] = self._failures.fields() | self._resources.fields()
        return Summary(
            cases=self._grid.cases,
            trials=self._trials,
            pass_rate=estimator.estimate(passes),
            metrics=metrics,
            interval=method,
            checks=dict(checks),
            error_cases=self._grid.error_cases,
            slices=slices,
            sections=self._labels.tables(),
            notes=self._labels.notes(columns) + self._resources.notes(),
            warnings=[*self._labels.warnings(), *self._slicer.warnings()],
            **fields,
        )


def _metric(column: Column, estimator: Estimator, bar: float | None) -> MetricSummary:
    estimate, share = estimator.estimate(column), None
    # A check that needs the top score, such as reply_contract, is told by its mean already.
    if bar is not None and estimate.scored and (bar, column.info.range) != (1.0, (0.0, 1.0)):
        values = column.values
        met = values <= bar if column.info.direction == "lower" else values >= bar
        verdicts = Column(np.where(np.isnan(values), np.nan, met), column.states, MetricInfo())
        share = estimator.estimate(verdicts).mean
    return MetricSummary(**asdict(estimate), version=column.info.version, share_passing=share)
