"""Evaluate two versions of a system with metrics of one's own, then compare and gate them."""

import asyncio
from pathlib import Path

import ragmeter
from ragmeter import Case, Context, Response, Score

cases = [Case(f"Which port has service {n}?", f"s{n}", [], [str(8000 + n)]) for n in range(12)]


def right(question):
    port = 8000 + int(question.rstrip("?").split()[-1])
    passage = Context(f"The port is {port}.", "ports#1", "ports.md", 0.9)
    return Response(f"It is {port}.", [passage])


async def wrong(question):
    return {"answer": "It is 80.", "usage": {"input_tokens": 5, "output_tokens": 2}}


@ragmeter.metric("brevity", version=2, needs=["response.answer"])
def brevity(case, response):
    return Score(1.0, "short enough", {"characters": len(response.answer)})


@ragmeter.metric("size", range=None, direction=None, stage="reply", batch=True)
def size(cases, responses):
    return [{"words": len(response.answer.split())} for response in responses]


async def spent(case, response):
    return None if response.usage is None else response.usage.input_tokens / 10


metrics = ["answer_match", brevity, size, spent]
before = ragmeter.evaluate(
    cases,
    right,
    metrics=metrics,
    out="runs/before",
    config={"max_error_share": 0},
    name="before",
    seed=7,
    trials=2,
    concurrency=2,
    timeout_s=30,
    retries=1,
    metadata=[],
    include_held_out=True,
    resume=False,
    encoder=None,
    scheduler=None,
)
assert (before.exit_code, before.gate, before.path) == (0, None, Path("runs/before"))
assert before.summary.metrics["answer_match"].mean == 1
document = ragmeter.load("runs/before").to_dict()
assert (document["name"], document["trials"], len(document["results"])) == ("before", 2, 24)
assert document["metrics"]["words"]["mean"] == 3
assert document["results"][0]["reasons"]["brevity"] == "short enough"
assert document["results"][0]["details"]["brevity"] == {"characters": 11}
assert "<html" in before.to_html()
assert list(before.to_pandas()["answer_match"]) == [1] * 24

after = asyncio.run(
    ragmeter.aevaluate(cases, wrong, metrics=metrics, baseline="runs/before", common_cases=True)
)
assert (after.exit_code, after.gate.passed, after.gate.verdict) == (1, False, "fail")
assert after.to_dict()["metrics"]["spent"]["mean"] == 0.5

comparison = ragmeter.compare(before, after, texts=True, detect=0.1)
change = comparison.metrics["answer_match"]
assert (change.verdict, change.difference, change.p_value < 0.05) == ("regressed", -1, True)
assert comparison.broke.cases[0].candidate.response.answer == "It is 80."
assert comparison.to_dict()["broke"]["count"] == 12
several = ragmeter.compare("runs/before", before, after)
assert [each.verdict == "fail" for each in several.comparisons] == [False, True]

assert ragmeter.gate(before, min={"pass_rate": 0.7}, max={"brevity": 1}, min_scored_share=0)
assert not ragmeter.gate(before, min={"pass_rate": 0.99})
assert ragmeter.gate(before, min={"pass_rate": 0.99}, bound="mean")
assert not ragmeter.gate(after, before, alpha=0.01, metrics=["answer_match"])
assert ragmeter.gate(after, before, metrics=["answer_match"], tolerance=1.0)
dropped = ragmeter.gate(after, [before], rule="drop", warn_drop=0.1, fail_drop=0.2, window=1)
assert (dropped.exit_code, dropped.findings[0].kind) == (1, "regression")

turns = [{"role": "user", "content": "Hello"}]
rows = [{"q": "Who?", "ground_truth": "Ada", "response": "Ada", "chat_history": turns}]


def greeted(case, response):
    return float((case.history[0].role, case.history[0].content) == ("user", "Hello"))


scored = ragmeter.evaluate(rows, metrics=["exact_match", greeted], columns={"question": "q"})
assert scored.to_dict()["results"][0]["scores"] == {"exact_match": 1, "greeted": 1}

try:
    ragmeter.evaluate("missing.jsonl")
except ragmeter.InputError as error:
    refused = error
assert isinstance(refused, ragmeter.RagmeterError)
assert (str(refused.path), refused.place, bool(refused.cause)) == ("missing.jsonl", None, True)
