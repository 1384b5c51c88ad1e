"""Write JSON records and tool output as short lines of prose, each with its place in the text.

The text is scanned and not parsed, because a record in a context is often cut off by a chunker,
printed by Python, or one of several lines.
"""

import calendar
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from ragmeter.text.sentences import bounded, sentence_spans

_OPENING = re.compile(r"""(?:\[\s*)?\{\s*(["'])[^"'\n]{1,80}\1\s*:""")
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'|[{}\[\]:,]|[^\s{}\[\]:,]+""")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|_")
_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)(?:[T ](\d\d):(\d\d)\S*)?")
_HOURS = re.compile(r"(\d\d?):(\d\d?) ?- ?(\d\d?):(\d\d?)")
_WORDS = {"true": "yes", "false": "no", "null": "unknown", "none": "unknown"}
_LONG_VALUE = 120  # characters; a longer value is prose, and is read sentence by sentence
_LINE = 200  # characters of fields that are read together


class Line(NamedTuple):
    """A span of the text, and the same in words."""

    start: int
    end: int
    text: str


class _Field(NamedTuple):
    start: int
    end: int
    key: str
    value: str


@dataclass
class _Level:
    """An object or a list that is still open, with its fields that are not yet written."""

    name: str
    is_list: bool
    key: str = ""
    key_start: int = 0
    subject: str = ""
    fields: list[_Field] = field(default_factory=list)


def find_record(text: str, position: int = 0) -> int | None:
    """Return where the next record starts."""
    opening = _OPENING.search(text, position)
    return opening.start() if opening else None


def record_lines(text: str, start: int, longest: int) -> tuple[list[Line], int]:
    """Return the lines of the record that starts at `start`, and where it ends."""
    lines: list[Line] = []
    levels: list[_Level] = []
    end = len(text)
    for token in _TOKEN.finditer(text, start):
        mark = token[0]
        if mark in ("{", "["):
            parent = levels[-1] if levels else _Level("", is_list=True)
            if not parent.is_list and mark == "{":
                lines.extend(_flush(parent))
            levels.append(_Level(parent.key or parent.name, mark == "[", subject=parent.subject))
        elif mark in ("}", "]"):
            lines.extend(_close(levels))
            if not levels:
                end = token.end()
                break
        elif mark == ",":
            levels[-1].key = ""
        elif mark != ":":
            lines.extend(_take(levels, token, longest))
    while levels:
        lines.extend(_close(levels))
    return sorted(lines), end


def _take(levels: list[_Level], token: re.Match[str], longest: int) -> Iterator[Line]:
    """Read a key or a value into the innermost level."""
    level, value = levels[-1], _unquoted(token[0])
    if not level.is_list and not level.key:
        level.key, level.key_start = _CAMEL.sub(" ", value).strip() or "value", token.start()
    elif len(value) > _LONG_VALUE:
        yield from _flush(level)
        yield from _prose(token, level.key or level.name, longest)
    else:
        is_row = len(levels) > 1 and levels[-2].is_list and not level.is_list
        if is_row and not level.fields and not level.subject and any(map(str.isalpha, value)):
            level.subject = value
        start = token.start() if level.is_list else level.key_start
        level.fields.append(_Field(start, token.end(), level.key, _in_words(value, token[0])))


def _close(levels: list[_Level]) -> Iterator[Line]:
    """End the innermost level. A short list of plain values is one field of its parent."""
    level = levels.pop()
    joined = ", ".join(each.value for each in level.fields)
    if level.is_list and levels and levels[-1].key and len(joined) <= _LONG_VALUE:
        if level.fields:
            parent = levels[-1]
            parent.fields.append(_Field(parent.key_start, level.fields[-1].end, parent.key, joined))
    else:
        yield from _flush(level)


def _flush(level: _Level) -> Iterator[Line]:
    """Write the waiting fields, a few to a line. Each line names the row that it belongs to."""
    fields, level.fields = level.fields, []
    group: list[_Field] = []
    for each in fields:
        if group and len(_phrase([*group, each])) > _LINE:
            yield _line(level, group)
            group = []
        group.append(each)
    if group:
        yield _line(level, group)


def _line(level: _Level, fields: list[_Field]) -> Line:
    phrase = _phrase(fields)
    subject = "" if level.subject in phrase else level.subject
    lead = " ".join(filter(None, [subject, level.name]))
    return Line(fields[0].start, fields[-1].end, f"{lead}: {phrase}." if lead else f"{phrase}.")


def _phrase(fields: list[_Field]) -> str:
    """Join fields. Neighbours with one longer value share it, as the days of opening hours do."""
    parts = []
    for each, following in zip(fields, [*fields[1:], None], strict=True):
        shares = following and following.value == each.value and len(each.value) > len("unknown")
        if not each.key:
            parts.append(f"{each.value};")
        else:
            parts.append(f"{each.key}," if shares else f"{each.key}: {each.value};")
    return " ".join(parts).rstrip(";.")


def _prose(token: re.Match[str], key: str, longest: int) -> Iterator[Line]:
    """Yield the sentences of a long string. The first one carries the key."""
    start = token.start() + 1
    written = token[0][1:].removesuffix(token[0][0])
    with_breaks = written.replace("\\n", " \n")  # of the same length, so that offsets hold
    lead = f"{key}: " if key else ""
    for sentence in sentence_spans(with_breaks):
        for first, last in bounded(with_breaks, sentence, longest):
            words = _unquoted(f'"{written[first:last]}"')
            yield Line(start + first, start + last, lead + words)
            lead = ""


def _unquoted(token: str) -> str:
    if token[0] == '"':
        with suppress(ValueError):
            return str(json.loads(token, strict=False))
    return token.strip(token[0]) if token[0] in "\"'" else token


def _in_words(value: str, token: str) -> str:
    """Spell flags, dates and opening hours as an answer would."""
    if value == token and value.lower() in _WORDS:
        return _WORDS[value.lower()]
    if date := _DATE.fullmatch(value):
        day = f"{calendar.month_name[int(date[2])]} {int(date[3])}, {date[1]}"
        return f"{day} {_clock(date[4], date[5])}" if date[4] else day
    if hours := _HOURS.fullmatch(value):
        return f"{_clock(hours[1], hours[2])} to {_clock(hours[3], hours[4])}"
    return value


def _clock(hour: str, minute: str) -> str:
    half = "PM" if 12 <= int(hour) < 24 else "AM"
    return f"{int(hour) % 12 or 12}:{int(minute):02} {half}"
