"""A judge's saved reply belongs to the prompt that got it."""

from support.fake_judge import judge
from support.fake_server import FakeServer

import ragmeter


def test_the_same_case_under_another_prompt_is_a_cache_miss(tmp_path):
    with FakeServer(judge()) as server:
        for criteria, calls in [("Is it kind?", 1), ("Is it kind?", 1), ("Is it short?", 2)]:
            section = {"provider": "openai", "model": "m", "base_url": server.url}
            section["rubrics"] = {"tone": {"criteria": criteria}}
            config = {"judge": section, "cache_dir": str(tmp_path)}
            ragmeter.evaluate(
                [{"question": "Q", "answer": "A"}], metrics=["judge_tone"], config=config
            )
            assert len(server.requests) == calls
