"""The plan: everything about a run that can be known, and refused, without a call."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ragmeter.config.credentials import hide_credentials
from ragmeter.config.root import Config
from ragmeter.config.target import RemoteConfig
from ragmeter.engine.freezing import Frozen, Selection, freeze, select
from ragmeter.engine.provenance import metric_sources, source_hashes
from ragmeter.errors import InputError
from ragmeter.inputs.reader import ReadNotes, read_rows
from ragmeter.metrics.registry import MetricSelection, Wanted, choose, refuse_misspelt_gate
from ragmeter.records.case import Case
from ragmeter.records.plan import PlanSummary, TokenEstimate
from ragmeter.records.response import Usage
from ragmeter.records.target import Target
from ragmeter.store.files import sha256_of
from ragmeter.targets import make_target
from ragmeter.text.safe import Secrets, counted, public_url

CHARACTERS_PER_TOKEN = 4
# Raising one of these is how a stopped run goes on, so a resume does not count it as a change.
LIMITS = ("max_calls", "max_cost", "max_wall_s")


@dataclass(frozen=True)
class Plan:
    """A checked run that has not started. `all_cases` also holds those that were not selected."""

    config: Config
    frozen: Frozen
    all_cases: Iterable[Case]
    target: Target
    choice: MetricSelection
    sources: dict[str, str]
    fingerprints: dict[str, str]
    level: str | None = None

    @property
    def calls(self) -> int:
        return self.frozen.cases.count * self.config.trials

    @property
    def call_cap(self) -> int:
        assert self.config.target is not None
        most = self.calls * (1 + self.config.target.retries)
        return most if self.config.max_calls is None else min(most, self.config.max_calls)

    @property
    def sha256(self) -> str:
        return sha256_of(
            [self.frozen.cases.sha256, self.fingerprints, self.config.saved, self.level]
        )


def read_cases(config: Config, source: object = None) -> Frozen:
    """Read all the cases of `source`, or else of the config."""
    if source is None:
        config.require_environment("cases")
        if config.cases is None:
            raise InputError(config.origin, None, 'names no cases. Add cases = "cases.jsonl".')
        source = config.shown(config.cases)
    notes = ReadNotes()
    rows = read_rows(
        source, answers=False, columns=config.columns, notes=notes, options=config.read
    )
    frozen = freeze(case for case, _ in rows)
    frozen.describe(source, notes)
    return frozen


def make_plan(
    config: Config,
    selection: Selection | None = None,
    *,
    cases: Frozen | None = None,
    target: Target | None = None,
    metrics: Sequence[Wanted] | None = None,
    level: str | None = None,
) -> Plan:
    """Check a run offline. `cases`, `target` and `metrics` stand in for the config's.

    Without a selection, the cases are taken as they are: none is left out and no twin is added.
    """
    every = cases or read_cases(config)
    target = target or make_target(config)
    frozen = (
        every if selection is None else _selected(every, selection, config, target.hides_sources)
    )
    choice = choose(config, frozen.survey, metrics)
    refuse_misspelt_gate(config, choice)
    sources = target.sources() | metric_sources(config, (*choice.metrics, *choice.hidden))
    fingerprints = {"config": _config_sha256(config), **target.fingerprint()}
    fingerprints |= source_hashes(sources)
    if config.sql is not None:
        from ragmeter.sql.database import table_digests

        config.require_environment("sql")
        fingerprints |= table_digests(config.sql)
    return Plan(config, frozen, every.cases, target, choice, sources, fingerprints, level)


def _selected(every: Frozen, selection: Selection, config: Config, can_hide: bool) -> Frozen:
    def chosen() -> Iterable[Case]:
        return select(every.cases, selection, every.origin)

    if config.robustness is None:
        frozen = freeze(chosen())
    else:
        from ragmeter.inputs.twins import with_twins

        frozen = freeze(with_twins(chosen, config.robustness, config.seed or 0, can_hide=can_hide))
    frozen.name, frozen.reading, frozen.warnings = every.name, every.reading, every.warnings
    if every.splits["held_out"] and not selection.include_held_out:
        left_out = counted(every.splits["held_out"], "held-out case")
        frozen.notes.append(f"{left_out} left out; --include-held-out runs them.")
    return frozen


def _config_sha256(config: Config) -> str:
    """Hash the config without its limits, and with what variables say about the target's identity.

    Credentials stay out, so that a renewed token does not change the plan. So do the defaults, so
    that a release with a new key can resume an earlier release's run.
    """

    def without_limits(table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        return {key: without_limits(item) for key, item in table.items() if key not in LIMITS}

    target = config.target
    identity = [getattr(target, key, None) for key in ("version", "model", "callable")]
    if isinstance(target, RemoteConfig):
        identity.append(public_url(getattr(target, "url", None) or getattr(target, "base_url", "")))
    return sha256_of([without_limits(hide_credentials(config.written, Secrets())), identity])


def describe_plan(plan: Plan) -> PlanSummary:
    """Return what `ragmeter plan` shows."""
    from ragmeter.inputs.stale import stale_warnings
    from ragmeter.metrics.judge.estimate import estimate_judging

    config, frozen = plan.config, plan.frozen
    assert config.target is not None
    documents, chunk_ids = plan.target.contents() or (None, None)
    warnings = [*frozen.warnings, *stale_warnings(lambda: plan.all_cases, documents, chunk_ids)]
    if plan.call_cap < plan.calls:
        warnings.append(f"max_calls is {plan.call_cap:,}, so the run will stop before its end.")
    names = [metric.name for metric in (*plan.choice.metrics, *plan.choice.hidden)]
    judge = estimate_judging(
        config, names, frozen.cases, config.trials, contexts=plan.target.contexts_per_answer
    )
    notes = [*filter(None, [frozen.reading]), *frozen.notes]
    return PlanSummary(
        name=config.saved.get("name"),
        cases_name=config.saved.get("cases_name") or config.secrets.hide_in(frozen.name),
        cases=frozen.cases.count,
        splits=dict(frozen.splits),
        trials=config.trials,
        level=plan.level,
        target=config.target.kind,
        calls=plan.calls,
        call_cap=plan.call_cap,
        estimate=_target_estimate(plan),
        judge=judge,
        metrics=[metric.name for metric in plan.choice.metrics],
        checks=plan.choice.checks,
        cases_sha256=frozen.cases.sha256,
        fingerprints=plan.fingerprints,
        plan_sha256=plan.sha256,
        notes=notes,
        warnings=config.secrets.hide_in(warnings),
    )


def _target_estimate(plan: Plan) -> TokenEstimate:
    settings = plan.config.target
    assert settings is not None
    if not plan.target.uses_tokens or not plan.calls:
        return TokenEstimate(plan.calls, 0, 0, 0.0)
    asked = sum(
        len(case.question) + sum(len(turn.content) for turn in case.history)
        for case in plan.frozen.cases
    )
    input_tokens = asked * plan.config.trials // CHARACTERS_PER_TOKEN
    input_tokens += plan.calls * settings.expected_input_tokens
    output_tokens = plan.calls * settings.expected_output_tokens
    cost = settings.prices.cost(Usage(input_tokens, output_tokens)) if settings.prices else None
    assumes = (
        f"{settings.expected_input_tokens:,} input tokens besides the question "
        f"and {settings.expected_output_tokens:,} output tokens a call"
    )
    return TokenEstimate(plan.calls, input_tokens, output_tokens, cost, assumes)
