"""Which field a name stands for, or nearly does."""

import re
from difflib import get_close_matches
from typing import Any

from ragmeter.inputs.fields import CASE_NAMES
from ragmeter.parsing.fields import normal_name
from ragmeter.parsing.parse import RESPONSE_NAMES

NAMES = {
    **CASE_NAMES,
    **RESPONSE_NAMES,
    **dict.fromkeys(("latency_ms", "duration_ms", "response_time_ms"), "latency_ms"),
}
_OBJECTS = ("metadata", "expected_labels", "labels", "usage", "timings")
_NUMBERED = re.compile(r"(.+?)_?([0-9]{1,3})")
_NUMBERED_FIELDS = ("contexts", "references", "evidence", "passages")
# Loose names yield to better ones without a warning, and attract no spelling suggestions.
LOOSE = ("input", "prompt", "output", "result", "context", "docs", "chunks", "documents", "qid")
# In the others, one letter makes another word: "user_id", "has_answer".
_SUGGESTED = [
    name for name in NAMES if name not in LOOSE and not re.search("id$|sql$|^(bot|rag|llm)_", name)
]
_RESEMBLED = {
    "references": re.compile(
        r"(?:expected|gold|golden|ground|gt|correct|ideal|true|reference|target|human)_(?:\w+_)?"
        r"(?:answer|response|reply|output)s?"
    ),
    "answer": re.compile(r"(?!has_|is_|no_)\w+_(?:answer|response|reply)|answer_text"),
    "relevant": re.compile(r"(?:relevant|gold|expected)_(?:doc|document|chunk|passage)\w*"),
}


def field_path(name: object) -> str | None:
    """Return the field that a column's name stands for, such as "answer" or "labels.mode"."""
    normal = normal_name(name)
    if normal in NAMES:
        return NAMES[normal]
    field, dot, key = str(name).strip().partition(".")
    if dot and key and normal_name(field) in _OBJECTS:
        return f"{normal_name(field)}.{key}"
    numbered = _NUMBERED.fullmatch(normal)
    if numbered and NAMES.get(numbered[1]) in _NUMBERED_FIELDS:
        return NAMES[numbered[1]]
    return None


def likely_field(key: Any) -> str | None:
    """Return the name of the field that a column's name is a near miss of."""
    given = normal_name(key)[:40]
    for name in get_close_matches(given, _SUGGESTED, 3, 0.8):
        # A shared first word makes any two names look alike: "expected_outcome" is no slip.
        first, _, rest = name.partition("_")
        is_shared = rest and given.startswith(f"{first}_")
        if not is_shared or get_close_matches(given[len(first) + 1 :], [rest], 1, 0.72):
            return name
    return None


def resembled_field(key: Any) -> str | None:
    """Return the field that a team's own name, such as "GPT-4 answer", probably means."""
    given = normal_name(key)[:40]
    return next((field for field, names in _RESEMBLED.items() if names.fullmatch(given)), None)
