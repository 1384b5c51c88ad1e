"""What the calls took: time, tokens, money and context."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ragmeter.records.response import Record, Usage
from ragmeter.records.score import Result
from ragmeter.records.summary import ContextSize, Cost, Tokens
from ragmeter.stats.timing import timing

_MOST_STAGES = 50


class Resources:
    """Totals over the calls that reported each figure. A cached response counts toward none."""

    def __init__(self) -> None:
        self._latencies = array("d")
        self._stages: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._totals: defaultdict[str, Any] = defaultdict(int)
        self._counts: defaultdict[str, int] = defaultdict(int)
        self._answered = 0

    def _add(self, name: str, amount: float | None) -> None:
        if amount is not None:
            self._totals[name] += amount
            self._counts[name] += 1

    def add(self, records: Sequence[Record], results: Sequence[Result]) -> None:
        for record, result in zip(records, results, strict=True):
            response = record.response
            if result.usage is not None:
                for name in Usage.__struct_fields__:
                    self._add(name, getattr(result.usage, name))
                self._add("cost", result.cost)
            # A refused connection is quick and a timeout arbitrary: neither is the system's speed.
            if response.error is not None:
                continue
            self._answered += not record.cached
            if result.twin_of is not None:
                continue
            if response.contexts is not None:
                self._add("chunks", len(response.contexts))
                texts = [each.text for each in response.contexts if each.text]
                self._add("characters", sum(map(len, texts)))
            if result.latency_ms is not None:
                self._latencies.append(result.latency_ms)
            if response.timings and not record.cached:
                for stage, spent in response.timings.items():
                    if stage in self._stages or len(self._stages) < _MOST_STAGES:
                        self._stages[stage].append(spent)

    def _mean(self, name: str) -> float | None:
        return self._totals[name] / self._counts[name] if self._counts[name] else None

    def fields(self) -> dict[str, Any]:
        """Return the summary's fields on resources."""
        names = Usage.__struct_fields__
        return {
            "context": ContextSize(self._mean("chunks"), self._mean("characters")),
            "latency_ms": timing(self._latencies),
            "timings_ms": {stage: timing(spent) for stage, spent in self._stages.items()},
            "usage": Tokens(*(self._totals.get(name) for name in names)),
            "usage_per_case": Tokens(*map(self._mean, names)),
            "cost": Cost(self._totals.get("cost"), self._mean("cost"), self._counts["cost"]),
        }

    def notes(self) -> list[str]:
        reported = max(self._counts["input_tokens"], self._counts["output_tokens"])
        if 0 < reported < self._answered:
            return [
                f"Tokens and cost cover the {reported:,} of {self._answered:,} replies with counts."
            ]
        return []
