"""From the variants' finished runs to the sweep's result."""

from collections.abc import Sequence
from math import inf
from typing import get_args

import numpy as np
from msgspec.structs import replace

from ragmeter.config.root import Config
from ragmeter.engine.report import Report
from ragmeter.errors import InputError
from ragmeter.gating.columns import PASS_RATE, estimates, metric_info, read_columns
from ragmeter.records.run import Run
from ragmeter.records.summary import Estimate, Summary
from ragmeter.records.sweep import Confirmation, CostAxis, Sweep, Variant
from ragmeter.stats.units import Floats, unit_means
from ragmeter.sweep.contrasts import contrasts, could_be_best
from ragmeter.sweep.variants import Candidate
from ragmeter.text.safe import counted


def rank(config: Config, candidates: Sequence[Candidate], runs: Sequence[Report]) -> Sweep:
    assert config.sweep is not None
    names = [candidate.name for candidate in candidates]
    baseline = config.sweep.baseline or names[0]
    metric = config.sweep.metric or _default_metric(config, runs)
    info = metric_info(next((run for run in runs if metric in estimates(run)), runs[0]), metric)
    spending = [_spending(run.summary) for run in runs]
    known = (axis for axis in get_args(CostAxis) if all(s[axis] is not None for s in spending))
    axis: CostAxis = config.sweep.cost or next(known, "latency")
    scores = _unit_scores(runs, metric)
    differences = contrasts(scores, names.index(baseline), info)
    variants = []
    for candidate, run, spent, difference in zip(
        candidates, runs, spending, differences, strict=True
    ):
        summary, quality = run.summary, estimates(run).get(metric, Estimate())
        variants.append(
            Variant(
                name=candidate.name,
                run=candidate.folder,
                settings=candidate.settings,
                quality=quality,
                difference=difference,
                metrics=estimates(run),
                context=summary.context,
                latency_ms=summary.latency_ms,
                setup_ms=summary.setup_ms,
                tokens=spent["tokens"],
                money=spent["money"],
                cost=spent[axis],
                error_cases=summary.error_cases,
                ranked=not run.too_many_errors and quality.mean is not None,
            )
        )
    sign = 1 if info.direction == "lower" else -1
    # Lower is better on both sides of a standing.
    standings = {
        at: (sign * round(v.quality.mean or 0, 12), inf if v.cost is None else v.cost)
        for at, v in enumerate(variants)
        if v.ranked
    }
    best = min(standings, key=standings.__getitem__, default=None)
    for place, (at, own) in enumerate(standings.items()):
        beaten = any(o != own and o[0] <= own[0] and o[1] <= own[1] for o in standings.values())
        tied = at == best or could_be_best(scores[:, list(standings)], place, info)
        variants[at] = replace(variants[at], efficient=not beaten, tied=tied)
    tied_ones = (at for at in standings if variants[at].tied)
    cheapest = min(tied_ones, key=lambda at: standings[at][::-1], default=None)
    return Sweep(
        name=config.name,
        created=runs[0].info.created,
        cases=runs[0].summary.cases,
        metric=metric,
        direction=info.direction or "higher",
        cost=axis,
        baseline=baseline,
        best=None if best is None else names[best],
        cheapest_tied=None if cheapest is None else names[cheapest],
        variants=variants,
        warnings=_warnings(variants, runs, metric, axis),
    )


def confirmation(metric: str, winner: Report, baseline: Report | None = None) -> Confirmation:
    assert winner.path is not None
    held = Confirmation(
        variant=str(winner.info.name),
        run=winner.path.name,
        cases=winner.summary.cases,
        measured=not (winner.too_many_errors or (baseline and baseline.too_many_errors)),
        quality=estimates(winner).get(metric, Estimate()),
    )
    if baseline is None:
        return held
    scores = _unit_scores([baseline, winner], metric)
    difference = contrasts(scores, 0, metric_info(winner, metric))[1]
    return replace(held, baseline=estimates(baseline).get(metric), difference=difference)


def _default_metric(config: Config, runs: Sequence[Run]) -> str:
    """Return the first metric that the config lists, or else the pass rate, if it can rank."""
    for name in [*(config.metrics or []), PASS_RATE, *estimates(runs[0])]:
        for run in runs:
            if estimates(run).get(name, Estimate()).scored and metric_info(run, name).direction:
                return name
    if any(run.summary.error_cases for run in runs):
        return PASS_RATE
    raise InputError(config.origin, "sweep", "no metric was scored, so nothing ranks the variants.")


def _spending(summary: Summary) -> dict[str, float | None]:
    usage = summary.usage_per_case
    counted_both = usage.input_tokens is not None and usage.output_tokens is not None
    return {
        "money": summary.cost.per_case,
        "tokens": (usage.input_tokens or 0) + (usage.output_tokens or 0) if counted_both else None,
        "context": summary.context.characters,
        "latency": summary.latency_ms.mean,
    }


def _unit_scores(runs: Sequence[Run], metric: str) -> Floats:
    """Return a column of unit means for each run. The runs have the same cases in one order."""
    found = []
    for columns in map(read_columns, runs):
        scored = columns.metrics.get(metric)
        means = scored.means if scored else np.full(len(columns.ids), np.nan)
        found.append(unit_means(means, columns.units))
    return np.column_stack(found)


def _warnings(variants: list[Variant], runs: Sequence[Run], metric: str, axis: str) -> list[str]:
    found = []
    for variant, run in zip(variants, runs, strict=True):
        if not variant.ranked and variant.error_cases:
            errors = f"{counted(variant.error_cases, 'case')} had an error"
            cause = next((f" ({cause})" for cause in run.summary.error_causes), "")
            found.append(f"{variant.name} is not ranked: {errors}{cause}.")
        elif not variant.ranked:
            found.append(f"{variant.name} is not ranked: no case has a score for {metric}.")
        elif variant.cost is None:
            found.append(f"{variant.name} reports no {axis}, so it counts as the most costly.")
    if metric == PASS_RATE and len({frozenset(run.summary.checks) for run in runs}) > 1:
        found.append("Different checks apply to the variants, so rank them by a [sweep] metric.")
    return list(dict.fromkeys([*found, *(text for run in runs for text in run.summary.warnings)]))
