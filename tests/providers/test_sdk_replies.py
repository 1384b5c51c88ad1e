"""Replies made with each provider's own SDK give the right outcome, tokens and cost.

Every reply has 1,000 tokens in, 600 of them cached, and 100 out, 30 of them reasoning. It holds a
whole verdict whatever its finish reason, so only that reason can make it an error.
"""

import json
from pathlib import Path
from typing import get_args

import anthropic.types as claude
import ollama
import pytest
from botocore.session import get_session
from botocore.validate import validate_parameters
from openai.types.chat import ChatCompletion
from openai.types.responses import Response
from openai.types.responses.response_create_params import ResponseCreateParamsBase
from support.fake_server import FakeServer

import ragmeter

VERDICT = '{"results": [{"task": "relevance", "reason": "Padded.", "verdicts": [], "grade": 2}]}'
PRICES = {"input": 2, "cached_input": 0.5, "output": 10}
COST = 0.0021  # 400 at 2, 600 at 0.5 and 100 at 10, per million
GEMINI = json.loads((Path(__file__).parent / "gemini.json").read_text(encoding="utf-8"))
CONVERSE = get_session().get_service_model("bedrock-runtime").operation_model("Converse")
CUT_OFF, BLOCKED, BROKEN = "cut off at the token limit", "refused, or a filter", "broke off"


def chat(reason):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    usage["prompt_tokens_details"] = {"cached_tokens": 600}
    usage["completion_tokens_details"] = {"reasoning_tokens": 30}
    message = {"role": "assistant", "content": VERDICT}
    choices = [{"index": 0, "message": message, "finish_reason": reason}]
    reply = ChatCompletion(
        id="c", object="chat.completion", created=1, model="m", choices=choices, usage=usage
    )
    return reply.model_dump(mode="json")


def response(status, part=None, **fields):
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    usage["input_tokens_details"] = {"cached_tokens": 600, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 30}
    part = part or {"type": "output_text", "text": VERDICT, "annotations": []}
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    output = [{"type": "reasoning", "id": "r", "summary": []}, message | {"content": [part]}]
    fixed = {"id": "r", "object": "response", "created_at": 1, "model": "m", "tools": []}
    fixed |= {"parallel_tool_calls": False, "tool_choice": "none", "usage": usage}
    return Response(**fixed | fields, status=status, output=output).model_dump(mode="json")


def incomplete(reason):
    return response("incomplete", incomplete_details={"reason": reason})


def message(reason):
    usage = claude.Usage(
        input_tokens=300,
        cache_creation_input_tokens=100,
        cache_read_input_tokens=600,
        output_tokens=100,
        output_tokens_details={"thinking_tokens": 30},
    )
    thinking = claude.ThinkingBlock(type="thinking", thinking="Hm.", signature="s")
    content = [thinking, claude.TextBlock(type="text", text=VERDICT)]
    fixed = {"id": "m", "type": "message", "role": "assistant", "model": "m"}
    reply = claude.Message(**fixed, content=content, stop_reason=reason, usage=usage)
    return reply.model_dump(mode="json")


def converse(reason):
    content = [{"reasoningContent": {"reasoningText": {"text": "Hm."}}}, {"text": VERDICT}]
    usage = {"inputTokens": 400, "cacheReadInputTokens": 600, "outputTokens": 100}
    reply = {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": reason,
        "usage": usage | {"totalTokens": 1100},
        "metrics": {"latencyMs": 1},
    }
    validate_parameters(reply, CONVERSE.output_shape)
    return reply


def ollama_chat(reason):
    said = ollama.Message(role="assistant", content=VERDICT, thinking="Hm.")
    counts = {"prompt_eval_count": 1000, "eval_count": 100}
    reply = ollama.ChatResponse(model="m", message=said, done=True, done_reason=reason, **counts)
    return reply.model_dump(mode="json")


def judged(provider, *replies, **keys):
    """Judge one case. Return the report and the requests; the last reply is repeated."""
    sent = []

    def handle(request):
        if request.path in ("/api/tags", "/api/show"):
            return {"models": [{"name": "m:latest", "digest": "ab" * 32}]}
        sent.append(request)
        return replies[min(len(sent), len(replies)) - 1]

    with FakeServer(handle) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUDGE_KEY", "key-0123456789")
        patch.setenv("AWS_REGION", "eu-west-1")
        judge = {"provider": provider, "model": "m", "base_url": server.url, "prices": PRICES}
        config = {"judge": judge | {"api_key_env": "JUDGE_KEY"} | keys}
        rows = [{"question": "Where?", "answer": "In Oslo."}]
        return ragmeter.evaluate(rows, metrics=["judge_relevance"], config=config).to_dict(), sent


def check(report, cause, reasoning=30, cost=COST):
    (result,) = report["results"]
    if cause is None:
        assert result["scores"] == {"judge_relevance": pytest.approx(2 / 3)}
    else:
        assert (result["outcome"], result["scores"]) == ("error", {"judge_relevance": None})
        assert cause in result["reason"]
    tokens = {"input_tokens": 1000, "output_tokens": 100, "reasoning_tokens": reasoning}
    assert (report["judge"]["usage"], report["judge"]["cost"]) == (tokens, pytest.approx(cost))


@pytest.mark.parametrize("provider", ["openai", "azure"])
@pytest.mark.parametrize(
    ("reason", "cause"), [("stop", None), ("length", CUT_OFF), ("content_filter", BLOCKED)]
)
def test_chat_completions(provider, reason, cause):
    check(judged(provider, chat(reason))[0], cause)


@pytest.mark.parametrize("provider", ["openai", "azure"])
@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (response("completed"), None),
        (response("completed", {"type": "refusal", "refusal": "No."}), BLOCKED),
        (incomplete("max_output_tokens"), CUT_OFF),
        (incomplete("content_filter"), BLOCKED),
        (incomplete("steered"), BROKEN),
        (response("cancelled"), BROKEN),
        (response("failed", error={"code": "server_error", "message": "It fell."}), "It fell."),
    ],
)
def test_the_responses_api(provider, reply, cause):
    report, (request,) = judged(provider, reply, api="responses")
    check(report, cause)
    assert request.path.endswith("/responses")
    assert request.json.keys() <= ResponseCreateParamsBase.__annotations__.keys()
    assert (request.json["store"], request.json["text"]["format"]["strict"]) == (False, True)


@pytest.mark.parametrize("reason", get_args(claude.StopReason))
def test_anthropic(reason):
    causes = dict.fromkeys(["end_turn", "stop_sequence", "tool_use"]) | {"refusal": BLOCKED}
    causes |= dict.fromkeys(["max_tokens", "model_context_window_exceeded"], CUT_OFF)
    check(judged("anthropic", message(reason))[0], causes.get(reason, BROKEN))


@pytest.mark.parametrize("reason", GEMINI)
def test_gemini(reason):
    blocks = "SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII IMAGE_SAFETY MODEL_ARMOR"
    blocks += " IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION ESCALATION PUP_LIMITED_DISABLED"
    causes = {"STOP": None, "MAX_TOKENS": CUT_OFF, "CONTINUATION": CUT_OFF}
    causes |= dict.fromkeys(blocks.split(), BLOCKED)
    check(judged("gemini", GEMINI[reason])[0], causes.get(reason, BROKEN))


@pytest.mark.parametrize("reason", CONVERSE.output_shape.members["stopReason"].enum)
def test_bedrock(reason):
    causes = dict.fromkeys(["end_turn", "stop_sequence", "tool_use"])
    causes |= dict.fromkeys(["max_tokens", "model_context_window_exceeded"], CUT_OFF)
    causes |= dict.fromkeys(["guardrail_intervened", "content_filtered"], BLOCKED)
    report, (request,) = judged("bedrock", converse(reason))
    check(report, causes.get(reason, BROKEN), reasoning=None)
    validate_parameters(request.json | {"modelId": "m"}, CONVERSE.input_shape)


@pytest.mark.parametrize(("reason", "cause"), [("stop", None), ("length", CUT_OFF)])
def test_ollama(reason, cause):
    check(judged("ollama", ollama_chat(reason))[0], cause, reasoning=None, cost=0.003)


def test_without_a_price_for_cached_tokens_they_cost_as_any_input():
    check(judged("openai", chat("stop"), prices={"input": 2, "output": 10})[0], None, cost=0.003)


def test_reasoning_that_only_the_total_shows_is_paid_for():
    reply = chat("stop")
    reply["usage"]["completion_tokens"] = 70
    check(judged("openai", reply)[0], None)


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"finish_reason": "abort"}, "broke off (abort)"),
        ({"finish_reason": "error", "error": {"code": 502, "message": "Gone."}}, "Gone."),
    ],
)
def test_a_compatible_server_s_failure_after_status_200(choice, cause):
    reply = chat("stop")
    reply["choices"][0] |= choice
    check(judged("openai", reply)[0], cause)


@pytest.mark.parametrize(
    ("failure", "calls"),
    [
        ({"error": {"code": 429, "message": "Slow down."}}, 2),
        ({"choices": [{"error": {"code": 502, "message": "Gone."}}]}, 2),
        (response("failed", usage=None, error={"code": "server_error", "message": "Oops."}), 2),
        ({"error": {"code": 400, "message": "Too long."}}, 1),
    ],
)
def test_an_error_in_a_reply_with_status_200_is_retried_as_its_code_says(failure, calls):
    report, sent = judged("openai", failure, chat("stop"), retries=1)
    assert (len(sent), report["metrics"]["judge_relevance"]["scored"]) == (calls, calls - 1)
