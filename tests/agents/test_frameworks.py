"""The results of real agent libraries, driven by scripted models."""

import pytest

import ragmeter

CASE = {
    "question": "Refund order 7.",
    "expected_tools": [{"name": "find", "arguments": {"order": 7}}],
    "expected_keywords": ["shipped"],
}
ANSWER = "It has shipped, and cannot be refunded."


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")


def find(order: int) -> str:
    """Look an order up."""
    return f"Order {order} has shipped."


def refund(order: int) -> str:
    """Refund an order."""
    raise ValueError("locked")


def assert_found_and_failed_to_refund(target, answer=ANSWER):
    report = ragmeter.evaluate([CASE], target, metrics=["tool_match"])
    ((_, record, result),) = report.trials()
    response = record.response
    assert (response.error, response.answer) == (None, answer)
    assert [(step.name, step.input, step.output, bool(step.error)) for step in response.steps] == [
        ("find", {"order": 7}, "Order 7 has shipped.", False),
        ("refund", {"order": 7}, None, True),
    ]
    assert result.outcome == "passed"
    return response


def test_a_langgraph_state_gives_the_steps_since_the_last_question():
    from langchain_core.messages import AIMessage
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    def calling(name, call_id):
        return AIMessage("", tool_calls=[{"name": name, "args": {"order": 7}, "id": call_id}])

    script = iter([calling("find", "a"), calling("refund", "b"), AIMessage(ANSWER)])
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda _state: {"messages": [next(script)]})
    graph.add_node("tools", ToolNode([find, refund], handle_tool_errors=True))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    agent, earlier = graph.compile(), [("user", "Hi"), calling("greet", "z")]
    assert_found_and_failed_to_refund(
        lambda question: agent.invoke({"messages": [*earlier, ("user", question)]})
    )


def test_an_openai_agents_result_gives_its_steps():
    from agents import Agent, RunConfig, Runner, function_tool
    from agents.testing import ScriptedModel, assistant_message, function_call

    model = ScriptedModel(
        [
            [function_call("find", {"order": 7}, call_id="a")],
            [function_call("refund", {"order": 7}, call_id="b")],
            [assistant_message(ANSWER)],
        ]
    )
    agent = Agent("shop", model=model, tools=[function_tool(find), function_tool(refund)])

    async def ask(question):
        return await Runner.run(agent, question, run_config=RunConfig(tracing_disabled=True))

    assert_found_and_failed_to_refund(ask)


@pytest.mark.parametrize("is_structured", [False, True])
def test_a_pydantic_ai_result_gives_its_steps_and_tokens(is_structured):
    from pydantic import BaseModel
    from pydantic_ai import Agent, ModelRetry
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    class State(BaseModel):
        state: str

    def refund(order: int) -> str:
        raise ModelRetry("locked")

    last = ToolCallPart("final_result", {"state": "shipped"}) if is_structured else TextPart(ANSWER)
    parts = iter([ToolCallPart("find", {"order": 7}), ToolCallPart("refund", '{"order": 7}'), last])
    model = FunctionModel(lambda _messages, _info: ModelResponse([next(parts)]))
    agent = Agent(model, tools=[find, refund], output_type=State if is_structured else str)

    async def ask(question):
        return await agent.run(question)

    response = assert_found_and_failed_to_refund(
        ask, '{"state":"shipped"}' if is_structured else ANSWER
    )
    assert response.usage.input_tokens > 0
