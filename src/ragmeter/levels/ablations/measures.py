"""Score rankings against the cases' labels, and turn the scores into a table's cells."""

from collections.abc import Sequence
from math import nan
from typing import Any

import numpy as np

from ragmeter.metrics import ranking
from ragmeter.metrics.base import Sample, ScoringContext
from ragmeter.pipeline.engine import as_contexts
from ragmeter.pipeline.evidence import Hit
from ragmeter.records.case import Case
from ragmeter.records.response import Response
from ragmeter.records.score import MetricInfo
from ragmeter.reports.sweep_tables import interval
from ragmeter.stats.intervals import mean_interval
from ragmeter.stats.units import Floats, unit_means
from ragmeter.sweep.contrasts import contrasts

Rankings = Sequence[Sequence[Hit]]  # one for each case
Row = dict[str, Any]


def scores(name: str, cases: Sequence[Case], rankings: Rankings) -> Floats:
    """Return a ranking metric for each case, and NaN where it does not apply."""
    metric = ranking.find(name)
    assert metric is not None
    responses = (Response(contexts=as_contexts(hits)) for hits in rankings)
    values = metric.score(list(map(Sample, cases, responses)), ScoringContext())
    return np.array([value if isinstance(value, float) else nan for value in values])


def recall(cases: Sequence[Case], rankings: Rankings) -> Floats:
    """Return the share of each case's labelled sources that are there, or else of its chunks."""
    k = max(1, *map(len, rankings))
    by_source = scores(f"source_recall@{k}", cases, rankings)
    return np.where(np.isnan(by_source), scores(f"recall@{k}", cases, rankings), by_source)


def characters(rankings: Rankings) -> Floats:
    return np.array([sum(len(hit.chunk.text) for hit in hits) for hits in rankings], float)


def estimate(cases: Sequence[Case], values: Floats) -> Row | None:
    """Return the mean of shares with its interval, or None if there is no share."""
    means = _by_unit(cases, values)
    means = means[~np.isnan(means)]
    if not len(means):
        return None
    low, high = mean_interval(means)
    return {"mean": float(means.mean()), "low": low, "high": high}


def differences(cases: Sequence[Case], arms: Sequence[Floats]) -> list[Row]:
    """Return each arm's cells for its paired difference from the first arm."""
    found = contrasts(np.column_stack([_by_unit(cases, arm) for arm in arms]), 0, MetricInfo())
    return [
        {"difference": interval(each), "verdict": each.verdict if each else "baseline"}
        for each in found
    ]


def _by_unit(cases: Sequence[Case], values: Floats) -> Floats:
    groups: dict[str, int] = {}
    units = [groups.setdefault(c.group, at) if c.group else at for at, c in enumerate(cases)]
    return unit_means(values, np.array(units, np.intp))
