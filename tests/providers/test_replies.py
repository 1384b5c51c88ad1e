import pytest

from ragmeter.errors import CallError
from ragmeter.llm.base import Completion, read_object


@pytest.mark.parametrize(
    "text",
    [
        '{"a": {"b": "}"}}',
        '```json\n{"a": {"b": "}"}}\n```',
        '<think>Maybe {"a": 0}?</think>\n{"a": {"b": "}"}}',
        'Maybe {"a": 0}?</think>{"a": {"b": "}"}}',
        'In the form {"a": ...}, unlike {"z": 1} or {x}: {"a": {"b": "}"}} Hope that helps!',
    ],
)
def test_the_object_is_found(text):
    assert read_object(Completion(text), ["a"]) == {"a": {"b": "}"}}


@pytest.mark.parametrize(
    ("text", "finish", "cause"),
    [
        ('{"a": 1}', "length", "cut off at the token limit"),
        ("", "length", "token limit, all of it spent on thinking"),
        ('<think>{"a": 1}', "stop", "empty"),
        ('{"a": 1}', "content_filter", "refused"),
        ("I'm sorry, but I can't help with that.", "stop", "refused"),
        ('{"a": 1, "b": ', "stop", "no JSON object"),
        ('{"a": ' * 50_000, "stop", "no JSON object"),
        ('The answer says {"a": 1}. My verdict: {"a": 0}', "stop", "several JSON objects"),
    ],
    ids=lambda value: value[:20],
)
def test_nothing_is_guessed(text, finish, cause):
    with pytest.raises(CallError, match=cause) as caught:
        read_object(Completion(text, finish, raw="as it came"), ["a"])
    assert caught.value.raw == "as it came"
