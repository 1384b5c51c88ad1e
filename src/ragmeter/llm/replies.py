"""Reading the JSON object in a model's reply, without repairing or guessing."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from ragmeter.calls.bodies import parse_json
from ragmeter.errors import CallError
from ragmeter.llm.base import Completion, Json
from ragmeter.text.refusal import is_refusal

_THINKING_START = re.compile(r"<(?:think|thinking|reasoning)>")
# Some chat templates open the block themselves, so only its end is in the reply.
_THINKING_END = re.compile(r"</(?:think|thinking|reasoning)>")
_OBJECT_START = re.compile(r'\{\s*"')
_MOST_OBJECTS = 1000


def without_thinking(text: str) -> str:
    """Return what follows a thinking block. A block that never ends leaves nothing."""
    text = text.strip()
    if text.startswith(("{", "```")):
        return text
    if end := _THINKING_END.search(text):
        return text[end.end() :].strip()
    return "" if _THINKING_START.match(text) else text


def read_object(completion: Completion, keys: Collection[str] = ()) -> Json:
    """Return the reply's JSON object, bare, fenced, after thinking or inside prose.

    Objects with none of `keys` are passed over. A cut-off reply, a refusal, no object, and two
    objects that differ are each a CallError with the raw reply.
    """
    text = without_thinking(completion.text)
    found = [item for item in _objects(text) if not keys or not item.keys().isdisjoint(keys)]
    if completion.finish_reason == "length":
        spent = "" if text else ", all of it spent on thinking"
        cause = f"the reply was cut off at the token limit{spent}. Raise max_output_tokens"
    elif completion.finish_reason == "content_filter" or (not found and is_refusal(text)):
        cause = "the model refused, or a filter blocked its reply"
    elif not found:
        wanted = f" with {' or '.join(keys)}" if keys else ""
        cause = f"the reply holds no JSON object{wanted}" if text else "the reply is empty"
    elif any(item != found[0] for item in found):
        cause = "the reply holds several JSON objects that differ"
    else:
        return found[0]
    raise CallError(cause, raw=completion.raw)


def _objects(text: str) -> Iterator[Json]:
    if text.startswith('{"'):  # usually the whole reply is one object
        with suppress(RecursionError, ValueError, CallError):
            yield parse_json(text.encode())
            return
    decoder, position = json.JSONDecoder(), 0
    for _ in range(_MOST_OBJECTS):
        if not (start := _OBJECT_START.search(text, position)):
            return
        try:
            _, position = decoder.raw_decode(text, start.start())
            yield parse_json(text[start.start() : position].encode())
        except json.JSONDecodeError as error:
            position = max(error.pos, start.end())
        except (RecursionError, ValueError, CallError):
            return
