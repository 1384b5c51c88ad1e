"""Finish reasons and token counts, in each provider's words."""

import pytest

import ragmeter
from ragmeter.parsing.responses import parse_response
from ragmeter.records.response import Usage


def outcome(reason, answer="Refunds take 5 days unless"):
    row = {"question": "How long?", "answer": answer, "finish_reason": reason}
    report = ragmeter.evaluate([row | {"expected_keywords": ["5 days"]}], metrics=["keyword_match"])
    return report.to_dict()["results"][0]["outcome"]


@pytest.mark.parametrize(
    "reason",
    [
        *("error", "abort", "repetition", "model_length", "insufficient_system_resource"),
        *("pause_turn", "refusal", "guardrail_intervened", "SAFETY", "FinishReason.MAX_TOKENS"),
    ],
)
def test_a_generation_that_broke_off_is_incomplete(reason):
    assert outcome(reason) == "incomplete"


@pytest.mark.parametrize("reason", ["stop", "end_turn", "STOP", "eos", "COMPLETE", "tool_calls"])
def test_any_other_reason_is_a_normal_stop(reason):
    assert outcome(reason) == "passed"


def test_a_refusal_that_says_so_is_a_whole_reply():
    assert outcome("refusal", "I don't know.") == "failed"


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (
            {"prompt_tokens": 50, "completion_tokens": 10, "total_tokens": 1060}
            | {"completion_tokens_details": {"reasoning_tokens": 1000}},
            Usage(50, 1010, 1000),
        ),
        ({"prompt_tokens": 50, "completion_tokens": 10, "total_tokens": 90}, Usage(50, 40, 30)),
        ({"input_tokens": 50, "output_tokens": 10, "total_tokens": 90}, Usage(50, 10)),
        ({"input_tokens": 50, "output_tokens": 10, "total_tokens": "many"}, Usage(50, 10)),
        (
            {"input_tokens": 4, "output_tokens": 5}
            | {"cache_read_input_tokens": 60, "cache_creation_input_tokens": 30},
            Usage(94, 5, cached_tokens=60),
        ),
        (
            {"prompt_tokens": 64, "completion_tokens": 5, "cache_read_input_tokens": 60},
            Usage(64, 5, cached_tokens=60),
        ),
        (
            {"input_tokens": 64, "output_tokens": 5, "input_token_details": {"cache_read": 60}},
            Usage(64, 5, cached_tokens=60),
        ),
    ],
)
def test_the_input_includes_the_cached_tokens_and_the_output_the_reasoning(usage, expected):
    assert parse_response({"answer": "Yes", "usage": usage}).usage == expected


def test_an_answer_in_blocks_is_their_text_without_the_thinking():
    blocks = [{"type": "reasoning_text", "text": "Oslo?"}, {"type": "text", "text": "Bergen"}]
    assert parse_response({"answer": blocks}).answer == "Bergen"
