"""A user's own function as the judge."""

import itertools

import pytest
from support.command import ragmeter as command
from support.command import write_jsonl

import ragmeter
from ragmeter.errors import UnavailableError

ROWS = [{"question": "Where?", "answer": "In Oslo."}]
OPENING = """
import json, sys, time
VERDICT = {"results": [{"task": "relevance", "reason": "Padded.", "verdicts": [], "grade": 2}]}
TEXT = json.dumps(VERDICT)
"""
NUMBERS = itertools.count()


@pytest.fixture
def judged_by(tmp_path):
    def run(code, **keys):
        file = tmp_path / f"judge_{next(NUMBERS)}.py"
        file.write_text(OPENING + code)
        judge = {"provider": "python", "model": f"{file}:ask", **keys}
        config = {"judge": judge, "cache_dir": str(tmp_path)}
        return lambda: ragmeter.evaluate(ROWS, metrics=["judge_relevance"], config=config).to_dict()

    return run


@pytest.mark.parametrize(
    "code",
    [
        "def ask(messages): return 'Where?' in messages[-1]['content'] and TEXT",
        "async def ask(messages): return VERDICT",
        "def ask(messages, schema, seed): return 'results' in schema['properties'] and TEXT",
        "def ask(messages): return {'choices': [{'message': {'content': TEXT}}]}",
        "from langchain_core.language_models import FakeListChatModel\n"
        "ask = FakeListChatModel(responses=[TEXT])",
    ],
)
def test_it_may_return_text_the_verdicts_or_a_client_s_reply(judged_by, code):
    assert judged_by(code)()["metrics"]["judge_relevance"]["mean"] == pytest.approx(2 / 3)


def test_the_tokens_that_it_reports_are_priced(judged_by):
    code = (
        "def ask(m): return {'content': TEXT, 'usage': {'input_tokens': 900, 'output_tokens': 10}}"
    )
    assert judged_by(code, prices={"input": 1, "output": 10})()["judge"]["cost"] == 0.001


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def ask(messages): raise KeyError('model')", "KeyError"),
        ("def ask(messages): sys.exit(0)", "SystemExit"),
        ("async def ask(messages): sys.exit(0)", "SystemExit"),
        ("def ask(messages): pass", "the reply is empty"),
        ("def ask(messages): return 0.9", "not in the format"),
        ("def ask(messages): return {'content': TEXT, 'finish_reason': 'length'}", "cut off"),
        ("def ask(messages): time.sleep(60)", "timed out"),
    ],
)
def test_whatever_goes_wrong_in_it_is_an_error_for_the_case(judged_by, code, cause):
    (result,) = judged_by(code, timeout_s=0.1 if "sleep" in code else 60)()["results"]
    assert (result["outcome"], cause in result["reason"]) == ("error", True)


def test_one_that_cannot_take_the_messages_is_refused_at_once(judged_by):
    with pytest.raises(UnavailableError, match="a function of a list of messages"):
        judged_by("def ask(question, answer): pass")()


@pytest.mark.parametrize(("keys", "calls"), [({}, 1), ({"version": "1"}, 0)])
def test_its_replies_are_cached_only_under_a_version(judged_by, keys, calls):
    run = judged_by("def ask(messages): return TEXT", **keys)
    assert [run()["judge"]["calls"], run()["judge"]["calls"]] == [1, calls]


def test_the_command_finds_it_beside_the_config_and_keeps_its_source(tmp_path):
    (tmp_path / "grading.py").write_text(OPENING + "def ask(messages): return TEXT")
    (tmp_path / "ragmeter.toml").write_text(
        'metrics = ["judge_relevance"]\n[judge]\nprovider = "python"\nmodel = "grading:ask"\n'
    )
    write_jsonl(tmp_path / "rows.jsonl", ROWS)
    done = command("score", "rows.jsonl", "--out", "run", "--json", cwd=tmp_path)
    assert (done.code, done.json["run"]["models"]) == (0, {"judge": "python/grading:ask"})
    assert "def ask" in (tmp_path / "run/source/judge-function.py").read_text()
