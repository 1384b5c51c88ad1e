"""A level is a change to the config and, for Quick, to the choice of cases."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import chain, zip_longest
from pathlib import Path

from msgspec import structs

from ragmeter.api.freezing import Selection, select
from ragmeter.api.planning import Plan, make_plan, read_cases
from ragmeter.config.levels import Level
from ragmeter.config.load import config_from_dict
from ragmeter.config.root import Config
from ragmeter.data.case import Case
from ragmeter.errors import InputError
from ragmeter.metrics.registry import choose, find_metric
from ragmeter.summary.checklist import CEILINGS
from ragmeter.text.safe import counted
from ragmeter.workflows.levels.reuse import RECORDING, recording_hash, reusable_run

_JUDGED_BY_DEFAULT = ("judge_faithfulness", "judge_correctness", "judge_relevance")


@dataclass(frozen=True)
class LevelPlan(Plan):
    """`postponed` names the paid metrics that wait for Deep, and `reused` the run it adds to."""

    postponed: tuple[str, ...] = ()
    reused: Path | None = None

    @property
    def calls(self) -> int:
        return 0 if self.reused else super().calls


def level_plan(config: Config, level: Level, selection: Selection) -> LevelPlan:
    """Plan a run of the selected cases at a level, offline."""
    for name in config.levels.thresholds:
        if name not in CEILINGS and find_metric(name, config) is None:
            cause = f"is neither a metric nor one of {', '.join(CEILINGS)}."
            raise InputError(config.origin, f"levels.thresholds.{name}", cause)
    paid = [name for name in (*(config.metrics or ()), *config.checks) if _is_paid(name, config)]
    config = _at_level(config, level, paid)
    every = read_cases(config)
    if level == "quick":
        ids = _quick_subset(select(every.cases, selection, every.origin), config)
        selection = replace(selection, ids=ids)
    plan = make_plan(config, selection, cases=every, level=level)
    if level == "quick":
        plan.frozen.notes.append(
            f"Quick runs a seeded subset: {counted(plan.frozen.cases.count, 'case')}."
        )
    else:
        plan = replace(plan, fingerprints=plan.fingerprints | {RECORDING: recording_hash(plan)})
    if level != "deep":
        return LevelPlan(**vars(plan), postponed=tuple(dict.fromkeys(paid)))
    if config.judge is not None and not paid:
        added = [*_JUDGED_BY_DEFAULT, *(f"judge_{name}" for name in config.judge.rubrics)]
        names = [*(metric.name for metric in plan.choice.metrics), *added]
        choice = choose(config, plan.frozen.survey, names)
        plan = replace(plan, choice=replace(choice, optional=plan.choice.optional))
    reused = reusable_run(plan, None)
    if reused:
        plan.frozen.notes.append(f"Deep reuses the responses in {reused}.")
    return LevelPlan(**vars(plan), reused=reused)


def _is_paid(name: str, config: Config) -> bool:
    metric = find_metric(name, config)
    return metric is not None and metric.paid


def _at_level(config: Config, level: Level, paid: list[str]) -> Config:
    written = dict(config.written)
    if level == "quick":
        written.pop("robustness", None)
    else:
        written.setdefault("robustness", {})
    if level != "deep":
        written["checks"] = {name: bar for name, bar in config.checks.items() if name not in paid}
        written["metrics"] = [name for name in config.metrics or () if name not in paid] or None
    elif config.judge is not None and config.judge.sample is None:
        written["judge"] = written["judge"] | {"sample": config.levels.judge_sample}
    changed = config_from_dict(written, origin=config.origin, folder=config.folder)
    return structs.replace(changed, secrets=config.secrets)  # those that the command is hiding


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
