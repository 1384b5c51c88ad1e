"""Making one call: within the cap and the budget, paced, timed, retried if configured, logged."""

import asyncio
from contextlib import suppress
from time import monotonic, perf_counter
from typing import Any

from ragmeter.calls.pacer import hold_for
from ragmeter.config.root import Config
from ragmeter.errors import CallError, StoppedError, describe
from ragmeter.records.response import Record, Response
from ragmeter.records.target import Ask, Target
from ragmeter.targets.accounts import Accounts

_FIRST_BACKOFF_S = 0.25
_LONGEST_BACKOFF_S = 30.0
# Lets the HTTP client's own timeout come first, since it can say more.
_TIMEOUT_MARGIN_S = 0.25


class Caller:
    """Sends calls until `stop` gives a reason not to."""

    def __init__(self, target: Target, config: Config, accounts: Accounts, cap: int) -> None:
        assert config.target is not None
        self._target, self._settings, self._accounts = target, config.target, accounts
        self._cap, self._max_cost = cap, config.max_cost
        self._next_start = 0.0
        self._held_until = 0.0
        self._in_flight = 0
        self._stopping = asyncio.Event()
        self.stopped: str | None = None

    def stop(self, reason: str) -> None:
        self.stopped = self.stopped or reason
        self._stopping.set()

    async def call(self, index: int, ask: Ask) -> Record | None:
        """Return the call's outcome, saved, or None if the run stopped before it had one."""
        earlier = self._accounts.earlier
        attempt, resend = earlier.open_attempts.get(index, 1), index in earlier.in_flight
        waited_s = backoff_s = 0.0
        while True:
            waited_s += await self._wait_turn(backoff_s)
            if not self._may_send(resend):
                return None
            request = self._target.request(ask)
            self._accounts.log(
                "request", index, ask, attempt=attempt, resend=resend, request=request
            )
            response, raw, latency_ms, failure = await self._attempt(ask)
            if failure is None:
                break
            backoff_s = min(_FIRST_BACKOFF_S * 2 ** (attempt - 1), _LONGEST_BACKOFF_S)
            self._hold(failure, backoff_s)
            if not failure.retryable or attempt > self._settings.retries:
                break
            self._accounts.log("reply", index, ask, attempt=attempt, raw=raw, error=response.error)
            attempt, resend = attempt + 1, False
        response = self._accounts.without_secrets(response)
        record = Record(ask.id, response, ask.trial, latency_ms, round(waited_s * 1000, 3), attempt)
        self._accounts.log("reply", index, ask, attempt=attempt, raw=raw, record=record)
        return record

    async def _attempt(self, ask: Ask) -> tuple[Response, Any, float, CallError | None]:
        limit_s = self._settings.timeout_s
        self._in_flight += 1
        started = perf_counter()
        try:
            async with asyncio.timeout(limit_s + _TIMEOUT_MARGIN_S * (not self._target.in_process)):
                reply = await self._target.call(ask)
            return reply.response, reply.raw, _since(started), None
        except StoppedError:
            raise
        except CallError as error:
            failure = error
        except TimeoutError:
            failure = CallError(f"timed out after {limit_s:g} s (timeout_s)", retryable=True)
        except Exception as error:
            failure = CallError(describe(error))
        finally:
            self._in_flight -= 1
        return Response(error=str(failure)), failure.raw, _since(started), failure

    def _hold(self, failure: CallError, backoff_s: float) -> None:
        """Keep the other cases from failing on the same rate limit, retries or not."""
        try:
            if hold_s := hold_for(failure, backoff_s):
                self._held_until = max(self._held_until, monotonic() + hold_s)
        except StoppedError as error:
            self.stop(str(error))

    async def _wait_turn(self, backoff_s: float) -> float:
        """Wait out a retry's pause, a server's Retry-After and the pace. Return the seconds."""
        began = now = monotonic()
        while not self.stopped:
            if (due := max(began + backoff_s, self._held_until)) > now:
                now = await self._sleep(due - now)
                continue
            if rate := self._settings.requests_per_minute:
                due = max(now, self._next_start)
                self._next_start = due + 60 / rate
                now = await self._sleep(due - now) if due > now else now
            if self._held_until <= now:  # else a hold began while this call waited for its turn
                break
        return now - began

    async def _sleep(self, seconds: float) -> float:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)
        return monotonic()

    def _may_send(self, resend: bool) -> bool:
        accounts = self._accounts
        if not resend and accounts.reserved >= self._cap:
            self.stop(f"the cap of {self._cap:,} calls was reached (max_calls)")
        if self._max_cost is not None and accounts.priced:
            # The calls under way, and this one, are expected to cost what the others did.
            expected = accounts.spent * (1 + (self._in_flight + 1) / accounts.priced)
            if expected > self._max_cost * (1 + 1e-9):
                self.stop(f"the next call would exceed the budget of {self._max_cost:g} (max_cost)")
        elif self._max_cost is not None and accounts.answered:
            self.stop("max_cost cannot be kept, because the target reports no token counts")
        return self.stopped is None


def _since(started: float) -> float:
    return round((perf_counter() - started) * 1000, 3)
