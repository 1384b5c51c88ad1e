"""Replies for a FakeServer that plays an OpenAI-compatible judge."""

import json


def shown(request):
    """Return the case as the judge was shown it."""
    return json.loads(request.json["messages"][-1]["content"])


def verdicts(request, **changes):
    """Return the best verdicts that the schema allows, with `task={id: verdict}` changed."""
    tasks = request.json["response_format"]["json_schema"]["schema"]["properties"]
    best = {"string": "Looks right.", "boolean": True}
    return {
        name: {
            key: slot["enum"][-1] if "enum" in slot else best[slot["type"]]
            for key, slot in task["properties"].items()
        }
        | changes.get(name, {})
        for name, task in tasks.items()
    }


def completion(content, finish="stop"):
    """Wrap text, or verdicts, as a reply of 1,000 tokens in and 100 out."""
    text = content if isinstance(content, str) else json.dumps(content)
    return {
        "choices": [{"message": {"content": text}, "finish_reason": finish}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100},
    }


def judge(**changes):
    """Return a handler that approves of everything, but for `changes`."""
    return lambda request: completion(verdicts(request, **changes))
