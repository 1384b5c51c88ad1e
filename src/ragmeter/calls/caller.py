"""Making a paid call: within the budget, paced, timed, and retried only as the config says.

Targets, the judge, the generator of cases and remote embeddings all send through a Caller, so a
config key means the same for each of them.
"""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress
from time import monotonic, perf_counter
from typing import Generic, Protocol, TypeVar

from ragmeter.calls.limits import Budget, NotSentError, Pacer
from ragmeter.errors import CallError
from ragmeter.records.response import Usage

T = TypeVar("T")

_FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 30.0
_LONGEST_HOLD_S = 15 * 60
# A caller gives up when this many first calls all fail, and nothing has ever been answered.
_FIRST_CALLS = 10
# It also gives up when this many calls in a row, or twice its concurrency, meet an outage.
_OUTAGES_IN_A_ROW = 50


class CallSettings(Protocol):
    """The keys that every table of the config with paid calls has."""

    @property
    def concurrency(self) -> int: ...
    @property
    def retries(self) -> int: ...
    @property
    def requests_per_minute(self) -> float | None: ...


class Call(ABC, Generic[T]):
    """One request and its attempts. A subclass says how to send it, and may log each attempt.

    `attempt` numbers the attempt that is due or under way. A `resend` repeats one that an
    interruption left without a reply, and is outside `max_calls`. The caller fills in `sent`, the
    requests that went, `latency_ms` of the last one, and `wait_ms`, the time on the pacer and
    between attempts.
    """

    expected_tokens = 0
    expected_cost: float | None = None
    attempt = 1
    resend = False
    sent = 0
    latency_ms = 0.0
    wait_ms = 0.0

    @abstractmethod
    async def send(self) -> T:
        """Make one attempt. Return the reply, or raise CallError."""

    def usage(self, reply: T) -> Usage | None:
        """Return the tokens that a reply used, if it says."""
        return None

    def is_answer(self, reply: T) -> bool:
        """Return False for a reply that only reports the service's own error."""
        return True

    def before_sending(self) -> None:
        """Run just before each attempt, outside its latency."""

    def before_retry(self, error: CallError) -> None:
        """Run after a failed attempt that is to be repeated."""


class Caller:
    """Sends calls to one service, on one event loop, until `stopped` gives a reason not to.

    `service` is its URL, or None for code in this process. Set `answered` when a saved reply shows
    that the service has worked before.
    """

    def __init__(
        self,
        settings: CallSettings,
        budget: Budget,
        service: str | None,
        tokens_per_minute: float | None = None,
    ) -> None:
        self.budget = budget
        self.stopped: str | None = None
        self.answered = False
        self._settings, self._service = settings, service
        self._pacer = Pacer(service, settings.requests_per_minute, tokens_per_minute)
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._pacer_queue = asyncio.Lock()
        self._stopping = asyncio.Event()
        self._started = self._first_calls_failed = self._outages = 0
        self._gave_up_on: CallError | None = None

    @property
    def stopped_with_cause(self) -> str | None:
        """`stopped`, followed by the last error if failures are the reason."""
        return f"{self.stopped}: {self._gave_up_on}" if self._gave_up_on else self.stopped

    def stop(self, reason: str) -> None:
        """Send nothing more. The requests under way go on, and the first reason stands."""
        self.stopped = self.stopped or reason
        self._stopping.set()

    def close(self) -> None:
        self._pacer.close()

    async def call(self, call: Call[T]) -> T:
        """Return the reply. Raise the last CallError, or NotSentError if an attempt could not go.

        Nothing is awaited after the reply, so no cancellation can come before it is saved.
        """
        async with self._slots:
            self._started += 1
            number = self._started
            try:
                reply = await self._with_retries(call)
            except NotSentError as error:
                self.stop(str(error))
                raise
            except CallError as error:
                self._count_failure(number, error)
                raise
            if call.is_answer(reply):
                self.answered, self._outages = True, 0
            else:
                self._count_failure(number, None)
            return reply

    async def _with_retries(self, call: Call[T]) -> T:
        while True:
            try:
                return await self._attempt(call)
            except CallError as error:
                pause_s = self._pause_after(error, call.attempt)
                if not error.retryable or call.attempt > self._settings.retries:
                    raise
                call.before_retry(error)
            call.attempt, call.resend = call.attempt + 1, False
            if pause_s:
                call.wait_ms += await self._sleep(pause_s)

    async def _attempt(self, call: Call[T]) -> T:
        self._require_permission(call)
        reserved = await self.budget.reserve(call.expected_cost)
        try:
            if self._pacer_queue.locked() or self._pacer.take(call.expected_tokens):
                await self._wait_for_pacer(call)
            self._require_permission(call)
            call.before_sending()
            call.sent += 1
            if not call.resend:
                self.budget.calls += 1
            started = perf_counter()
            try:
                reply = await call.send()
            finally:
                call.latency_ms = round((perf_counter() - started) * 1000, 3)
            self._charge(call, reply)
            return reply
        finally:
            self.budget.release(reserved)

    def _require_permission(self, call: Call[T]) -> None:
        if self.stopped:
            raise NotSentError(self.stopped)
        if not call.resend:
            self.budget.require_call()

    async def _wait_for_pacer(self, call: Call[T]) -> None:
        began = monotonic()
        async with self._pacer_queue:
            while not self.stopped and (delay_s := self._pacer.take(call.expected_tokens)):
                await self._sleep(delay_s)
        call.wait_ms += (monotonic() - began) * 1000

    async def _sleep(self, seconds: float) -> float:
        """Sleep, but no longer than until a stop. Return the milliseconds that passed."""
        began = monotonic()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stopping.wait()
        return (monotonic() - began) * 1000

    def _charge(self, call: Call[T], reply: T) -> None:
        usage = call.usage(reply)
        if usage is not None:
            used = (usage.input_tokens or 0) + (usage.output_tokens or 0)
            self._pacer.charge(used - call.expected_tokens)
        if usage is not None or call.is_answer(reply):
            self.budget.charge(usage, call.expected_cost)

    def _pause_after(self, error: CallError, attempt: int) -> float:
        """Return a failed call's own pause. A rate limit holds every call instead."""
        pause_s = min(_FIRST_PAUSE_S * 2.0 ** (attempt - 1), _LONGEST_PAUSE_S)
        asked_s = error.retry_after_s
        if asked_s is None and not _is_rate_limit(error):
            return pause_s
        if asked_s is not None and asked_s > _LONGEST_HOLD_S:
            self.stop(f"{error}. The server asks for a wait of {asked_s:,.0f} s.")
        else:
            self._pacer.hold(pause_s if asked_s is None else asked_s)
        return 0.0

    def _count_failure(self, number: int, error: CallError | None) -> None:
        """Give up on a service that has never worked, or that has gone down."""
        name = self.budget.name
        if number <= _FIRST_CALLS and not self.answered:
            self._first_calls_failed += 1
            if self._first_calls_failed == _FIRST_CALLS:
                self._give_up(f"the first {_FIRST_CALLS} calls to {name} all failed", error)
        if self._service is not None and error is not None and is_outage(error):
            self._outages += 1
            if self._outages >= max(_OUTAGES_IN_A_ROW, 2 * self._settings.concurrency):
                self._give_up(f"{name} was down or refused {self._outages} calls in a row", error)

    def _give_up(self, reason: str, error: CallError | None) -> None:
        if not self.stopped:
            self._gave_up_on = error
            self.stop(reason)


def is_outage(error: CallError) -> bool:
    """Tell whether a service is down or refuses us. A rate limit or a bad request is neither."""
    return error.lasting or (error.retryable and not _is_rate_limit(error))


def _is_rate_limit(error: CallError) -> bool:
    return error.status == 429 and error.retryable
