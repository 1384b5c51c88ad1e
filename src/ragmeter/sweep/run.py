"""Run every variant as an ordinary run, rank them, and confirm the winner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from ragmeter.config.load import with_settings
from ragmeter.config.root import Config
from ragmeter.engine.dataset import Dataset, Selection, read_cases
from ragmeter.engine.plan import Options, TargetPlan, make_plan
from ragmeter.engine.report import Report
from ragmeter.engine.resume import resumed_info
from ragmeter.engine.run import run_plan
from ragmeter.errors import InputError, StoppedError
from ragmeter.gating.columns import PASS_RATE
from ragmeter.metrics.registry import find_metric
from ragmeter.records.sweep import Confirmation, Sweep
from ragmeter.store.run_folder import INFO, claim
from ragmeter.store.sweep_folder import save_sweep
from ragmeter.sweep.ranking import confirmation, rank
from ragmeter.sweep.variants import Candidate, candidates

_HELD_OUT = "held-out-"


@dataclass(frozen=True)
class SweepPlan:
    """Every variant, checked offline on the development cases."""

    config: Config
    cases: Dataset
    selection: Selection
    variants: list[Candidate]
    plans: list[TargetPlan]


def plan_sweep(config: Config, selection: Selection) -> SweepPlan:
    variants, cases = candidates(config), read_cases(config)
    if not cases.splits["development"]:
        raise InputError(cases.origin, None, "has no development case, and a sweep uses no other.")
    plans = [_plan(config, variant, cases, selection) for variant in variants]
    return SweepPlan(config, cases, selection, variants, plans)


def run_sweep(
    planned: SweepPlan,
    options: Options,
    *,
    confirm: bool = False,
    starting: Callable[[str], object] = lambda _: None,
) -> Sweep:
    """Run into `options.out`. On a resume, finished variants are only read.

    `starting` is told of each run before it begins.
    """
    out = options.out
    assert out is not None
    if (out / INFO).exists():
        raise InputError(out, None, "holds a run, not a sweep. Choose another folder.")
    if confirm and not planned.cases.splits["held_out"]:
        cause = 'has no case with split "held_out", so there is nothing to confirm on.'
        raise InputError(planned.cases.origin, None, cause)
    with claim(out, resume=options.resume):
        for variant, plan in zip(planned.variants, planned.plans, strict=True):
            resumed_info(out / variant.folder, plan)  # refuses a changed plan before any call
        runs = []
        for number, variant in enumerate(planned.variants):
            starting(f"{number + 1} of {len(planned.variants)}: {variant.name}")
            runs.append(_run(planned.plans[number], out / variant.folder, options))
        sweep = rank(planned.config, planned.variants, runs)
        confirmed = sorted(folder.name for folder in out.glob(f"{_HELD_OUT}*"))
        if sweep.best is not None and (confirm or confirmed):
            held = _confirm(planned, sweep, confirmed, options, starting)
            sweep = structs.replace(sweep, confirmation=held)
        save_sweep(out, sweep)
    return sweep


def _plan(config: Config, variant: Candidate, cases: Dataset, selection: Selection) -> TargetPlan:
    """Plan a variant, with the sweep's metric added to those that it would score anyway."""
    assert config.sweep is not None
    name, plan = config.sweep.metric, make_plan(variant.config, selection, cases=cases)
    if name in (None, PASS_RATE):
        return plan
    scored, metric = plan.selected.metrics, find_metric(str(name), config)
    if metric is None and any(each.function for each in scored):
        return plan  # it may be one of the several scores of a user's own metric
    if metric is None or metric.direction is None or metric.name != name:
        cause = f'"{name}" is no metric with a better and a worse. See `ragmeter metrics`.'
        raise InputError(config.origin, "sweep.metric", cause)
    if name in (each.name for each in scored):
        return plan
    wider = with_settings(variant.config, metrics=[*(each.name for each in scored), name])
    return make_plan(wider, selection, cases=cases, target=plan.target)


def _run(plan: TargetPlan, folder: Path, options: Options) -> Report:
    report = run_plan(plan, replace(options, out=folder, resume=folder.exists()))
    if stopped := report.summary.stopped:
        cause = next((f" The commonest error: {c}" for c in report.summary.error_causes), "")
        raise StoppedError(
            f"{report.info.name} stopped early: {stopped.rstrip('.')}. To go on, repeat the "
            f"command with --out {folder.parent} --resume.{cause}"
        )
    return report


def _confirm(
    planned: SweepPlan,
    sweep: Sweep,
    confirmed: Sequence[str],
    options: Options,
    starting: Callable[[str], object],
) -> Confirmation:
    """Run the winner, and then the baseline, on the held-out cases."""
    assert options.out is not None
    by_name = {variant.name: variant for variant in planned.variants}
    pair = [by_name[name] for name in dict.fromkeys([str(sweep.best), sweep.baseline])]
    folders = [f"{_HELD_OUT}{variant.folder}" for variant in pair]
    if confirmed and (folders[0] not in confirmed or not set(confirmed) <= set(folders)):
        raise InputError(
            options.out,
            None,
            f"has used its held-out cases already, on {', '.join(confirmed)}. To try another "
            "winner on them would be to tune on them, so start a new sweep.",
        )
    held_out = Selection(["held_out"], True, planned.selection.categories)
    runs = []
    for variant, folder in zip(pair, folders, strict=True):
        starting(f"held-out cases: {variant.name}")
        plan = _plan(planned.config, variant, planned.cases, held_out)
        runs.append(_run(plan, options.out / folder, options))
    return confirmation(sweep.metric, *runs)
