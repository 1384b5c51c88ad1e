"""Scoring batches of records, and settling each case's outcome."""

from collections.abc import Sequence
from dataclasses import replace
from operator import ge, le
from typing import Any

from msgspec import Struct

from ragmeter.errors import UnavailableError
from ragmeter.metrics.base import Metric, Sample, Session, failed
from ragmeter.metrics.columns import Cell, Column, score_column
from ragmeter.metrics.coverage import OVERVIEW
from ragmeter.metrics.custom import NAME
from ragmeter.metrics.diagnosis import diagnose, has_short_reference
from ragmeter.metrics.registry import BUILT_IN, Choice
from ragmeter.metrics.reply import PASS_RATE
from ragmeter.metrics.reply_kind import incomplete_reason
from ragmeter.records.case import Case
from ragmeter.records.response import Record, Response
from ragmeter.records.score import Diagnosis, MetricInfo, Outcome, Result, Score
from ragmeter.text.safe import one_line

# Records, each with its case beside it.
Batch = tuple[list[Case], list[Record]]

_PASS_VALUE: dict[Outcome, float | None] = {"passed": 1.0, "unchecked": None}
_REASON_LENGTH = 300
_WORDING_CHECKS = frozenset({"answer_match", "correctness", "keyword_match"})


def prepare(choice: Choice, session: Session, lenient: bool = False) -> Choice:
    """Get every metric ready before any spending. A default one that cannot run is set aside."""
    not_run = dict(choice.not_run)
    session.metrics = [metric.name for metric in (*choice.metrics, *choice.hidden)]
    for metric in (*choice.metrics, *choice.hidden):
        try:
            if metric.prepare is not None:
                metric.prepare(session)
        except UnavailableError as error:
            needed = metric.name not in choice.optional or choice.checks.get(metric.name) == 1
            if needed and not lenient:
                raise
            not_run[metric.name] = str(error)
    session.metrics = [name for name in session.metrics if name not in not_run]
    checks = {name: bar for name, bar in choice.checks.items() if name not in not_run}
    if "correctness" in checks and "answer_match" not in session.config.checks:
        del checks["answer_match"]
    metrics = [metric for metric in choice.metrics if metric.name not in not_run]
    return replace(choice, metrics=metrics, checks=checks, not_run=not_run)


def broken_samples(samples: Sequence[Sample]) -> dict[int, str]:
    """Mark the places of failed calls and of incomplete replies."""
    broken = {}
    for place, sample in enumerate(samples):
        if sample.response.error is not None:
            broken[place] = "error"
        elif incomplete_reason(sample.response):
            broken[place] = "incomplete"
    return broken


def score_columns(
    metrics: Sequence[Metric], samples: Sequence[Sample], session: Session
) -> dict[str, Column]:
    """Run metrics over a batch. This is the heavy part, which a cluster's workers can do."""
    broken = broken_samples(samples)
    return {metric.name: score_column(metric, samples, broken, session) for metric in metrics}


class Scorer:
    """Turns records into results for a prepared choice.

    `infos` describes the reported scores, and `known` those behind the checks too.
    """

    def __init__(self, choice: Choice, session: Session) -> None:
        self.choice, self.session = choice, session
        self.infos = {metric.name: _info(metric) for metric in choice.metrics}
        every = (*choice.metrics, *choice.hidden)
        self.metrics = [metric for metric in every if metric.name != PASS_RATE]
        self.known = {metric.name: _info(metric) for metric in every}
        self._prices = session.config.target.prices if session.config.target else None

    def score(
        self,
        cases: Sequence[Case],
        records: Sequence[Record],
        done: dict[str, Column] | None = None,
    ) -> list[Result]:
        """Score one record per case. `done` holds the columns that were computed elsewhere."""
        samples = [Sample(c, r.response, r.trial) for c, r in zip(cases, records, strict=True)]
        done = done or {}
        remaining = [metric for metric in self.metrics if metric.name not in done]
        done = done | score_columns(remaining, samples, self.session)
        columns: dict[str, list[Any]] = {}
        for metric in self.metrics:
            columns |= self._spread(metric, done[metric.name])
        rows = [_Row() for _ in cases]
        for name, column in columns.items():
            self._enter(name, column, cases, rows)
        return list(map(self._result, cases, records, rows))

    def _spread(self, metric: Metric, column: Column) -> dict[str, list[Any]]:
        """Give each of several named scores a column. None stands where a row has no such cell."""
        if metric.function is None:
            return {metric.name: column}
        spread: dict[str, list[Cell | None]] = {metric.name: [None] * len(column)}
        for place, cell in enumerate(column):
            parts = cell if isinstance(cell, dict) else {metric.name: cell}
            if taken := [name for name in parts if not self._claim(name, metric)]:
                parts = {metric.name: failed(f'"{taken[0]}" is taken or is no name for a score')}
            for name, part in parts.items():
                spread.setdefault(name, [None] * len(column))[place] = part
        return spread

    def _claim(self, name: str, metric: Metric) -> bool:
        if name not in self.known and name not in BUILT_IN and NAME.fullmatch(name):
            self.known[name] = _info(metric, parent=metric.name)
            if metric.name in self.infos:
                self.infos[name] = self.known[name]
        return name == metric.name or (
            name in self.known and self.known[name].parent == metric.name
        )

    def _enter(
        self, name: str, column: Sequence[Cell | None], cases: Sequence[Case], rows: list["_Row"]
    ) -> None:
        """Write one score into every row, with the verdict of its check."""
        reported, bar = name in self.infos, self.choice.checks.get(name)
        meets = le if self.known[name].direction == "lower" else ge
        on_wording = name in _WORDING_CHECKS
        for cell, case, row in zip(column, cases, rows, strict=True):
            if cell is None:
                continue
            value = cell if isinstance(cell, float) else row.take(name, cell, reported)
            if reported:
                row.scores[name] = value
            if bar is None or value is None or (on_wording and not _applies(name, case)):
                continue
            row.checks[name] = passed = meets(value, bar)
            if not passed:
                said = None if isinstance(cell, float) else cell.reason
                row.failures[name] = said or f"{name} is {value:.2f}; the check is {bar:g}"

    def _result(self, case: Case, record: Record, row: "_Row") -> Result:
        outcome, diagnosis, reason = self._outcome(case, record.response, row)
        if PASS_RATE in self.infos:
            row.scores[PASS_RATE] = _PASS_VALUE.get(outcome, 0.0)
            if outcome == "unchecked":
                row.reasons[PASS_RATE] = "no check applies"
        hide, usage = self.session.config.secrets.hide_in, record.response.usage
        return Result(
            record.id,
            record.trial,
            outcome,
            diagnosis,
            row.scores,
            reason and one_line(hide(reason), _REASON_LENGTH),
            row.reasons and hide(row.reasons),
            row.errors,
            row.skipped,
            row.details and hide(row.details),
            row.checks,
            case.group,
            case.category,
            case.critical,
            case.twin_of,
            None if record.cached else record.latency_ms,
            None if record.cached else usage,
            self._prices.cost(usage) if self._prices and not record.cached else None,
            record.cached,
        )

    def _outcome(
        self, case: Case, response: Response, row: "_Row"
    ) -> tuple[Outcome, Diagnosis | None, str | None]:
        if response.error is not None:
            return "error", "error", response.error or "the call failed"
        if row.first_error:
            return "error", "error", row.first_error
        if reason := incomplete_reason(response):
            return "incomplete", "incomplete", reason
        if not row.failures:
            return "passed" if row.checks else "unchecked", None, None
        retrieval = {name for name in row.failures if self.known[name].stage == "retrieval"}
        return "failed", *diagnose(case, response, row.failures, retrieval)


class _Row(Struct, gc=False):
    """One trial's scores while they are gathered. `failures` gives each failed check's reason."""

    scores: dict[str, float | None] = {}
    checks: dict[str, bool] = {}
    failures: dict[str, str] = {}
    reasons: dict[str, str] = {}
    details: dict[str, dict[str, Any]] = {}
    errors: list[str] = []
    skipped: list[str] = []
    first_error: str = ""

    def take(self, name: str, score: Score, reported: bool) -> float | None:
        """Keep what a score says beyond its value, and return the value."""
        if score.missing == "error" and not self.first_error:
            self.first_error = f"{name}: {score.reason}"
        if reported:
            if score.reason or score.value is None:
                self.reasons[name] = score.reason or score.missing or "not applicable"
            if score.details:
                self.details[name] = score.details
            if score.missing:
                (self.errors if score.missing == "error" else self.skipped).append(name)
        return score.value


def _applies(check: str, case: Case) -> bool:
    """Tell whether a check on the answer's wording is fair for a case.

    An overview has no one right wording, a refusal no reference, and a long reference is not
    repeated word for word.
    """
    if case.category == OVERVIEW and case.relevant_sources:
        return False
    if check == "keyword_match":
        return True
    return case.expected_status != "not_in_docs" and (
        check == "correctness" or has_short_reference(case)
    )


def _info(metric: Metric, parent: str | None = None) -> MetricInfo:
    return MetricInfo(metric.version, metric.stage, metric.range, metric.direction, parent)
