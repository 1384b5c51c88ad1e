"""Summarising a saved run's scores again, by other fields or with the other kind of interval."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import msgspec

from ragmeter.engine.report import Report
from ragmeter.errors import InputError
from ragmeter.store.rows import BLOCK_ROWS
from ragmeter.summary.tally import Tally


def regroup(report: Report, by: Sequence[str], interval: str | None) -> Report:
    """Return the report with these slices and intervals. No score is computed."""
    saved, settings = report.summary, report.info.config
    interval = interval or saved.interval
    if interval == saved.interval and saved.slices.keys() >= set(by):
        return report
    infos = {name: report.info.metrics[name] for name in saved.metrics}
    tally, trials = Tally(saved.trials, [*settings.get("slices", ()), *by]), report.trials()
    while batch := list(islice(trials, BLOCK_ROWS)):
        cases, records, results = zip(*batch, strict=True)
        tally.add(cases, records, results, infos)
    fresh = tally.summary(infos, saved.checks, interval, settings.get("seed") or 0)
    for name in by:
        if name not in fresh.slices:
            cause = next(warning for warning in fresh.warnings if f"{name}" in warning)
            raise InputError(str(report.path), f"--by {name}", cause)
    changed = {key: getattr(fresh, key) for key in ("interval", "pass_rate", "metrics", "slices")}
    return replace(report, summary=msgspec.structs.replace(saved, **changed))
