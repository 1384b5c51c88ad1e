"""Servers that misbehave, as the command reports them. tests/net has each fault's wording."""

import pytest
from support import fake_server as fake
from support.command import ragmeter

RUN = ("run", "--out", "run", "--json")
MINUTE_S = 1.0


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (fake.hang, "timed out: no reply after 1 s"),
        (fake.drip, "timed out: the reply had not ended after 1 s"),
        (fake.reset, "the connection was reset or closed before a reply"),
        (fake.cut_short, "the connection was reset or closed in the middle of the reply"),
        (fake.html, "the reply is HTML, not JSON"),
        (fake.endless, "the reply is larger than the limit of 32 MiB"),
        (fake.rate_limited(0), "HTTP 429 Too Many Requests: Rate limit reached"),
    ],
    ids=["hang", "drip", "reset", "cut short", "html", "endless", "429"],
)
def test_a_fault_is_counted_named_and_exits_with_3(role, fault, cause):
    role.fault = lambda request: role.question(request) == "q1" and fault
    role.write(4, timeout_s=1 if "timed out" in cause else 60)
    done = ragmeter(*RUN)
    assert role.counts(done) == (3, 1, 3, 1)
    assert sorted(role.asked()) == ["q0", "q1", "q2", "q3"]
    assert "1 of 4 cases had an error" in done.err
    assert cause in done.err
    assert cause in " ".join(ragmeter("report", "run").out.split())


def limited_for_a_minute(role):
    def fault(request):
        left_s = role.server.requests[0].at + MINUTE_S - request.at
        return left_s > 0 and fake.rate_limited(f"{left_s + 0.01:.3f}")

    return fault


@pytest.mark.parametrize(("retries", "counts"), [(0, (3, 1, 11, 1)), (1, (0, 1, 12, 0))])
def test_a_minute_of_429_costs_only_the_call_that_met_it(role, retries, counts):
    role.fault = limited_for_a_minute(role)
    role.write(12, concurrency=1, retries=retries)
    done = ragmeter(*RUN)
    assert (role.counts(done), len(role.asked())) == (counts, 12 + retries)
    assert ("HTTP 429" in done.err) == (not retries)
    assert done.json["calls" if role.name == "target" else "judge"]["wait_ms"] > 0


def test_a_429_also_holds_the_calls_that_were_waiting_for_their_pace(role):
    role.fault = limited_for_a_minute(role)
    role.write(4, requests_per_minute=120, concurrency=2)
    assert role.counts(ragmeter(*RUN)) == (3, 1, 3, 1)


def test_a_wait_of_hours_stops_the_run_and_a_resume_goes_on(role):
    role.fault = lambda request: request.number == 3 and fake.rate_limited(7200)
    role.write(6, concurrency=1, retries=1)
    stopped = ragmeter(*RUN)
    assert (role.counts(stopped), len(role.asked())) == ((3, 1, 2, 4), 3)
    assert "The server asks for a wait of 7,200 s" in stopped.err
    assert role.counts(ragmeter(*RUN, "--resume")) == (0, 1, 6, 0)
    assert len(role.asked()) == 7


@pytest.mark.parametrize(("good", "sent"), [(0, 10), (1, 51)])
def test_a_server_that_never_works_or_goes_down_stops_the_run_with_its_cause(role, good, sent):
    role.fault = lambda request: request.number > good and fake.Reply({"error": "bad key"}, 401)
    role.write(70, concurrency=1)
    done = ragmeter(*RUN)
    assert (done.code, len(role.asked()), "bad key" in done.err) == (3, sent, True)
    assert role.name in done.json["stopped"]


def test_max_cost_holds_however_many_calls_could_go_at_once(role):
    prices = {"input": 1, "output": 10}  # 0.002 a call
    limit = {"max_cost": 0.007}
    if role.name == "target":
        usage = {"input_tokens": 1000, "output_tokens": 100}
        role.fault = lambda _request: {"answer": "Oslo", "usage": usage}
        limit = {"top": limit}
    role.write(20, concurrency=16, prices=prices, **limit)
    assert (role.counts(ragmeter(*RUN)), len(role.asked())) == ((3, 1, 3, 17), 3)
