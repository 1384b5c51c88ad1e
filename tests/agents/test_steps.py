"""Steps from replies, rows and chat logs."""

import json

import pytest
from support.reading import read

import ragmeter
from ragmeter import Context, ExpectedTool, Response, Step
from ragmeter.parsing.responses import parse_response

ORDER = {"order": 7}
FOUND = Step("tool", "find", ORDER, "shipped")
OPENAI_CALL = {
    "id": "a",
    "type": "function",
    "function": {"name": "find", "arguments": '{"order": 7}'},
}
LOGS = {
    "OpenAI chat": [
        {"role": "assistant", "content": None, "tool_calls": [OPENAI_CALL]},
        {"role": "tool", "tool_call_id": "a", "content": "shipped"},
    ],
    "OpenAI responses": [
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "call_id": "a", "name": "find", "arguments": '{"order": 7}'},
        {"type": "function_call_output", "call_id": "a", "output": "shipped"},
    ],
    "Anthropic": [
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "a", "name": "find", "input": ORDER}],
        },
        {
            "role": "user",
            "content": [
                {
                    "type": "tool_result",
                    "tool_use_id": "a",
                    "content": [{"type": "text", "text": "shipped"}],
                }
            ],
        },
    ],
    "Bedrock": [
        {
            "role": "assistant",
            "content": [{"toolUse": {"toolUseId": "a", "name": "find", "input": ORDER}}],
        },
        {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "a", "content": [{"text": "shipped"}]}}],
        },
    ],
    "ragas": [
        {"type": "ai", "content": "", "tool_calls": [{"name": "find", "args": ORDER}]},
        {"type": "tool", "content": "shipped"},
    ],
}
CALLS = {
    "plain": [{"name": "find", "arguments": ORDER, "output": "shipped"}],
    "DeepEval": [
        {"name": "find", "description": None, "inputParameters": ORDER, "output": "shipped"}
    ],
    "AgentExecutor": [[{"tool": "find", "tool_input": ORDER, "type": "AgentAction"}, "shipped"]],
    "Gemini": [
        {"role": "model", "parts": [{"functionCall": {"name": "find", "args": ORDER}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "find", "response": "shipped"}}]},
    ],
    "objects": [FOUND],
}


@pytest.mark.parametrize("form", [*LOGS, *CALLS])
def test_every_form_of_a_call_gives_the_same_step(form):
    calls = (LOGS | CALLS)[form]
    assert parse_response({"answer": "Yes", "tool_calls": calls}) == Response("Yes", steps=[FOUND])


@pytest.mark.parametrize("form", LOGS)
def test_each_turn_of_a_chat_log_has_its_own_steps(form):
    messages = [
        {"role": "user", "content": "Where is order 7?"},
        *LOGS[form],
        {"role": "assistant", "content": "It shipped."},
        {"role": "user", "content": "Thanks"},
        {"role": "assistant", "content": "Welcome"},
    ]
    found = read([{"messages": messages}])
    assert [case.question for case in found.cases] == ["Where is order 7?", "Thanks"]
    assert [(each.answer, each.steps) for each in found.responses] == [
        ("It shipped.", [FOUND]),
        ("Welcome", None),
    ]


def test_parallel_results_find_their_calls_by_id():
    calls = [{"id": n, "name": "find", "args": {"order": n}} for n in ("a", "b")]
    results = [{"role": "tool", "tool_call_id": n, "content": n.upper()} for n in ("b", "a")]
    steps = parse_response({"steps": [{"role": "assistant", "tool_calls": calls}, *results]}).steps
    assert [(step.input["order"], step.output) for step in steps] == [("a", "A"), ("b", "B")]


@pytest.mark.parametrize(
    ("outcome", "error"),
    [
        ({"error": {"message": "locked"}}, "locked"),
        ({"output": "locked", "is_error": True}, "locked"),
        ({"status": "error"}, "the call failed"),
        ({"output": "ValueError: locked"}, "ValueError: locked"),
        ({"output": '{"ok": false, "error": "locked"}'}, "locked"),
        ({"output": "Error 503 means that the server is busy."}, None),
        ({"output": {"job": 4, "error": "out of memory"}}, None),
        ({"output": {"status": "failed"}, "error": None}, None),
    ],
)
def test_a_call_failed_if_it_says_so_and_not_if_it_only_tells_of_an_error(outcome, error):
    assert parse_response({"steps": [{"name": "find", **outcome}]}).steps[0].error == error


def test_a_log_beside_a_question_gives_the_calls_that_follow_it():
    earlier = [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "tool_calls": [{"name": "greet"}]},
    ]
    messages = [*earlier, {"role": "user", "content": "Where?"}, *LOGS["OpenAI chat"]]
    rows = [{"question": q, "answer": "A", "messages": messages} for q in ("Where?", "The task")]
    found = read(rows)
    assert [[s.name for s in each.steps] for each in found.responses] == [
        ["find"],
        ["greet", "find"],
    ]
    assert found.cases[0].metadata == {"messages": messages}


def test_a_conversations_expected_calls_are_held_against_all_of_its_turns():
    messages = [
        {"type": "human", "content": "Where?"},
        *LOGS["ragas"],
        {"type": "ai", "content": "Gone."},
    ]
    messages += [{"type": "human", "content": "Thanks"}, {"type": "ai", "content": "Welcome"}]
    row = {"user_input": messages, "reference_tool_calls": [{"name": "find", "args": ORDER}]}
    results = ragmeter.evaluate([row], metrics=["tool_match"]).to_dict()["results"]
    assert [result["scores"]["tool_match"] for result in results] == [None, 1]


@pytest.mark.parametrize("value", [3, ["First think.", "Then answer."], [{"thought": "Hm"}]])
def test_steps_that_mean_something_else_are_kept_and_fail_nothing(value):
    assert parse_response({"answer": "A", "steps": value}) == Response("A", extra={"steps": value})
    found = read([{"question": "Q", "answer": "A", "steps": value}])
    assert (found.responses[0].steps, found.cases[0].metadata) == (None, {"steps": value})
    assert "was not read as steps" in found.warnings


def test_a_count_of_calls_names_no_tool():
    found = read([{"question": "Q", "answer": "A", "tool_calls": count} for count in (3, "3")])
    assert [response.steps for response in found.responses] == [None, None]


def test_a_column_that_became_a_field_is_still_metadata():
    columns = {"tool_calls": [OPENAI_CALL], "expected_tools": ["find"], "must_not_contain": ["x"]}
    for answers in (True, False):
        case = read([{"question": "Q", "answer": "A", **columns}], answers=answers).cases[0]
        assert (case.metadata, case.expected_tools) == (columns, [ExpectedTool("find")])
    assert read([ragmeter.Case("Q")], answers=False).cases[0].metadata == {}


def test_a_spreadsheet_names_tools_and_bans_in_plain_cells(tmp_path):
    calls = json.dumps([{"name": "find", "input_parameters": ORDER}]).replace('"', '""')
    path = tmp_path / "cases.csv"
    path.write_text(
        "question,expected_tools,must_not_contain\n"
        f'A,"find, refund",secret; internal\nB,[],\nC,n/a,\nD,"{calls}",\n'
    )
    found = read(path, answers=False)
    assert [case.expected_tools for case in found.cases] == [
        [ExpectedTool("find"), ExpectedTool("refund")],
        [],
        None,
        [ExpectedTool("find", ORDER)],
    ]
    assert found.cases[0].must_not_contain == ["secret", "internal"]
    assert "It was read as several" in found.warnings


def test_promptfoos_negative_assertions_are_bans():
    checks = [
        {"type": "not-icontains", "value": "{{secret}}"},
        {"type": "not-contains-any", "value": ["a", "b"]},
        {"type": "not-contains-all", "value": ["c", "d"]},
        {"type": "tool-call-f1", "value": "find, refund"},
    ]
    found = read([{"vars": {"question": "Q", "secret": "s"}, "assert": checks}], answers=False)
    assert found.cases[0].must_not_contain == ["s", "a", "b"]
    assert found.cases[0].expected_tools == [ExpectedTool("find"), ExpectedTool("refund")]
    assert "not-contains-all" in found.warnings
    cell = read([{"question": "Q", "__expected": "not-contains-any: a, b"}], answers=False)
    assert cell.cases[0].must_not_contain == ["a", "b"]


def test_the_evidence_is_the_contexts_and_then_what_the_tools_returned():
    steps = [
        Step("retrieval", "search", "q", ["Tea."]),
        Step("model", "writer", None, "I guess that it shipped."),
        Step("tool", "find", ORDER, {"state": "shipped"}),
        Step("tool", "refund", ORDER, error="locked"),
        Step("tool", "read", None, "Tea."),
    ]
    assert Response("A", [Context("Tea.")], steps=steps).evidence == [
        Context("Tea."),
        Context('{"state":"shipped"}', source="find", kind="tool"),
        Context("locked", source="refund", kind="tool"),
    ]
    assert Response("A", steps=[Step(name="find")]).evidence is None
