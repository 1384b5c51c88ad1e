"""Comparing twins with their cases: the drop for each kind, and the two errors of refusing."""

from array import array
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from math import nan
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from ragmeter.config.sections import ABSTENTION_KINDS, PARAPHRASE, RobustnessConfig
from ragmeter.records.case import Case
from ragmeter.records.score import PASS_RATE, PASS_RATE_INFO, MetricInfo, Result
from ragmeter.records.summary import Interval, Table, largest
from ragmeter.stats.intervals import interval_of
from ragmeter.stats.paired import paired_difference, paired_test
from ragmeter.stats.units import Floats, unit_means

_ALPHA = 0.05
_ABSTENTION = "Abstention"
_ROBUSTNESS = "Robustness"


class _Scores:
    """A row per case: its mean on each metric, then whether it wrongly refused or answered."""

    def __init__(self, rows: Iterable[tuple[Case, list[Result]]], names: list[str]) -> None:
        values, units = array("d"), array("q")
        places: dict[str, int] = {}
        groups: dict[str, int] = {}
        waiting: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for at, (case, trials) in enumerate(rows):
            values.extend(_mean(_value(result, name) for result in trials) for name in names)
            checks = (result.checks.get("expected_status") for result in trials)
            wrong = 1 - _mean(checks)
            values.extend((nan, wrong) if case.expected_status == "not_in_docs" else (wrong, nan))
            units.append(groups.setdefault(case.group, at) if case.group else at)
            if case.twin_of:
                waiting[case.twin_kind or "other"].append((at, case.twin_of))
            else:
                places[case.id] = at
        self.values = np.frombuffer(values).reshape(-1, len(names) + 2)
        self.units = np.frombuffer(units, np.int64).astype(np.intp)
        self.originals = np.fromiter(places.values(), np.intp)
        self.pairs = {
            kind: np.array([(places[of], at) for at, of in twins if of in places], np.intp)
            for kind, twins in waiting.items()
            if any(of in places for _, of in twins)
        }

    def by_unit(self, values: Floats, originals: NDArray[np.intp]) -> Floats:
        """Average the values of some cases within their units. Any other unit is NaN."""
        means = np.full(len(self.units), nan)
        found = unit_means(values, self.units[originals])
        means[: len(found)] = found
        return means


def robustness_tables(
    cases: Iterable[Case],
    results: Iterable[Result],
    metrics: Mapping[str, MetricInfo],
    settings: RobustnessConfig | None,
) -> dict[str, Table]:
    """Return the sections "robustness" and "abstention". Both streams are in the run's order."""
    shown = _shown_metrics(metrics, settings)
    scores = _Scores(_with_results(cases, results), list(shown))
    return {
        "robustness": _drops(scores, shown, settings),
        "abstention": _abstention(scores, settings),
    }


def _with_results(
    cases: Iterable[Case], results: Iterable[Result]
) -> Iterator[tuple[Case, list[Result]]]:
    remaining = iter(cases)
    for case_id, trials in groupby(results, lambda result: result.id):
        yield next(case for case in remaining if case.id == case_id), list(trials)


def _value(result: Result, name: str) -> float | None:
    return result.pass_value if name == PASS_RATE else result.scores.get(name)


def _mean(values: Iterable[float | None]) -> float:
    known = [value for value in values if value is not None]
    return fmean(known) if known else nan


def _shown_metrics(
    metrics: Mapping[str, MetricInfo], settings: RobustnessConfig | None
) -> dict[str, MetricInfo]:
    known = {PASS_RATE: PASS_RATE_INFO}
    known |= {name: info for name, info in metrics.items() if info.direction}
    firsts = [
        next((name for name, info in known.items() if info.stage == stage), "")
        for stage in ("retrieval", "answer")
    ]
    names = (settings and settings.metrics) or [PASS_RATE, *firsts]
    return {name: known[name] for name in names if name in known}


def _cell(interval: Interval | None) -> dict[str, float] | None:
    return None if interval is None else interval.cell()


def _drops(
    scores: _Scores, metrics: Mapping[str, MetricInfo], settings: RobustnessConfig | None
) -> Table:
    kinds = [kind for kind in scores.pairs if kind not in ABSTENTION_KINDS]
    rows, columns, mean_drops = [], [], []
    for kind in kinds:
        originals, twins = scores.pairs[kind].T
        for column, (name, info) in enumerate(metrics.items()):
            both = scores.values[[originals, twins], column]
            both[:, np.isnan(both).any(axis=0)] = nan
            before, after = (scores.by_unit(side, originals) for side in both)
            drops = after - before if info.direction == "lower" else before - after
            drop = paired_difference(drops, info.range)
            if drop.mean is not None and drop.low is not None and drop.high is not None:
                mean_drops.append(Interval(drop.mean, drop.low, drop.high))
                columns.append(-drops.astype(np.float32))
                rows.append(
                    {
                        "kind": kind,
                        "metric": name,
                        "pairs": int((~np.isnan(both[0])).sum()),
                        "original": _cell(interval_of(before, info.range)),
                        "twin": _cell(interval_of(after, info.range)),
                        "drop": mean_drops[-1].cell(),
                    }
                )
    if not rows:
        return Table(_ROBUSTNESS, not_run="no reworded twin has a score to pair with its case")
    tested = paired_test(np.column_stack(columns))
    for row, p_drop, p_rise in zip(rows, tested.drop, tested.rise, strict=True):
        verdict = "improved" if p_rise <= _ALPHA else "inconclusive"
        row["verdict"] = "dropped" if p_drop <= _ALPHA else verdict
    asked: Sequence[str] = settings.kinds if settings else ()
    cause = "it changes no question"
    absent = {kind: cause for kind in asked if kind not in ABSTENTION_KINDS}
    absent[PARAPHRASE] = "`ragmeter generate --twins` writes them with a provider"
    note = "A drop is how much worse a twin scores than its own case."
    figures = largest(worst_drop=mean_drops)
    return Table(_ROBUSTNESS, rows, note + _not_run(absent, scores.pairs), figures=figures)


def _abstention(scores: _Scores, settings: RobustnessConfig | None) -> Table:
    """Show both errors in each row, since a system can avoid either by always making the other."""
    situations = {"as labelled": np.stack([scores.originals, scores.originals])}
    situations |= {kind: scores.pairs[kind].T for kind in ABSTENTION_KINDS if kind in scores.pairs}
    rows, over_refusals, missed_refusals = [], [], []
    for name, (originals, twins) in situations.items():
        over, missed = scores.values[originals, -2], scores.values[twins, -1]
        over_refusals.append(interval_of(scores.by_unit(over, originals)))
        missed_refusals.append(interval_of(scores.by_unit(missed, originals)))
        rows.append(
            {
                "situation": name,
                "answerable": int((~np.isnan(over)).sum()),
                "over_refusal": _cell(over_refusals[-1]),
                "unanswerable": int((~np.isnan(missed)).sum()),
                "missed_refusal": _cell(missed_refusals[-1]),
            }
        )
    if not any(row["unanswerable"] for row in rows):
        cause = "no case is unanswerable, and only the built-in pipeline can hide its documents"
        return Table(_ABSTENTION, not_run=cause)
    asked: Sequence[str] = settings.kinds if settings else ()
    cause = "it needs the built-in pipeline and cases with sources"
    absent = {kind: cause for kind in asked if kind in ABSTENTION_KINDS}
    note = "Over-refusal declines what the documents answer; missed refusal answers without them."
    # The first row has every answerable case, and the others only those with a twin.
    figures = largest(over_refusal=over_refusals[:1], missed_refusal=missed_refusals)
    return Table(_ABSTENTION, rows, note + _not_run(absent, scores.pairs), figures=figures)


def _not_run(causes: Mapping[str, str], ran: Container[str]) -> str:
    absent = [f"{kind} ({cause})" for kind, cause in causes.items() if kind not in ran]
    return f" Not run: {'; '.join(absent)}." if absent else ""
