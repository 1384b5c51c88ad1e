"""Getting one reply: from the cache, or paid for and saved before it is used."""

import asyncio
from collections.abc import Mapping
from time import monotonic

from ragmeter.calls.faults import StatusError
from ragmeter.config.provider import JudgeConfig
from ragmeter.errors import CallError, RagmeterError, StoppedError
from ragmeter.llm.base import Completion, Prompt
from ragmeter.llm.client import Provider
from ragmeter.metrics.base import Sample
from ragmeter.metrics.judge.estimate import expected_usage
from ragmeter.metrics.judge.prompt import read_scores
from ragmeter.metrics.judge.spend import JudgeCall, Spend
from ragmeter.metrics.judge.tasks import Task
from ragmeter.records.score import Score
from ragmeter.store.cache import Cache, cache_key

_FAULTS_IN_A_ROW = 50
_GRACE_S = 5.0


class Caller:
    """Lives on one event loop. Once `stopped` says why, only cached replies are given."""

    def __init__(
        self, config: JudgeConfig, provider: Provider, cache: Cache | None, spend: Spend
    ) -> None:
        self._config, self._provider, self._cache, self._spend = config, provider, cache, spend
        self.stopped: str | None = None
        self._asking: dict[str, asyncio.Event] = {}
        self._sent: set[int] = set()
        self._faults = 0
        self._slots = asyncio.Semaphore(config.concurrency)

    async def ask(
        self, sample: Sample, prompt: Prompt, tasks: Mapping[str, Task], repeat: int
    ) -> dict[str, Score]:
        """Return the tasks' scores. Raise CallError for a bad reply and StoppedError for none."""
        key = cache_key(self._provider.identity(prompt), repeat)
        # Equal requests take turns, so that a replay finds the one reply that the run used.
        while self._cache is not None and key in self._asking:
            await self._asking[key].wait()
        done = self._asking[key] = asyncio.Event()
        call = JudgeCall(sample.case.id, sample.trial, repeat, key)
        try:
            if (reply := self._spend.earlier_reply(call)) is not None:
                return self._accept(key, self._provider.read(reply), tasks)
            if self._cache is not None and (text := self._cache.get(key)) is not None:
                self._spend.count_cached()
                return read_scores(Completion(text.decode()), tasks)
            async with self._slots:
                if self.stopped:
                    raise StoppedError(self.stopped)
                return await self._buy(call, prompt, tasks)
        except CallError:
            raise
        except RagmeterError as error:
            self.stopped = self.stopped or str(error)
            raise StoppedError(self.stopped) from None
        finally:
            self._asking.pop(key, None)
            done.set()

    async def _buy(
        self, call: JudgeCall, prompt: Prompt, tasks: Mapping[str, Task]
    ) -> dict[str, Score]:
        def before_sending(waited_ms: float) -> None:
            call.wait_ms += waited_ms
            if self.stopped:
                raise StoppedError(self.stopped)
            self._spend.count_attempt()
            call.attempts += 1
            self._sent.add(id(call))

        if self._config.max_cost and (prices := self._config.prices):
            call.expected_cost = prices.cost(expected_usage(prompt, tasks)) or 0.0
        async with self._spend.budget_for(call.expected_cost):
            try:
                completion = await self._provider.complete(prompt, before_sending)
                self._faults = 0
                call.latency_ms, call.usage = round(completion.latency_ms, 3), completion.usage
                call.reply = completion.raw
                return self._accept(call.key, completion, tasks)
            except CallError as error:
                call.error = str(error)
                call.reply = error.raw
                self._watch(error)
                raise
            except (RagmeterError, asyncio.CancelledError) as error:
                call.error = str(error) or "the run ended before the reply"
                raise
            finally:
                self._sent.discard(id(call))
                if call.attempts:
                    self._spend.record(call)

    def _accept(
        self, key: str, completion: Completion, tasks: Mapping[str, Task]
    ) -> dict[str, Score]:
        """Score a paid reply, and cache it if it is good."""
        try:
            scores = read_scores(completion, tasks)
        except CallError as error:
            raise CallError(str(error), raw=completion.raw) from None
        if self._cache is not None:
            self._cache.put(key, completion.text.encode())
        return scores

    def _watch(self, error: CallError) -> None:
        """Give up on a judge that is down or refuses us. A rate limit or a bad reply is neither."""
        status = error.status if isinstance(error, StatusError) else None
        if status in (401, 403, 404) or error.retryable != (status == 429):
            self._faults += 1
            if self._faults >= max(_FAULTS_IN_A_ROW, 2 * self._config.concurrency):
                self.stopped = (
                    self.stopped or f"the judge failed {self._faults} times in a row: {error}"
                )

    async def drain(self) -> None:
        """Send nothing more, and give the calls that are already paid for a moment to be saved."""
        self.stopped = self.stopped or "the run was interrupted"
        deadline = monotonic() + _GRACE_S
        while self._sent and monotonic() < deadline:
            await asyncio.sleep(0.01)
