"""A provider whose replies are saved as they arrive, so that none is ever paid for twice."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from math import inf
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import msgspec
from msgspec.structs import replace

from ragmeter.config.provider import JudgeConfig, ProviderConfig
from ragmeter.config.root import Config
from ragmeter.errors import CallError, InputError, RagmeterError, StoppedError
from ragmeter.generate.checks import RejectedError
from ragmeter.generate.output import Spend
from ragmeter.llm.base import Completion, Prompt
from ragmeter.llm.client import Provider
from ragmeter.llm.replies import read_object
from ragmeter.store.cache import Cache, cache_key

T = TypeVar("T")
R = TypeVar("R")

_MOST_FAILURES_IN_A_ROW = 5
_RESUME = "Replies so far are saved: run the same command again to go on."


def provider_of(config: Config) -> ProviderConfig | None:
    """Return `[generator]`, or else `[judge]`."""
    config.require_environment("generator" if config.generator else "judge")
    return config.generator or config.judge


class Model:
    """Use it with `async with`, which checks the credentials before anything is sent."""

    def __init__(self, settings: ProviderConfig, config: Config, seed: int) -> None:
        self.name = config.secrets.hide(f"{settings.provider}/{settings.model}")
        self.spend = Spend()
        self._settings, self._config, self._seed = settings, config, seed
        limits = (config, settings if isinstance(settings, JudgeConfig) else config)
        self._max_calls = min((c.max_calls for c in limits if c.max_calls is not None), default=inf)
        self._max_cost = min((c.max_cost for c in limits if c.max_cost is not None), default=inf)
        if self._max_cost < inf and settings.prices is None:
            raise InputError(config.origin, "max_cost", f"needs the prices of {self.name}.")
        self._failures = 0
        self._asking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def __aenter__(self) -> "Model":
        self._provider = Provider(self._settings, self._config.secrets)
        try:
            await self._provider.check()
            self._cache = Cache(self._config.caches / "generate.sqlite")
        except BaseException:
            await self._provider.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._cache.close()
        await self._provider.close()

    async def ask(self, system: str, user: str, shape: type[T]) -> T:
        """Return the reply as `shape`, a Struct. One that is of no use raises RejectedError."""
        fields = msgspec.structs.fields(shape)  # type: ignore[arg-type]
        properties = {field.name: msgspec.json.schema(field.type) for field in fields}
        schema = {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }
        prompt = Prompt(system=system, user=user, schema=schema, seed=self._seed)
        key = cache_key(*self._provider.identity(prompt))
        async with self._asking.setdefault(key, asyncio.Lock()):  # a corpus may repeat itself
            if (saved := self._cache.get(key)) is not None:
                self.spend.cached += 1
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
        stops: list[RagmeterError] = []
        pending = enumerate(jobs)

        async def work() -> None:
            while not stops and (job := next(pending, None)):
                try:
                    results[job[0]] = await write(job[1])
                except RejectedError as rejected:
                    results[job[0]] = rejected
                except RagmeterError as error:
                    stops.append(error)

        await asyncio.gather(*(work() for _ in jobs[: self._settings.concurrency]))
        if stops:
            raise StoppedError(f"{str(stops[0]).rstrip('.')}. {_RESUME}")
        return [results[at] for at in range(len(jobs))]

    async def _send(self, prompt: Prompt) -> Completion:
        """Stop on a fault that may pass, so that a resumed run equals an undisturbed one."""
        try:
            completion = await self._provider.complete(prompt, self._count_call)
        except CallError as error:
            self._failures += 1
            if error.retryable or self._failures >= _MOST_FAILURES_IN_A_ROW:
                raise StoppedError(f"{self.name}: {error}") from None
            raise RejectedError(f"the call failed: {error}") from None
        self._failures = 0
        spend, usage, prices = self.spend, completion.usage, self._settings.prices
        if usage is not None:
            spend.input_tokens = _plus(spend.input_tokens, usage.input_tokens)
            spend.output_tokens = _plus(spend.output_tokens, usage.output_tokens)
            spend.cost = _plus(spend.cost, prices.cost(usage) if prices else None)
        return completion

    def _count_call(self, _waited_ms: float) -> None:
        if self.spend.calls >= self._max_calls:
            raise StoppedError(f"max_calls = {self._max_calls} is reached")
        if (self.spend.cost or 0) >= self._max_cost:
            raise StoppedError(f"max_cost = {self._max_cost:g} is reached")
        self.spend.calls += 1


def _plus(total: Any, amount: float | None) -> Any:
    return total if amount is None else (total or 0) + amount
