from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from ragmeter.calls import limits
from ragmeter.calls.limits import Pacer

CLOCK = SimpleNamespace(now=1000.0)


@pytest.fixture(autouse=True)
def _clock(monkeypatch):
    """Time that passes only by waiting."""
    CLOCK.now = 1000.0
    monkeypatch.setattr(limits, "monotonic", lambda: CLOCK.now)
    monkeypatch.setattr(limits, "_traffic", {})


def waits(pacer, *tokens):
    waited = []
    for amount in tokens:
        began = CLOCK.now
        while delay := pacer.take(amount):
            CLOCK.now += delay
        waited.append(CLOCK.now - began)
    return waited


def test_requests_are_spaced_evenly_and_a_pause_earns_no_burst():
    pacer = Pacer("a", requests_per_minute=2)
    assert waits(pacer, 0) == [0]
    CLOCK.now += 400
    assert waits(pacer, 0, 0, 0) == [0, 30.125, 30.125]


def test_a_late_timer_does_not_lower_the_rate():
    pacer = Pacer("a", requests_per_minute=2)
    pacer.take()
    CLOCK.now += 30.125 + 2**-8
    assert waits(pacer, 0, 0) == [0, 30.125 - 2**-8]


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
