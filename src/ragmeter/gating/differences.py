"""What else differs between two runs: how they were made, and what they used."""

from collections.abc import Iterator, Mapping
from typing import Any

from ragmeter.records.comparison import Change, ChangeKind, ResourceChange
from ragmeter.records.run import RunInfo
from ragmeter.records.summary import Summary

# These keys label or gate a run, and cannot change its answers or scores.
_IDLE_KEYS = ("name", "cases", "cases_name", "gate", "max_error_share", "sweep")


def resources(summary: Summary) -> dict[str, float | None]:
    """Return the figures that `[gate] max` can put a ceiling on, None where not measured."""
    latency, usage = summary.latency_ms, summary.usage_per_case
    return {
        "latency_mean_ms": latency.mean,
        "latency_p50_ms": latency.p50,
        "latency_p95_ms": latency.p95,
        "latency_p99_ms": latency.p99,
        "input_tokens_per_case": usage.input_tokens,
        "output_tokens_per_case": usage.output_tokens,
        "reasoning_tokens_per_case": usage.reasoning_tokens,
        "cost_per_case": summary.cost.per_case,
        "cost_total": summary.cost.total,
        "context_chunks": summary.context.chunks,
        "context_characters": summary.context.characters,
    }


def resource_changes(base: Summary, candidate: Summary) -> dict[str, ResourceChange]:
    """Return the figures that either run measured."""
    changes = {}
    for (name, old), new in zip(
        resources(base).items(), resources(candidate).values(), strict=True
    ):
        if old is not None or new is not None:
            changes[name] = ResourceChange(
                old, new, None if old is None or new is None else new - old
            )
    return changes


def setup_changes(base: RunInfo, candidate: RunInfo) -> list[Change]:
    """List the config keys, model digests, content hashes and versions that differ."""
    before, after = _setup(base), _setup(candidate)
    if before["config"] != after["config"]:
        # The hash of the whole config is news only when a variable's hidden value changed.
        before["content"].pop("config", None)
        after["content"].pop("config", None)
    return [
        Change(kind, key, before[kind].get(key), after[kind].get(key))
        for kind in before
        for key in sorted(before[kind].keys() | after[kind].keys())
        if before[kind].get(key) != after[kind].get(key)
    ]


def _setup(info: RunInfo) -> dict[ChangeKind, dict[str, Any]]:
    config = {key: value for key, value in info.config.items() if key not in _IDLE_KEYS}
    return {
        "config": {**dict(_leaves(config)), "trials": info.trials, "level": info.level},
        "model": info.models,
        "content": dict(info.fingerprints),
        "version": {**info.versions, "git commit": info.git_commit},
    }


def _leaves(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, list(value) if isinstance(value, tuple) else value
