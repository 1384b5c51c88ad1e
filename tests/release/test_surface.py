"""A program written for a release keeps working, so every fact in pinned/ must still hold."""

import inspect
import typing

import pytest
from release.surface import library, outputs, settings
from release.surface.facts import broken, read_pinned

import ragmeter


@pytest.mark.parametrize(
    "area", [library, settings, outputs], ids=["library", "settings", "outputs"]
)
def test_nothing_that_was_released_is_gone(area):
    problems = broken(read_pinned(area.__name__.rpartition(".")[2]), area.observe())
    assert not problems, "\n".join(problems)


@pytest.mark.models
@pytest.mark.parametrize("metric", ["faithfulness", "grounded"])
def test_the_claims_of_an_answer_keep_their_keys(metric):
    text = "The agent listens on port 8443."
    rows = [{"question": "Which port?", "answer": text, "contexts": [text]}]
    [result] = ragmeter.evaluate(rows, metrics=[metric]).to_dict()["results"]
    [claim] = result["details"][metric]["claims"]
    assert claim.keys() >= {"text", "start", "end", "verdict", "score", "evidence"}
    assert claim["evidence"][0].keys() >= {"context", "start", "end"}


def test_an_addition_passes_and_a_removal_fails():
    pinned = {"f()": ["a", "b"], "f() requires": ["a"], "kind values": ["x"]}
    assert broken(pinned, {"f()": {"a", "b", "c"}, "g()": {"a"}, "kind values": {"*"}}) == []
    assert broken(pinned, {"f()": {"a"}, "f() requires": {"a", "c"}}) == [
        "f(): b is gone",
        "f() requires c, which is new",
        "kind values: x is gone",
    ]


def classes_in(hint):
    if library.is_ours(hint):
        yield hint
    for member in typing.get_args(hint):
        yield from classes_in(member)


def test_what_users_build_or_get_back_can_be_imported():
    exported = [getattr(ragmeter, name) for name in ragmeter.__all__]
    methods = [ragmeter.Pipeline.ask, ragmeter.Pipeline.ingest, ragmeter.Report.trials]
    functions = [*filter(inspect.isfunction, exported), *methods]
    hints = [typing.get_type_hints(function).get("return") for function in functions]
    for built in (ragmeter.Case, ragmeter.Response, ragmeter.Context, ragmeter.Score):
        hints += typing.get_type_hints(built).values()
    met = {cls for hint in hints for cls in classes_in(hint)}
    assert [cls.__name__ for cls in met if cls not in exported] == []
