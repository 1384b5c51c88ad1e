"""Finding metrics by name, and choosing a run's metrics and checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ragmeter.config.root import Config
from ragmeter.errors import InputError
from ragmeter.metrics import citations, coverage, custom, judge, local, overlap, ranking, reply, sql
from ragmeter.metrics.base import Metric
from ragmeter.metrics.needs import Survey

Wanted = str | Callable[..., Any]

FAMILIES = (ranking, coverage, reply, overlap, local, citations, sql, judge)
BUILT_IN: dict[str, Metric] = {
    metric.name: metric for family in FAMILIES for metric in family.METRICS
}

# ragas's names, where the meaning is the same. The report uses ours.
ALIASES = {
    "string_present": "answer_match",
    "answer_relevancy": "answer_relevance",
    "response_relevancy": "answer_relevance",
    "answer_correctness": "correctness",
    "answer_similarity": "embedding_similarity",
    "semantic_similarity": "embedding_similarity",
    "faithfulness_with_hhem": "faithfulness",
    "context_utilization": "context_precision",
    "context_precision_without_reference": "context_precision",
    "llm_context_precision_without_reference": "judge_context_precision",
    "llm_context_precision_with_reference": "judge_context_precision",
    "llm_context_recall": "judge_context_recall",
}

# These run on every case that has their inputs, whatever the run's metrics are.
_ALWAYS_CHECKED = {
    "reply_contract": 1.0,
    "expected_status": 1.0,
    "target_source": 1.0,
    "answer_match": 1.0,
    "keyword_match": 1.0,
    "citation_validity": 1.0,
    "sql_match": 1.0,
    "source_coverage": 0.5,
}
_CHECKED_WHEN_SCORED = {"grounded": 0.5, "correctness": 0.5}


@dataclass(frozen=True)
class Choice:
    """What a run scores: the reported `metrics`, and `checks` as names with thresholds.

    `hidden` metrics are computed for a check only. `optional` names those that were not asked for:
    they are left out when they cannot run or apply to no case.
    """

    metrics: list[Metric]
    checks: dict[str, float]
    hidden: list[Metric] = field(default_factory=list)
    optional: frozenset[str] = frozenset()
    not_run: dict[str, str] = field(default_factory=dict)


def catalogue(config: Config) -> list[Metric]:
    """Return every metric that can be named, for the reference."""
    named = [metric for metric in BUILT_IN.values() if metric not in ranking.METRICS]
    own = {each.name: each for each in (*custom.installed_metrics(), *_configured(config))}
    return [*ranking.PATTERNS, *named, *reply.PATTERNS, *own.values()]


def _configured(config: Config) -> list[Metric]:
    return [*custom.configured_metrics(config), *judge.rubric_metrics(config)]


def find_metric(name: str, config: Config) -> Metric | None:
    """Return the metric of a name. The config's own come first, so it always means the same."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    for metric in _configured(config):
        if metric.name == name:
            return metric
    if name in custom.declared:
        return custom.metric_of(custom.declared[name])
    if built_in := BUILT_IN.get(ALIASES.get(name, "")) or ranking.find(name):
        return built_in
    installed = {metric.name: metric for metric in custom.installed_metrics()}
    return installed.get(name) or reply.find(name)


def require_metric(wanted: Wanted, config: Config, key: str = "metrics") -> Metric:
    if callable(wanted):
        return custom.metric_of(wanted)
    if metric := find_metric(str(wanted).strip(), config):
        return metric
    from difflib import get_close_matches

    names = [metric.name.replace("@k", "@5") for metric in catalogue(config)]
    close = get_close_matches(str(wanted).lower(), [*names, *custom.declared], n=1)
    hint = (
        f'Did you mean "{close[0]}"?'
        if close
        else "`ragmeter metrics` lists them, and docs/peers.md maps other tools' names."
    )
    origin = config.origin if wanted in (*(config.metrics or ()), *config.checks) else key
    raise InputError(origin, key if origin != key else None, f'unknown metric "{wanted}". {hint}')


def choose(config: Config, survey: Survey, wanted: Sequence[Wanted] | None = None) -> Choice:
    """Choose the metrics that were asked for, or else those that the rows' fields allow."""
    wanted = config.metrics if wanted is None else wanted
    labels = [reply.label_accuracy(label) for label in sorted(survey.labels)]
    own = _configured(config)

    def allowed(metric: Metric) -> bool:
        if metric.name == "source_coverage" and coverage.OVERVIEW not in survey.categories:
            return False
        return survey.allows(metric.needs) and (metric.name != "sql_match" or bool(config.sql))

    if wanted is None:
        offered = (metric for metric in (*BUILT_IN.values(), *labels) if metric.default)
        defaults = [metric for metric in offered if allowed(metric)]
        asked = [*defaults, *(metric for metric in own if not metric.paid)]
    else:
        defaults, asked = [], [require_metric(each, config, "metrics") for each in wanted]
    for metric in (*own, *asked):
        if metric.function and (metric.name in BUILT_IN or ranking.find(metric.name)):
            raise InputError("metrics", None, f'"{metric.name}" is built in. Rename your metric.')
    metrics = {metric.name: metric for metric in asked}

    always = [*(BUILT_IN[name] for name in _ALWAYS_CHECKED if name in BUILT_IN), *labels]
    checks = {metric.name: _ALWAYS_CHECKED.get(metric.name, 1.0) for metric in always}
    checks |= {name: bar for name, bar in _CHECKED_WHEN_SCORED.items() if name in metrics}
    configured = [_check(name, metrics, config) for name in config.checks]
    checks |= config.checks
    needed = [metric for metric in always if allowed(metric)]
    hidden = {m.name: m for m in (*needed, *filter(None, configured)) if m.name not in metrics}
    optional = frozenset(metric.name for metric in defaults) - config.checks.keys()
    return Choice(list(metrics.values()), checks, list(hidden.values()), optional)


def refuse_misspelt_gate(config: Config, choice: Choice) -> None:
    """Catch a slip in the name of a gated metric, which would otherwise cost the whole run."""
    gate = config.gate
    if gate is None or any(metric.function for metric in choice.metrics):  # it names its own scores
        return
    from difflib import get_close_matches

    names = [*(metric.name for metric in choice.metrics), *BUILT_IN]
    for name in (*gate.min, *gate.max, *(gate.metrics or ())):
        close = get_close_matches(name, names, n=1, cutoff=0.8)
        if close and find_metric(name, config) is None:
            cause = f'unknown metric "{name}". Did you mean "{close[0]}"?'
            raise InputError(config.origin, "gate", cause)


def _check(name: str, metrics: dict[str, Metric], config: Config) -> Metric | None:
    """Return the metric behind a configured check, or None if it may be one of several scores."""
    several = any(metric.function for metric in metrics.values())
    metric = metrics.get(name) or find_metric(name, config)
    if metric is None and several:
        return None
    metric = metric or require_metric(name, config, "checks")
    if metric.direction is None or name == reply.PASS_RATE or name != metric.name:
        raise InputError(config.origin, f"checks.{name}", f"{name} cannot be a check.")
    if metric.range and not metric.range[0] <= config.checks[name] <= metric.range[1]:
        cause = f"expected a threshold from {metric.range[0]:g} to {metric.range[1]:g}."
        raise InputError(config.origin, f"checks.{name}", cause)
    return metric
