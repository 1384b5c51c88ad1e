import pytest
from support.fake_judge import judge
from support.fake_server import FakeServer

import ragmeter


@pytest.fixture
def server():
    """A judge that approves of everything, until a test sets another `handler`."""
    with FakeServer(judge()) as server:
        yield server


@pytest.fixture
def judged(server):
    """Score rows with that judge. Other keywords go into `[judge]`, and `top` above it."""

    def run(rows, metrics, *, top=None, out=None, **keys):
        section = {"provider": "openai", "model": "m", "base_url": server.url, **keys}
        config = {"judge": section, **(top or {})}
        return ragmeter.evaluate(rows, metrics=metrics, config=config, out=out).to_dict()

    return run
