"""Bringing a baseline's scores up to the metric versions of its candidate, in memory."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from ragmeter.config.load import with_settings
from ragmeter.config.root import Config
from ragmeter.engine.scoring import replay, saved_config
from ragmeter.errors import InputError, UnavailableError
from ragmeter.metrics.registry import find_metric
from ragmeter.records.case import Case
from ragmeter.records.response import Record
from ragmeter.records.run import Rows, Run
from ragmeter.records.score import Result


@dataclass(frozen=True)
class _Merged:
    """Saved rows, with some scores from a replay. `outcomes` takes those from the replay too."""

    saved: Rows
    replayed: Rows
    names: list[str]
    outcomes: bool

    def cases(self) -> Iterator[Case]:
        return self.saved.cases()

    def records(self) -> Iterator[Record]:
        return self.saved.records()

    def results(self) -> Iterator[Result]:
        for old, new in zip(self.saved.results(), self.replayed.results(), strict=True):
            scores = old.scores | {name: new.scores.get(name) for name in self.names}
            yield replace(new if self.outcomes else old, scores=scores, skipped=old.skipped)


def rescore(base: Run, candidate: Run, revised: list[str], config: Config) -> tuple[Run, list[str]]:
    """Score again those `revised` metrics that need no call. Return the new run and their names.

    `config` may name the user's metrics. Nothing in the baseline's folder is run or written.
    """

    def root(name: str) -> str:
        return base.info.metrics[name].parent or name

    def free_version(name: str) -> int | None:
        metric = find_metric(root(name), config)
        return None if metric is None or metric.paid else metric.version

    names = [name for name in revised if free_version(name) == candidate.info.metrics[name].version]
    if not names:
        return base, []
    checks = [name for name in base.summary.checks if name in base.info.metrics]
    outcomes = any(name in checks for name in names) and None not in map(free_version, checks)
    wanted = list(dict.fromkeys(map(root, [*names, *checks] if outcomes else names)))
    try:
        settings = with_settings(saved_config(base), checks=None if outcomes else {})
        replayed = replay(base, config=settings, metrics=wanted)
    except (InputError, UnavailableError):
        return base, []  # the comparison then says that the versions differ
    infos = base.info.metrics | {name: candidate.info.metrics[name] for name in names}
    # A revised check whose outcomes are still the old ones must not pass for the new check.
    kept = {name: bar for name, bar in base.summary.checks.items() if outcomes or name not in names}
    info, summary = replace(base.info, metrics=infos), replace(base.summary, checks=kept)
    return Run(info, summary, _Merged(base.rows, replayed.rows, names, outcomes), base.path), names
