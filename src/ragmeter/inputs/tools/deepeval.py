"""DeepEval's goldens, whose `context` is gold and whose lists may be joined by bars."""

import re
from typing import Any

from ragmeter.config.sections import unescaped
from ragmeter.inputs.cells import split_joined
from ragmeter.inputs.reading import Place, Reading, Rows
from ragmeter.inputs.tools.parts import Shape, keys_by_name
from ragmeter.parsing.values import as_list, spelled_out

_TELLING = {"actual_output", "expected_output", "retrieval_context"}
# With only these beside "input", there is no answer that the context could have been retrieved for.
_BARE_GOLDEN = {"input", "context", "name", "source_file", "additional_metadata", "comments"}
_HINTS = {
    "context": "passages",
    "custom_column_key_values": "metadata",
    "input_token_count": "usage.input_tokens",
    "output_token_count": "usage.output_tokens",
}
_DEEPEVAL_SOURCE = re.compile(r"deepeval_source=(.*?),deepeval_context=(.*)", re.DOTALL)


def recognise(row: dict[Any, Any], reading: Reading) -> Shape | None:
    names = keys_by_name(row)
    is_bare = "context" in names and names.keys() <= _BARE_GOLDEN
    if "input" not in names or "question" in names or not (is_bare or _TELLING & names.keys()):
        return None
    reading.notes.shape = "DeepEval"
    reading.hints |= {names[name]: path for name, path in _HINTS.items() if name in names}
    return _golden


def _golden(place: Place, row: dict[Any, Any], reading: Reading) -> Rows:
    names, row = keys_by_name(row), dict(row)
    if (key := names.get("context")) is not None:
        row[key] = _unjoined(key, row[key], reading)
    if (key := names.get("retrieval_context")) is not None and reading.answers:
        row[key] = deepeval_contexts(key, row[key], reading)
    if (key := names.get("actual_output")) is not None and reading.cells:
        row[key] = row[key] or None
    yield place, row


def deepeval_contexts(key: str, value: object, reading: Reading) -> list[Any] | None:
    items = _unjoined(key, value, reading)
    if items is None:
        return None
    found = [_DEEPEVAL_SOURCE.fullmatch(item) if isinstance(item, str) else None for item in items]
    return [
        {"source": parts[1], "text": parts[2]} if parts else item
        for item, parts in zip(items, found, strict=True)
    ]


def _unjoined(key: str, value: object, reading: Reading) -> list[Any] | None:
    """Read a list that DeepEval's CSV and JSONL join with a bare bar."""
    separator = unescaped(reading.options.list_separator or "|")
    try:
        if not isinstance(value, str) or separator == "none" or spelled_out(value) is not None:
            return as_list(value)
        items = split_joined(value, separator)
    except ValueError as error:
        raise ValueError(f'"{key}" {error}') from None
    if " | " in value and not reading.options.list_separator:
        reading.warn(
            f'"{key}" was split at every "|", as DeepEval joins it. That is ambiguous, because '
            "some bars have spaces around them and may be part of a text. Save the file as JSON, "
            "or pass --list-separator none to keep each cell whole."
        )
    return items or None
