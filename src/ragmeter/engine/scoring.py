"""Scoring responses that already exist: collected answers, TREC files and saved runs."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ragmeter.config.load import config_from_dict, with_settings
from ragmeter.config.root import Config
from ragmeter.engine.evaluation import Evaluation, Options
from ragmeter.engine.freezing import Frozen, freeze, freeze_rows
from ragmeter.engine.provenance import metric_sources, new_info, source_hashes
from ragmeter.engine.report import Report, load
from ragmeter.errors import InputError
from ragmeter.inputs.reader import ReadNotes, read_rows
from ragmeter.metrics import ranking
from ragmeter.metrics.registry import MetricSelection, Wanted, choose, find_metric
from ragmeter.records.response import Record, Response
from ragmeter.records.run import Run, RunInfo
from ragmeter.records.score import PASS_RATE
from ragmeter.store.rows import MadeRows
from ragmeter.store.run_folder import INFO, is_finished, read_json
from ragmeter.store.run_writer import RunWriter, check_out, claim


def score_rows(
    source: object, config: Config, options: Options, metrics: Sequence[Wanted] | None = None
) -> Report:
    """Score rows that each hold a case and its response."""
    check_out(options.out, resume=options.resume)
    notes = ReadNotes()
    rows = read_rows(source, answers=True, columns=config.columns, notes=notes, options=config.read)
    frozen = freeze_rows(rows, answered=True)
    frozen.describe(source, notes)
    return _score_collected(frozen, config, options, metrics)


def score_trec(qrels: Path, trec_run: Path, config: Config, options: Options) -> Report:
    """Score a TREC run against its judgments."""
    from ragmeter.inputs.trec import open_trec

    check_out(options.out, resume=options.resume)
    notes = ReadNotes()
    # Nothing will read the unjudged results of an unsaved run that has only ranking metrics.
    only_ranks = bool(config.metrics) and all(
        map(ranking.find, [*(config.metrics or ()), *config.checks])
    )
    sparse = only_ranks and not options.out and not config.custom_metrics
    cases, records = open_trec(qrels, trec_run, notes, sparse=sparse)
    frozen = freeze(cases, None if sparse else records())
    if sparse:
        frozen.records = MadeRows(Record, len(cases), records)
        frozen.survey.add_responses([Response(contexts=[])])
    frozen.describe(qrels, notes)
    return _score_collected(frozen, config, options, None)


def _score_collected(
    frozen: Frozen, config: Config, options: Options, metrics: Sequence[Wanted] | None
) -> Report:
    choice = choose(config, frozen.survey, metrics)
    sources = metric_sources(config, (*choice.metrics, *choice.hidden))
    info = new_info("score", config, frozen, fingerprints=source_hashes(sources))
    return _score(
        frozen, config, choice, options, info, sources, notes=[*filter(None, [frozen.reading])]
    )


def saved_config(run: Run) -> Config:
    """Return the settings that a run was scored with, but nothing that would import code."""
    written = {key: value for key, value in run.info.config.items() if key != "custom_metrics"}
    folder = Path(run.info.config_folder or ".")
    origin = str(run.path / INFO) if run.path else "the run's config"
    return config_from_dict(written, origin=origin, folder=folder if folder.is_dir() else None)


def replay(
    run: Run,
    options: Options | None = None,
    *,
    config: Config | None = None,
    metrics: Sequence[str] | None = None,
    level: str | None = None,
) -> Report:
    """Score a run's saved responses again, by default as they were scored before.

    A custom metric whose code is not at hand is marked not run, unless `metrics` asks for it.
    """
    options = options or Options(gated=False)
    check_out(options.out, resume=options.resume)
    config = with_settings(config or saved_config(run), metrics=metrics and list(metrics))
    frozen = freeze(run.rows.cases(), run.rows.records())
    frozen.name = run.info.cases_name
    config, choice = _as_before(run, config, frozen, named=metrics is not None)
    sources = metric_sources(config, (*choice.metrics, *choice.hidden))
    info = new_info(
        "replay",
        config,
        frozen,
        parent=run.path and str(run.path),
        plan_sha256=run.info.plan_sha256,
        level=level or run.info.level,
        trials=run.info.trials,
        fingerprints=run.info.fingerprints | source_hashes(sources),
        models=run.info.models,
    )
    recorded = {name: getattr(run.summary, name) for name in ("calls", "wall_ms", "setup_ms")}
    return _score(frozen, config, choice, options, info, sources, **recorded)


def _as_before(
    run: Run, config: Config, frozen: Frozen, *, named: bool
) -> tuple[Config, MetricSelection]:
    """Choose the metrics, keeping the run's custom ones if their code is loaded."""
    owners = {name: info.parent or name for name, info in run.info.metrics.items()}
    found = {owner: find_metric(owner, config) for owner in owners.values()}
    absent = [owner for owner, metric in found.items() if metric is None]
    if absent:
        checks = {
            name: bar for name, bar in config.checks.items() if owners.get(name) not in absent
        }
        config = with_settings(config, checks=checks)
    if named:
        return config, choose(config, frozen.survey)
    if config.metrics is not None:
        kept = [name for name in config.metrics if name not in absent]
        config = with_settings(config, metrics=kept or [PASS_RATE])
    choice = choose(config, frozen.survey)
    chosen = {metric.name for metric in (*choice.metrics, *choice.hidden)}
    own = [m for m in found.values() if m and m.function and m.name not in chosen]
    reason = "its code is not loaded. Pass the config that names it, with -c."
    metrics = choice.metrics + own * (config.metrics is None)
    return config, replace(choice, metrics=metrics, not_run=dict.fromkeys(absent, reason))


def _score(
    frozen: Frozen,
    config: Config,
    choice: MetricSelection,
    options: Options,
    info: RunInfo,
    sources: dict[str, str],
    **recorded: Any,
) -> Report:
    out = options.out
    if out and options.resume and (out / INFO).exists():
        earlier = read_json(out / INFO, RunInfo)
        if (earlier.kind, earlier.cases_sha256) != (info.kind, info.cases_sha256):
            raise InputError(out, None, "holds another run, so this one cannot resume there.")
        if is_finished(out):
            return load(out)
    with closing(Evaluation(config, frozen, choice, options)) as evaluation:
        evaluation.prepare()
        with claim(out, resume=options.resume):
            writer = RunWriter(out, info, frozen.cases, frozen.records)
            evaluation.score(writer, info.trials)
            return evaluation.conclude(writer, info, sources, **recorded)
