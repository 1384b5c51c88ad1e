"""A level is a change to the config and, for Quick, to the choice of cases."""

import heapq
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import chain, zip_longest
from pathlib import Path

from msgspec import structs

from ragmeter.config.load import config_from_dict
from ragmeter.config.root import Config
from ragmeter.config.sections import Level
from ragmeter.engine.dataset import Selection, read_cases, select
from ragmeter.engine.plan import TargetPlan, make_plan
from ragmeter.errors import InputError
from ragmeter.levels.reuse import RECORDING, recording_hash, reusable_run
from ragmeter.metrics.registry import choose, find_metric
from ragmeter.records.case import Case
from ragmeter.summary.checklist import CEILINGS
from ragmeter.text.safe import counted

_JUDGED_BY_DEFAULT = ("faithfulness", "correctness", "relevance")


@dataclass(frozen=True)
class LevelPlan(TargetPlan):
    """`postponed` maps a metric to the level that it waits for. Deep adds to the run `reused`."""

    postponed: dict[str, Level] = field(default_factory=dict)
    reused: Path | None = None

    @property
    def calls(self) -> int:
        return 0 if self.reused else super().calls


def level_plan(config: Config, level: Level, selection: Selection) -> LevelPlan:
    """Plan a run of the selected cases at a level, offline."""
    _check_names(config)
    paid = [name for name in (*(config.metrics or ()), *config.checks) if _is_paid(name, config)]
    postponed: dict[str, Level] = {} if level == "deep" else dict.fromkeys(paid, "deep")
    if level == "quick":
        postponed = {**dict.fromkeys(config.levels.quick_skips, "standard"), **postponed}
    config = _at_level(config, level, postponed)
    every = read_cases(config)
    if level == "quick":
        ids = _quick_subset(select(every.cases, selection, every.origin), config)
        selection = replace(selection, ids=ids)
    plan = make_plan(config, selection, cases=every, level=level)
    judged = config.judge.rubrics if config.judge and level == "deep" and not paid else None
    added = [] if judged is None else [f"judge_{name}" for name in (*_JUDGED_BY_DEFAULT, *judged)]
    plan = _with_metrics(plan, added, postponed)
    notes = plan.dataset.notes
    if level == "quick":
        notes.append(f"Quick runs a seeded subset: {counted(plan.dataset.cases.count, 'case')}.")
    else:
        plan = replace(plan, fingerprints=plan.fingerprints | {RECORDING: recording_hash(plan)})
    if reused := reusable_run(plan, None) if level == "deep" else None:
        notes.append(f"Deep reuses the responses in {reused}.")
    return LevelPlan(**vars(plan), postponed=postponed, reused=reused)


def _check_names(config: Config) -> None:
    named = {
        "thresholds": config.levels.thresholds.keys() - CEILINGS.keys(),
        "quick_skips": set(config.levels.quick_skips),
    }
    for key, names in named.items():
        for name in sorted(names):
            if find_metric(name, config) is None:
                cause = f'"{name}" is neither a metric nor a line of the checklist.'
                raise InputError(config.origin, f"levels.{key}", cause)


def _is_paid(name: str, config: Config) -> bool:
    metric = find_metric(name, config)
    return metric is not None and metric.paid


def _at_level(config: Config, level: Level, postponed: Container[str]) -> Config:
    written = dict(config.written)
    written["checks"] = {name: bar for name, bar in config.checks.items() if name not in postponed}
    if config.metrics:
        kept = [name for name in config.metrics if name not in postponed]
        written["metrics"] = kept or ["pass_rate"]
    if level == "quick":
        written.pop("robustness", None)
    else:
        written.setdefault("robustness", {})
    if level == "deep" and config.judge is not None and config.judge.sample is None:
        written["judge"] = written["judge"] | {"sample": config.levels.judge_sample}
    changed = config_from_dict(written, origin=config.origin, folder=config.folder)
    return structs.replace(changed, secrets=config.secrets)  # those that the command is hiding


def _with_metrics(plan: TargetPlan, added: list[str], postponed: Container[str]) -> TargetPlan:
    """Change the metrics after they were chosen, since the config may have left them to default."""
    chosen = [metric.name for metric in plan.selected.metrics]
    names = [name for name in (*chosen, *added) if name not in postponed]
    if names == chosen:
        return plan
    selected = choose(plan.config, plan.dataset.fields, names)
    return replace(plan, selected=replace(selected, optional=plan.selected.optional))


def _quick_subset(cases: Iterable[Case], config: Config) -> set[str]:
    """Draw from the categories in turn, so that each has a case. Critical cases always run.

    The draw is by id, so adding a case to the suite changes at most one other pick.
    """
    size, critical = config.levels.quick_cases, set()
    drawn: dict[str | None, list[tuple[bytes, str]]] = defaultdict(list)
    for case in cases:
        if case.twin_of:
            continue
        if case.critical:
            critical.add(case.id)
        lot = sha256(f"{config.seed or 0}/{case.id}".encode()).digest()
        heapq.heappush(drawn[case.category], (lot, case.id))
        if len(drawn[case.category]) > size:
            heapq.heappop(drawn[case.category])
    hands = [sorted(drawn[category], reverse=True) for category in sorted(drawn, key=str)]
    in_turn = [pick[1] for pick in chain.from_iterable(zip_longest(*hands)) if pick]
    return critical | set(in_turn[: max(size, len(hands))])
