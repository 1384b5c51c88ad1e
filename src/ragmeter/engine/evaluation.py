"""The second half of every run: score the records, summarise, gate and seal."""

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ragmeter.config.root import Config
from ragmeter.engine.freezing import Frozen
from ragmeter.engine.provenance import git_commit, versions
from ragmeter.engine.report import Report
from ragmeter.errors import StoppedError
from ragmeter.metrics.base import ScoringContext
from ragmeter.metrics.columns import ScoreColumn
from ragmeter.metrics.registry import MetricSelection
from ragmeter.metrics.scorer import Batch, Scorer, prepare
from ragmeter.records.case import Case
from ragmeter.records.comparison import GateResult
from ragmeter.records.response import Record
from ragmeter.records.run import Run, RunInfo
from ragmeter.records.score import PASS_RATE, Result
from ragmeter.records.summary import Summary
from ragmeter.store.files import pretty_json
from ragmeter.store.run_folder import GATE, SOURCE
from ragmeter.store.run_writer import RunWriter
from ragmeter.summary.tally import Tally
from ragmeter.text.safe import counted

# Called with what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]
# Gives each batch with the columns that were computed for it elsewhere.
Spread = Callable[[Iterable[Batch]], Iterable[tuple[Batch, dict[str, ScoreColumn]]]]

# A judge's calls drain at the end of every batch, so its batches are large.
_PAID_BATCH_BYTES = 16 << 20
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def _silent(_doing: str, _done: int, _total: int) -> None:
    """Show no progress."""


@dataclass(frozen=True)
class Options:
    """How to carry out a run, apart from its config. None of it changes a score but `encoder`.

    `finish` may add to the summary of a complete run before it is saved. `gated` applies the
    config's gate, against `baseline` if one is given. `lenient` marks a metric whose model cannot
    be had as not run, even though it was named.
    """

    out: Path | None = None
    resume: bool = False
    gated: bool = True
    lenient: bool = False
    baseline: Path | None = None
    common_cases: bool = False
    encoder: Any = None
    scheduler: str | None = None
    progress: Progress = _silent
    finish: Callable[[Run], Summary] | None = None


def batches(cases: Iterable[Case], records: Iterable[list[Record]]) -> Iterator[Batch]:
    """Put each record's case beside it. The trials of a case are neighbours."""
    stream, case = iter(cases), Case("")
    for batch in records:
        yield [(case := next(stream) if each.trial == 1 else case) for each in batch], batch


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Rows hold no cycles, so looking for them every 700 objects only costs time."""
    before = gc.get_threshold()
    if not 0 < before[0] < _OBJECTS_BETWEEN_COLLECTIONS:
        yield
        return
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*before)


class Evaluation:
    """One run's scoring. `prepare` comes before the first paid call, and `close` always comes."""

    def __init__(
        self, config: Config, frozen: Frozen, choice: MetricSelection, options: Options
    ) -> None:
        self._config, self._frozen, self._options = config, frozen, options
        self.session = ScoringContext(
            config, (), lambda: frozen.cases, options.out, options.encoder
        )
        self._choice = choice
        self._scorer: Scorer
        self._tally: Tally
        self._spread: Spread = lambda arriving: ((batch, {}) for batch in arriving)

    @property
    def _has_gate(self) -> bool:
        return self._options.gated and bool(self._config.gate or self._options.baseline)

    def prepare(self) -> None:
        if self._has_gate:
            from ragmeter.engine.comparing import check_baseline

            options, cases = self._options, self._frozen.cases
            check_baseline(self._config, options.baseline, cases, common_cases=options.common_cases)
        self._scorer = Scorer(
            prepare(self._choice, self.session, self._options.lenient), self.session
        )
        if address := self._options.scheduler:
            from ragmeter.engine.cluster import Cluster

            metrics = self._scorer.metrics
            self._spread = self.session.resource(lambda own: Cluster(address, metrics, own)).scored

    @_rare_collections()
    def score(self, writer: RunWriter, trials: int) -> None:
        """Score the writer's records as they arrive, until their file is complete."""
        scorer, total = self._scorer, writer.cases.count * trials
        self._tally = Tally(trials, self._config.slices)

        def show_progress(in_this_batch: int) -> None:
            self._options.progress("scoring", writer.results.count + in_this_batch, total)

        self.session.progress = show_progress
        show_progress(0)
        paid = any(metric.paid for metric in scorer.metrics)
        arriving = writer.records.batches(_PAID_BATCH_BYTES) if paid else writer.records.batches()
        for (cases, records), done in self._spread(batches(writer.cases, arriving)):
            if self.session.stop.is_set():
                raise StoppedError("scoring was interrupted.")
            results = scorer.score(cases, records, done)
            writer.results.add_all(results)
            self._tally.add(cases, records, results, scorer.infos)
            show_progress(0)
        writer.results.complete()

    def close(self) -> None:
        self.session.close()

    def conclude(
        self, writer: RunWriter, info: RunInfo, sources: Mapping[str, str], **recorded: Any
    ) -> Report:
        """Return the report, and seal the folder unless the run stopped early.

        `recorded` holds the summary's fields that only the recording knows.
        """
        self.close()
        config, findings, options = self._config, self.session.findings, self._options
        summary = self._summary(writer, info, recorded)
        left_out = self._scorer.infos.keys() - summary.metrics.keys() - summary.checks.keys()
        info = replace(
            info,
            metrics={
                name: each for name, each in self._scorer.known.items() if name not in left_out
            },
            models=config.secrets.hide_in(info.models | findings.models),
            versions=versions(),
            git_commit=git_commit(config.folder) if options.out else None,
        )
        if summary.stopped:
            return Report.of(writer.unsaved(info, summary))
        if options.finish is not None:
            summary = options.finish(writer.unsaved(info, summary))
        archive = {**sources, **findings.archive}
        files = {
            f"{SOURCE}/{name}": config.secrets.hide(text).encode() for name, text in archive.items()
        }
        gate = None
        try:
            gate = self._gate(Run(info, summary, writer.rows, options.out))
            if gate is not None:
                files[GATE] = pretty_json(config.secrets.hide_in(gate.to_dict()))
        finally:  # a baseline that cannot be compared must not cost the run
            run = writer.finish(info, summary, files)
        return Report.of(run, gate)

    def _gate(self, run: Run) -> GateResult | None:
        if not self._has_gate:
            return None
        from ragmeter.engine.comparing import apply_gate

        options = self._options
        return apply_gate(run, self._config, options.baseline, common_cases=options.common_cases)

    def _summary(self, writer: RunWriter, info: RunInfo, recorded: dict[str, Any]) -> Summary:
        config, frozen, findings = self._config, self._frozen, self.session.findings
        choice, infos = self._scorer.selection, self._scorer.infos
        summary = self._tally.summary(
            infos, choice.checks, config.interval, config.seed or 0, choice.optional
        )
        sections = summary.sections | findings.sections
        if self._tally.has_twins or config.robustness:
            from ragmeter.summary.robustness import robustness_tables

            shown = {name: infos[name] for name in summary.metrics}
            sections |= robustness_tables(writer.cases, writer.results, shown, config.robustness)
        unknown = sorted(config.checks.keys() - self._scorer.known.keys() - choice.not_run.keys())
        warnings = [
            *frozen.warnings,
            *recorded.pop("warnings", ()),
            *(f"No metric gave a score named {name}, so it was not checked." for name in unknown),
            *_with_counts(findings.warnings),
            *summary.warnings,
            *_never_applied(summary, writer.results),
        ]
        notes = [*frozen.notes, *recorded.pop("notes", ()), *_with_counts(findings.notes)]
        return replace(
            summary,
            name=info.name,
            stopped=config.secrets.hide_in(recorded.pop("stopped", None) or findings.stopped),
            judge=findings.judge,
            sections=sections,
            not_run=config.secrets.hide_in(choice.not_run),
            notes=config.secrets.hide_in([*notes, *summary.notes]),
            warnings=config.secrets.hide_in(warnings),
            **recorded,
        )


def _never_applied(summary: Summary, results: Iterable[Result]) -> Iterator[str]:
    """Say why a metric has no score at all, by the reason of the first case."""
    unused = [
        name
        for name, metric in summary.metrics.items()
        if name != PASS_RATE and 0 < metric.not_applicable == summary.cases
    ]
    if not unused:
        return
    reasons = next(iter(results)).reasons
    by_reason: dict[str, list[str]] = {}
    for name in unused:
        by_reason.setdefault(reasons.get(name, "not applicable"), []).append(name)
    for reason, names in by_reason.items():
        yield f"{', '.join(names)} applied to no case: {reason}."


def _with_counts(messages: Mapping[str, int]) -> list[str]:
    return [
        f"{message.removesuffix('.')} ({counted(cases, 'case')})." if cases else message
        for message, cases in messages.items()
    ]
