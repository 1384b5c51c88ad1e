import asyncio
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from ragmeter.calls import pacer as module
from ragmeter.calls.pacer import Pacer


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Time that passes only by sleeping."""
    clock = SimpleNamespace(now=1000.0)

    async def sleep(seconds):
        clock.now += seconds

    monkeypatch.setattr(module, "monotonic", lambda: clock.now)
    monkeypatch.setattr(module, "asyncio", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(module, "_traffic", {})
    return clock


def waits(pacer, *tokens):
    return [asyncio.run(pacer.acquire(amount)) for amount in tokens]


def test_the_window_rolls(clock):
    pacer = Pacer("a", requests_per_minute=2)
    assert waits(pacer, 0) == [0]
    clock.now += 40
    assert waits(pacer, 0, 0, 0) == [0, 20.25, 40]


def test_less_than_one_request_a_minute():
    assert waits(Pacer("a", requests_per_minute=0.5), 0, 0) == [0, 120.5]


def test_tokens_are_paced_and_an_oversized_request_goes_alone():
    assert waits(Pacer("a", tokens_per_minute=100), 60, 40, 1, 500) == [0, 0, 60.25, 60.25]


def test_tokens_beyond_the_estimate_count():
    pacer = Pacer("a", tokens_per_minute=100)
    pacer.charge(90)
    assert waits(pacer, 20) == [60.25]


def test_a_hold_binds_every_caller_of_that_service_only():
    Pacer("http://a/v1?key=1").hold(7)
    assert waits(Pacer("http://b/v1"), 0) + waits(Pacer("http://a/v1/"), 0) == [0, 7]


def test_the_strictest_limit_binds_other_threads_until_it_is_closed():
    strict, free = Pacer("a", requests_per_minute=1), Pacer("a")
    with ThreadPoolExecutor(1) as thread:
        assert waits(strict, 0) + thread.submit(waits, free, 0).result() == [0, 60.25]
    strict.close()
    assert waits(free, 0) == [0]
