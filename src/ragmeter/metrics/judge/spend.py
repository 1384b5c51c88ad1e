"""The judge's accounts: what it used, within its limits, across the attempts at one run."""

import asyncio
from array import array
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from math import isclose
from pathlib import Path
from typing import Any

from msgspec import Struct, json

from ragmeter.config.provider import JudgeConfig
from ragmeter.errors import StoppedError
from ragmeter.records.response import Usage
from ragmeter.records.summary import JudgeSpend, Tokens
from ragmeter.stats.timing import timing
from ragmeter.store.journal import Journal, read_journal

JOURNAL = "judge.jsonl"


class JudgeCall(Struct, omit_defaults=True):
    """A line of the run's judge.jsonl. `key` is the request's hash, and its key in the cache.

    A reply without token counts uses up `expected_cost` of the budget.
    """

    id: str
    trial: int
    repeat: int
    key: str
    expected_cost: float = 0.0
    attempts: int = 0
    latency_ms: float | None = None
    wait_ms: float = 0.0
    usage: Usage | None = None
    reply: Any = None
    error: str | None = None


def check_journal(folder: Path) -> None:
    """Refuse a damaged journal now. Found while scoring, it would pass for the cases' errors."""
    for _ in read_journal(folder / JOURNAL, JudgeCall):
        pass


class Spend:
    """The judge's totals. A resumed run starts from those of its earlier attempts."""

    def __init__(self, config: JudgeConfig, folder: Path | None) -> None:
        self._config = config
        self._calls = self._cached = 0
        self._wait_ms = 0.0
        self._latencies = array("d")
        self._tokens: dict[str, int] = {}
        self._cost: float | None = None
        self.unpriced = 0
        self._budget_used = self._reserved = self._dearest = 0.0
        self._open_calls = 0
        self._settled = asyncio.Condition()
        self._earlier: dict[int, int] = {}
        self._journal: Journal[JudgeCall] | None = None
        if folder is not None:
            for start, _, call in read_journal(folder / JOURNAL, JudgeCall):
                self._calls += call.attempts
                self._count(call)
                if call.latency_ms is not None:
                    self._earlier[hash((call.id, call.trial, call.key))] = start
            self._journal = Journal(folder / JOURNAL)

    def earlier_reply(self, call: JudgeCall) -> Any:
        """Return the reply, good or bad, that this run got before it was resumed, or None."""
        start = self._earlier.pop(hash((call.id, call.trial, call.key)), None)
        if self._journal is None or start is None:
            return None
        with self._journal.path.open("rb") as file:
            file.seek(start)
            return json.decode(file.readline(), type=JudgeCall).reply

    def count_cached(self) -> None:
        self._cached += 1

    def count_attempt(self) -> None:
        """Count a request that is about to go, or raise StoppedError at max_calls."""
        self._check_calls()
        self._calls += 1

    def _check_calls(self) -> None:
        if self._config.max_calls is not None and self._calls >= self._config.max_calls:
            raise StoppedError(f"the judge reached its max_calls of {self._config.max_calls:,}")

    @asynccontextmanager
    async def budget_for(self, estimate: float) -> AsyncIterator[None]:
        """Set aside a call's cost while it runs: its estimate, or the dearest call so far.

        The first call goes alone, so that a poor estimate cannot overspend many times at once.
        """
        self._check_calls()
        limit = self._config.max_cost
        if limit is None:
            yield
            return

        def fits() -> bool:
            total = self._budget_used + self._reserved + max(estimate, self._dearest)
            return total <= limit or isclose(total, limit)

        async with self._settled:
            await self._settled.wait_for(
                lambda: not self._open_calls or (self._latencies and fits())
            )
            if not fits():
                raise StoppedError(
                    f"another call would take the judge over its max_cost of {limit:g}"
                )
            amount = max(estimate, self._dearest)
            self._reserved += amount
            self._open_calls += 1
        try:
            yield
        finally:
            self._reserved -= amount
            self._open_calls -= 1
            async with self._settled:
                self._settled.notify_all()

    def record(self, call: JudgeCall) -> None:
        """Count and save a finished call."""
        self._count(call)
        if self._journal is not None:
            self._journal.append(call)

    def _count(self, call: JudgeCall) -> None:
        self._wait_ms += call.wait_ms
        if call.latency_ms is None:
            return
        self._latencies.append(call.latency_ms)
        for name in Usage.__struct_fields__:
            if (tokens := getattr(call.usage, name, None)) is not None:
                self._tokens[name] = self._tokens.get(name, 0) + tokens
        if self._config.prices is None:
            return
        if (cost := self._config.prices.cost(call.usage)) is None:
            self.unpriced += 1
            cost = call.expected_cost
        else:
            self._cost = (self._cost or 0.0) + cost
        self._budget_used += cost
        self._dearest = max(self._dearest, cost)

    def totals(self, calls_saved: int, wall_ms: float) -> JudgeSpend:
        free = self._config.prices is not None and not self._calls
        return JudgeSpend(
            calls=self._calls,
            cached=self._cached,
            calls_saved=calls_saved,
            usage=Tokens(**self._tokens),
            cost=0.0 if free else self._cost and round(self._cost, 12),
            latency_ms=timing(self._latencies),
            wait_ms=round(self._wait_ms, 3),
            wall_ms=round(wall_ms, 3),
        )

    def close(self) -> None:
        if self._journal is not None:
            self._journal.close()
