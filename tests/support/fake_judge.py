"""Replies for a FakeServer that plays an OpenAI-compatible judge."""

import json


def shown(request):
    """Return the case as the judge was shown it."""
    return json.loads(request.json["messages"][-1]["content"])


def verdicts(request, **changes):
    """Return the best verdicts on what was asked, with `task={id: verdict}` changed."""
    return {
        name: {"reason": "Looks right."}
        | (
            {"grade": int(asked.split()[-1])}
            if isinstance(asked, str)
            else dict.fromkeys(asked, True)
        )
        | changes.get(name, {})
        for name, asked in shown(request)["asked"].items()
    }


def listed(verdicts):
    """Lay verdicts out as the judge's schema has them."""
    results = [
        {
            "task": name,
            "reason": given["reason"],
            "verdicts": [
                {"id": key, "verdict": verdict}
                for key, verdict in given.items()
                if key not in ("reason", "grade")
            ],
            "grade": given.get("grade"),
        }
        for name, given in verdicts.items()
    ]
    return {"results": results}


def completion(content, finish="stop"):
    """Wrap text, or an object, as a reply of 1,000 tokens in and 100 out."""
    text = content if isinstance(content, str) else json.dumps(content)
    return {
        "choices": [{"message": {"content": text}, "finish_reason": finish}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100},
    }


def judge(**changes):
    """Return a handler that approves of everything, but for `changes`."""
    return lambda request: completion(listed(verdicts(request, **changes)))
