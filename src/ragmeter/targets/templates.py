"""Filling the `{{slots}}` of a request, with each value escaped for its place."""

import re
from collections.abc import Collection, Mapping
from string import punctuation
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec

from ragmeter.errors import CallError, InputError
from ragmeter.records.target import Ask

_SLOT = re.compile(r"\{\{\s*([^{}\s]+)\s*\}\}")
_ALWAYS_KNOWN = ("question", "history", "messages", "session")


def checked_slots(origin: str, parts: Mapping[str, Any], metadata: Collection[str]) -> set[str]:
    """Return the slots in some keys of `[target]`, and refuse one that nothing would fill."""
    slots: set[str] = set()
    for key, template in parts.items():
        found = set(_SLOT.findall(msgspec.json.encode(template).decode()))
        for name in sorted(found - {*_ALWAYS_KNOWN, *metadata}):
            cause = f'{{{{{name}}}}} is not sent to the target. Add "{name}" to metadata.'
            raise InputError(origin, f"target.{key}", cause)
        if key.endswith("url") and _SLOT.search(urlsplit(template).netloc):
            cause = "has a slot in its host, so a case could choose who gets the credentials."
            raise InputError(origin, f"target.{key}", cause)
        slots |= found
    return slots


def slot_values(ask: Ask) -> dict[str, Any]:
    """Return what each slot stands for. A `session` in the metadata is the case's own."""
    history = msgspec.to_builtins(ask.history)
    messages = [*history, {"role": "user", "content": ask.question}]
    said = {"question": ask.question, "history": history, "messages": messages}
    return {"session": ask.session} | ask.metadata | said


def filled_body(template: Any, values: Mapping[str, Any]) -> Any:
    """Fill the slots of parsed JSON in one pass, so that no question can alter its structure."""
    if isinstance(template, dict):
        return {key: filled_body(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [filled_body(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if whole := _SLOT.fullmatch(template):
        return values.get(whole[1])
    return _SLOT.sub(lambda slot: _as_text(values.get(slot[1])), template)


def filled_url(template: str, values: Mapping[str, Any]) -> str:
    """Percent-encode each value, so that it stays one segment or one parameter."""

    def encoded(slot: re.Match[str]) -> str:
        text = _as_text(values.get(slot[1]))
        if text in ("", ".", "..") and "?" not in template[: slot.start()]:
            raise CallError(f'{slot[0]} is "{text}", which would lead the URL to another path')
        return quote(text, safe="")

    return _SLOT.sub(encoded, template)


def filled_headers(templates: Mapping[str, str], values: Mapping[str, Any]) -> dict[str, str]:
    """Percent-encode what is not printable ASCII. A header left empty by slots is not sent."""

    def encoded(slot: re.Match[str]) -> str:
        return quote(_as_text(values.get(slot[1])), safe=f" {punctuation}")

    filled = {name: _SLOT.sub(encoded, template) for name, template in templates.items()}
    return {name: value for name, value in filled.items() if value or not templates[name]}


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
