"""Turning the type checker's complaint about a config into a place and a sentence."""

import re
from typing import Any

_TYPE_WORDS = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


def explain(message: str, data: dict[str, Any], text: str) -> tuple[str | None, str]:
    """Return where the problem is and what it is."""
    from difflib import get_close_matches

    cause, _, path = message.partition(" - at `")
    keys = re.findall(r"\.(\w+)", path)
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.S):
        known = _choices(keys, data)
        close = get_close_matches(unknown[1].lower(), known, n=1)
        hint = f'Did you mean "{close[0]}"?' if close else f"The keys here are {', '.join(known)}."
        keys, cause = [*keys, unknown[1]], f'unknown key "{unknown[1]}". {hint}'
    elif missing := re.fullmatch(r"Object missing required field `(.*)`", cause):
        cause = f'the key "{missing[1]}" is missing.'
    elif invalid := re.fullmatch(r"Invalid (?:enum )?value (.*)", cause, re.S):
        cause = f"{invalid[1]} is not one of {', '.join(_choices(keys, data))}."
    else:
        cause = re.sub(r"`([\w |]+)`", _type_in_words, cause).replace("Expected", "expected")
        cause = cause.rstrip(".") + "."
    line = _line_of(keys, text)
    places = [f"line {line}"] * bool(line) + [".".join(keys)] * bool(keys)
    return ", ".join(places) or None, cause


def syntax_hint(cause: str, place: str, text: str) -> str:
    """Return advice for the slips that word processors and Windows paths cause, or nothing."""
    found = re.match(r"line (\d+)", place)
    line = text.split("\n")[int(found[1]) - 1] if found else ""
    if odd := re.search("[\u00a0\u200b“”‘’]", line):
        return f" The line holds U+{ord(odd[0]):04X}. Retype it with plain quotes and spaces."
    return " Write a Windows path with / or in single quotes." if "\\" in cause + line else ""


def _type_in_words(found: re.Match[str]) -> str:
    names = [name for name in found[1].split(" | ") if name != "null"]
    if names and all(name in _TYPE_WORDS for name in names):
        return " or ".join(_TYPE_WORDS[name] for name in names)
    return found[0]


def _choices(keys: list[str], data: Any) -> list[str]:
    """Return the keys or the values that the config allows at a path."""
    from msgspec import inspect

    from ragmeter.config.root import Settings

    def members(node: inspect.Type) -> list[inspect.Type]:
        if isinstance(node, inspect.UnionType):
            return [leaf for member in node.types for leaf in members(member)]
        if isinstance(node, inspect.ListType):
            return members(node.item_type)
        return members(node.type) if isinstance(node, inspect.Metadata) else [node]

    nodes = [inspect.type_info(Settings)]
    for key in keys:
        tables = [node for node in nodes if isinstance(node, inspect.StructType)]
        if tables and key == tables[0].tag_field:
            return [str(table.tag) for table in tables]
        fields = [field for table in tables for field in table.fields if field.name == key]
        data = data.get(key) if isinstance(data, dict) else None
        kind = data.get("kind") if isinstance(data, dict) else None
        nodes = [node for field in fields for node in members(field.type)]
        nodes = [node for node in nodes if kind and getattr(node, "tag", None) == kind] or nodes
    names = [field.name for node in nodes for field in getattr(node, "fields", ())]
    return names + [str(value) for node in nodes for value in getattr(node, "values", ())]


def _line_of(keys: list[str], text: str) -> int | None:
    """Return the line that sets the longest leading part of a dotted key."""
    table: list[str] = []
    best, best_depth = None, 0
    for number, line in enumerate(text.split("\n"), 1):
        if header := re.match(r"\s*\[+\s*([\w.-]+)\s*\]", line):
            here = table = header[1].split(".")
        elif assignment := re.match(r'\s*"?([\w. -]+?)"?\s*=', line):
            here = table + assignment[1].split(".")
        else:
            continue
        if best_depth < len(here) <= len(keys) and keys[: len(here)] == here:
            best, best_depth = number, len(here)
    return best
