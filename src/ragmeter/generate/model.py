"""A provider whose replies are saved as they arrive, so that none is ever paid for twice."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar
from weakref import WeakValueDictionary

import msgspec
from msgspec.structs import replace

from ragmeter.calls.caller import is_outage
from ragmeter.calls.limits import Budget
from ragmeter.calls.pool import Pool
from ragmeter.config.provider import JudgeConfig, ProviderConfig
from ragmeter.config.root import Config
from ragmeter.errors import CallError, InputError, RagmeterError, StoppedError
from ragmeter.generate.checks import RejectedError
from ragmeter.generate.output import Spend
from ragmeter.llm.base import Completion, Prompt, strict_object
from ragmeter.llm.client import CompletionCall, Provider
from ragmeter.llm.replies import read_object
from ragmeter.records.response import Usage
from ragmeter.store.cache import Cache, cache_key

T = TypeVar("T")
R = TypeVar("R")
Limit = TypeVar("Limit", int, float)

_EXPECTED_OUTPUT_TOKENS = 60
_RESUME = "Replies so far are saved: run the same command again to go on."


def provider_of(config: Config) -> ProviderConfig | None:
    """Return `[generator]`, or else `[judge]`."""
    config.require_environment("generator" if config.generator else "judge")
    return config.generator or config.judge


class Model:
    """Use it with `async with`, which checks the credentials before anything is sent."""

    def __init__(self, settings: ProviderConfig, config: Config, seed: int) -> None:
        self.name = config.secrets.hide(f"{settings.provider}/{settings.model}")
        self._settings, self._config, self._seed = settings, config, seed
        max_calls, max_cost = config.max_calls, config.max_cost
        if isinstance(settings, JudgeConfig):
            max_calls = _lower(max_calls, settings.max_calls)
            max_cost = _lower(max_cost, settings.max_cost)
        if max_cost is not None and settings.prices is None:
            raise InputError(config.origin, "max_cost", f"needs the prices of {self.name}.")
        self._budget = Budget("the generator", max_calls, max_cost, settings.prices)
        self._cached = 0
        self._last_error = ""
        self._asking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @property
    def spend(self) -> Spend:
        budget, tokens = self._budget, self._budget.tokens
        input_tokens, output_tokens = tokens.get("input_tokens"), tokens.get("output_tokens")
        return Spend(budget.calls, self._cached, input_tokens, output_tokens, budget.cost)

    async def __aenter__(self) -> "Model":
        self._provider = Provider(self._settings, self._config.secrets)
        try:
            await self._provider.check()
            self._cache = Cache(self._config.caches / "generate.sqlite")
        except BaseException:
            await self._provider.close()
            raise
        self._caller = self._provider.caller(self._budget)
        self._pool = Pool(self._settings.concurrency)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._caller.stop("interrupted")
        await self._pool.close()
        self._caller.close()
        self._cache.close()
        await self._provider.close()

    async def ask(self, system: str, user: str, shape: type[T]) -> T:
        """Return the reply as `shape`, a Struct. One that is of no use raises RejectedError."""
        fields = msgspec.structs.fields(shape)  # type: ignore[arg-type]
        properties = {field.name: msgspec.json.schema(field.type) for field in fields}
        prompt = Prompt(system=system, user=user, schema=strict_object(properties), seed=self._seed)
        key = cache_key(*self._provider.identity(prompt))
        async with self._asking.setdefault(key, asyncio.Lock()):  # a corpus may repeat itself
            if (saved := self._cache.get(key)) is not None:
                self._cached += 1
                self._caller.answered = True
                completion = msgspec.json.decode(saved, type=Completion)
            else:
                completion = await self._send(prompt)
                self._cache.put(key, msgspec.json.encode(replace(completion, raw=None)))
        try:
            return msgspec.convert(read_object(completion, properties), shape)
        except CallError as error:
            raise RejectedError(str(error)) from None
        except msgspec.ValidationError:
            raise RejectedError("the reply lacks a field, or has one of the wrong type") from None

    async def each(
        self, write: Callable[[T], Awaitable[R]], jobs: Sequence[T]
    ) -> list[R | RejectedError]:
        """Run jobs side by side. After a stop, let those under way save their replies."""
        results: dict[int, R | RejectedError] = {}

        async def work(place: int) -> None:
            if self._caller.stopped:
                return
            try:
                results[place] = await write(jobs[place])
            except RejectedError as rejected:
                results[place] = rejected
            except RagmeterError as error:
                self._caller.stop(str(error))

        await self._pool.submit(work, range(len(jobs)))
        if stopped := self._caller.stopped:
            raise StoppedError(f"{stopped.rstrip('.')}.{self._last_error} {_RESUME}")
        return [results[place] for place in range(len(jobs))]

    async def _send(self, prompt: Prompt) -> Completion:
        """Stop on a fault that may pass, so that a resumed run equals an undisturbed one."""
        call = CompletionCall(self._provider, prompt)
        if prices := self._settings.prices:
            call.expected_cost = prices.cost(Usage(call.expected_tokens, _EXPECTED_OUTPUT_TOKENS))
        try:
            return await self._caller.call(call)
        except CallError as error:
            if error.retryable or is_outage(error):
                raise StoppedError(f"{self.name}: {error}") from None
            self._last_error = f" The last call that failed said: {error}."
            raise RejectedError(f"the call failed: {error}") from None


def _lower(first: Limit | None, second: Limit | None) -> Limit | None:
    return min((limit for limit in (first, second) if limit is not None), default=None)
