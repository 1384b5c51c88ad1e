"""Keeping to a service's limits on requests and tokens a minute."""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from threading import Lock
from time import monotonic
from weakref import WeakSet

from ragmeter.errors import CallError, StoppedError
from ragmeter.text.safe import public_url

# A little over a minute, because the server's clock starts when a request arrives.
WINDOW_S = 60.25
_LONGEST_HOLD_S = 15 * 60


def hold_for(error: CallError, backoff_s: float) -> float | None:
    """Return how long a failed call must hold all others, or None. Too long a wait is a stop."""
    if error.retry_after_s is None:
        return backoff_s if error.retryable and getattr(error, "status", None) == 429 else None
    if error.retry_after_s > _LONGEST_HOLD_S:
        raise StoppedError(f"{error}. The server asks for a wait of {error.retry_after_s:,.0f} s.")
    return error.retry_after_s


@dataclass
class _Traffic:
    """What this process sent to one service lately, and when."""

    pacers: "WeakSet[Pacer]" = field(default_factory=WeakSet)
    requests: deque[float] = field(default_factory=deque)
    tokens: deque[tuple[float, int]] = field(default_factory=deque)
    token_total: int = 0
    held_until: float = 0.0


_lock = Lock()
_traffic: dict[str, _Traffic] = {}


class Pacer:
    """A rolling window over all calls to `service`, from any thread or event loop.

    Pacers for one service (its base URL, or any name) count the same traffic, and the strictest
    limits among those in use bind them all.
    """

    def __init__(
        self,
        service: str,
        requests_per_minute: float | None = None,
        tokens_per_minute: float | None = None,
    ) -> None:
        self._requests_per_minute = requests_per_minute
        self._tokens_per_minute = tokens_per_minute
        with _lock:
            self._traffic = _traffic.setdefault(public_url(service).rstrip("/"), _Traffic())
            self._traffic.pacers.add(self)

    async def acquire(self, tokens: int = 0) -> float:
        """Wait until a request of about this many tokens may go. Return the seconds waited."""
        start = now = monotonic()
        while (delay := self._take(tokens)) > 0:
            await asyncio.sleep(delay)
            now = monotonic()
        return now - start

    def charge(self, tokens: int) -> None:
        """Count the tokens that a finished call used beyond its estimate."""
        with _lock:
            self._count_tokens(monotonic(), tokens)

    def hold(self, seconds: float) -> None:
        """Let no request go for a while, as `Retry-After` asks."""
        with _lock:
            self._traffic.held_until = max(self._traffic.held_until, monotonic() + seconds)

    def close(self) -> None:
        """Withdraw this pacer's limits. The traffic that it counted stays."""
        with _lock:
            self._traffic.pacers.discard(self)

    def _take(self, tokens: int) -> float:
        """Count a request and return 0, or return how long to wait before asking again."""
        traffic = self._traffic
        with _lock:
            now = monotonic()
            self._forget(now - WINDOW_S)
            free_at = max([traffic.held_until, *(p._free_at(tokens) for p in traffic.pacers)])
            if free_at > now:
                return free_at - now
            traffic.requests.append(now)
            self._count_tokens(now, tokens)
            return 0.0

    def _count_tokens(self, now: float, tokens: int) -> None:
        if tokens > 0:
            self._traffic.tokens.append((now, tokens))
            self._traffic.token_total += tokens

    def _forget(self, before: float) -> None:
        traffic = self._traffic
        # The last request stays, for a limit of less than one a minute.
        while len(traffic.requests) > 1 and traffic.requests[0] <= before:
            traffic.requests.popleft()
        while traffic.tokens and traffic.tokens[0][0] <= before:
            traffic.token_total -= traffic.tokens.popleft()[1]

    def _free_at(self, tokens: int) -> float:
        """Return when this pacer's limits allow a request. One above the token limit goes alone."""
        traffic, free_at = self._traffic, 0.0
        if rate := self._requests_per_minute:
            allowed = max(int(rate), 1)
            if len(traffic.requests) >= allowed:
                free_at = traffic.requests[-allowed] + WINDOW_S / min(rate, 1)
        if self._tokens_per_minute:
            excess = traffic.token_total + tokens - self._tokens_per_minute
            for sent_at, amount in traffic.tokens:
                if excess <= 0:
                    break
                excess -= amount
                free_at = max(free_at, sent_at + WINDOW_S)
        return free_at
