"""Building a run's Summary in one pass over its results: scores, outcomes and resources."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, get_args

import numpy as np
from msgspec.structs import asdict

from ragmeter.records.case import Case
from ragmeter.records.response import NOT_ASKED, Record, Usage
from ragmeter.records.score import DIAGNOSES, Diagnosis, MetricInfo, Outcome, Result
from ragmeter.records.summary import (
    ContextSize,
    Cost,
    Failure,
    MetricSummary,
    Slice,
    Summary,
    Tokens,
)
from ragmeter.stats.timing import timing
from ragmeter.summary.grid import Column, Estimator, Grid, Slicer
from ragmeter.summary.labels import Labels
from ragmeter.text.safe import one_line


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


WORST_CASES = 10
_CAUSES_SHOWN = 5
_CAUSES_COUNTED = 1000
_SHARE = ((0.0, 1.0), "higher")


class Failures:
    def __init__(self) -> None:
        self._outcomes = Counter(dict.fromkeys(get_args(Outcome), 0))
        self._diagnoses: Counter[Diagnosis] = Counter()
        self._causes: Counter[str] = Counter()
        self._worst: list[tuple[tuple[bool, bool, float], Failure]] = []

    def add(
        self, cases: Sequence[Case], results: Sequence[Result], infos: Mapping[str, MetricInfo]
    ) -> None:
        self._outcomes.update([result.outcome for result in results])
        self._diagnoses.update([result.diagnosis for result in results if result.diagnosis])
        names = [name for name, info in infos.items() if (info.range, info.direction) == _SHARE]
        for case, result in zip(cases, results, strict=True):
            if result.outcome == "error":
                known = result.reason in self._causes or len(self._causes) < _CAUSES_COUNTED
                if known and result.reason != NOT_ASKED:
                    self._causes[result.reason or ""] += 1
            elif result.outcome != "passed":
                self._consider(case, result, names)

    def _consider(self, case: Case, result: Result, names: list[str]) -> None:
        """Rank critical cases first, then failed ones by their mean score. It is never shown."""
        scored = [(value, name) for name in names if (value := result.scores.get(name)) is not None]
        mean = sum([value for value, _ in scored]) / len(scored) if scored else 0.0
        unchecked = result.outcome == "unchecked"
        rank = (unchecked, not case.critical, mean)
        if len(self._worst) == WORST_CASES and rank >= self._worst[-1][0]:
            return
        if (unchecked and (not scored or mean == 1)) or any(
            f.id == case.id for _, f in self._worst
        ):
            return
        reason = result.reason or f"{min(scored)[1]} is {min(scored)[0]:.2f}"
        question = one_line(case.question, 300)
        failure = Failure(case.id, result.trial, question, result.outcome, result.diagnosis, reason)
        self._worst = sorted([*self._worst, (rank, failure)], key=lambda kept: kept[0])[
            :WORST_CASES
        ]

    def fields(self) -> dict[str, Any]:
        """Return the summary's fields on outcomes."""
        diagnoses = dict(self._diagnoses.most_common())
        return {
            "outcomes": dict(self._outcomes),
            "diagnoses": diagnoses,
            "advice": DIAGNOSES[self._diagnoses.most_common(1)[0][0]].advice if diagnoses else None,
            "error_causes": dict(self._causes.most_common(_CAUSES_SHOWN)),
            "worst": [failure for _, failure in self._worst],
        }


_MOST_STAGES = 50


class Resources:
    """Totals over the calls that reported each figure. A cached response counts toward none."""

    def __init__(self) -> None:
        self._latencies = array("d")
        self._stages: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._totals: defaultdict[str, Any] = defaultdict(int)
        self._counts: defaultdict[str, int] = defaultdict(int)
        self._answered = 0

    def _add(self, name: str, amount: float | None) -> None:
        if amount is not None:
            self._totals[name] += amount
            self._counts[name] += 1

    def add(self, records: Sequence[Record], results: Sequence[Result]) -> None:
        for record, result in zip(records, results, strict=True):
            response = record.response
            if result.usage is not None:
                for name in Usage.__struct_fields__:
                    self._add(name, getattr(result.usage, name))
                self._add("cost", result.cost)
            # A refused connection is quick and a timeout arbitrary: neither is the system's speed.
            if response.error is not None:
                continue
            self._answered += not record.cached
            if result.twin_of is not None:
                continue
            if response.contexts is not None:
                self._add("chunks", len(response.contexts))
                texts = [each.text for each in response.contexts if each.text]
                self._add("characters", sum(map(len, texts)))
            if result.latency_ms is not None:
                self._latencies.append(result.latency_ms)
            if response.timings and not record.cached:
                for stage, spent in response.timings.items():
                    if stage in self._stages or len(self._stages) < _MOST_STAGES:
                        self._stages[stage].append(spent)

    def _mean(self, name: str) -> float | None:
        return self._totals[name] / self._counts[name] if self._counts[name] else None

    def fields(self) -> dict[str, Any]:
        """Return the summary's fields on resources."""
        names = Usage.__struct_fields__
        return {
            "context": ContextSize(self._mean("chunks"), self._mean("characters")),
            "latency_ms": timing(self._latencies),
            "timings_ms": {stage: timing(spent) for stage, spent in self._stages.items()},
            "usage": Tokens(*(self._totals.get(name) for name in names)),
            "usage_per_case": Tokens(*map(self._mean, names)),
            "cost": Cost(self._totals.get("cost"), self._mean("cost"), self._counts["cost"]),
        }

    def notes(self) -> list[str]:
        reported = max(self._counts["input_tokens"], self._counts["output_tokens"])
        if 0 < reported < self._answered:
            return [
                f"Tokens and cost cover the {reported:,} of {self._answered:,} replies with counts."
            ]
        return []
