"""Run a level, and add its tables to the summary."""

from dataclasses import replace

from msgspec import structs

from ragmeter.config.root import Config
from ragmeter.engine.plan import CollectedPlan, Options, TargetPlan
from ragmeter.engine.replay import plan_replay
from ragmeter.engine.report import Report
from ragmeter.engine.run import record_and_score, seal
from ragmeter.levels.planning import LevelPlan
from ragmeter.levels.reuse import reusable_run
from ragmeter.records.run import Run, RunInfo
from ragmeter.records.summary import Calls, Summary, Table
from ragmeter.store.run_folder import INFO, open_run, read_json
from ragmeter.summary.checklist import checklist_rows

_ABLATIONS = {"ablations": "Ablations", "scale_stress": "Scale stress"}
_TWINS = {"robustness": "Robustness", "abstention": "Abstention"}


def run_level(plan: TargetPlan, options: Options) -> Report:
    """Carry out the result of `level_plan`."""
    assert isinstance(plan, LevelPlan)
    out = options.out
    resumes_calls = out and (out / INFO).exists() and read_json(out / INFO, RunInfo).kind == "run"
    reused = reusable_run(plan, out) if plan.level == "deep" and not resumes_calls else None
    earlier = None if reused is None else open_run(reused)
    actual = replace(plan, reused=None) if earlier is None else _replay_plan(plan, earlier)
    with record_and_score(actual, options) as draft:
        if draft.writer is not None:
            summary = _level_summary(plan, earlier, draft.run)
            draft = replace(draft, run=replace(draft.run, summary=summary))
        return seal(draft, actual.config, options)


def _replay_plan(plan: LevelPlan, earlier: Run) -> CollectedPlan:
    """Plan to score an earlier run's responses at the Deep level."""
    # A default metric that applied to no case then, or could not run, is no better off now.
    dropped = plan.selected.optional - earlier.summary.metrics.keys()
    metrics = [metric.name for metric in plan.selected.metrics if metric.name not in dropped]
    return replace(plan_replay(earlier, plan.config, metrics), level="deep")


def _level_summary(plan: LevelPlan, earlier: Run | None, run: Run) -> Summary:
    """Add the level's tables, say what was not run, and end with the checklist."""
    config, summary = plan.config, run.summary
    sections = dict(summary.sections)
    if plan.level == "quick":
        sections |= _skipped(_TWINS | _ABLATIONS, "it is part of --level standard")
    elif config.target is None or config.target.kind != "pipeline":
        sections |= _skipped(_ABLATIONS, "the target is not the built-in pipeline")
    elif earlier is not None:
        saved = earlier.summary.sections
        sections |= {key: saved[key] for key in saved if key.startswith(("ablation", "scale"))}
    else:
        from ragmeter.levels.ablations import ablation_tables

        sections |= ablation_tables(config, plan.dataset.cases)
    if plan.level != "deep" or config.judge is None:
        why = "the config has no [judge]" if plan.level == "deep" else "it is part of --level deep"
        sections |= _skipped({"judge": "Judge sample"}, why)
    waiting = {name: f"it is part of --level {level}" for name, level in plan.postponed.items()}
    not_run = summary.not_run | waiting
    summary = structs.replace(summary, sections=sections, not_run=not_run)
    if earlier is not None:
        summary = _as_reused(summary, earlier)
    return (
        summary if plan.level == "quick" else _with_checklist(replace(run, summary=summary), config)
    )


def _skipped(titles: dict[str, str], why: str) -> dict[str, Table]:
    return {key: Table(title, not_run=why) for key, title in titles.items()}


def _as_reused(summary: Summary, earlier: Run) -> Summary:
    recorded = earlier.info.created[:16].replace("T", " ")
    note = f"No call went to the target: the responses are from {earlier.path} ({recorded} UTC)."
    calls = Calls(reused=sum(1 for _ in earlier.rows.results()))
    unavailable = {k: why for k, why in earlier.summary.not_run.items() if k not in summary.metrics}
    not_run = unavailable | summary.not_run
    notes = [note, *summary.notes]
    return structs.replace(summary, calls=calls, wall_ms=None, not_run=not_run, notes=notes)


def _with_checklist(run: Run, config: Config) -> Summary:
    floors = config.gate.min if config.gate else {}
    rows = checklist_rows(run, {**floors, **config.levels.thresholds})
    note = "Each line compares one mean. Only [gate] decides the exit code."
    sections = run.summary.sections | {"checklist": Table("Checklist", rows, note)}
    return structs.replace(run.summary, sections=sections)
