"""YAML, with every value as it was typed: `no` is a word and `3.10` is not 3.1.

Values are built from the parser's events, so no tag can run code and no nesting can overflow.
"""

from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import yaml

from ragmeter.inputs.state import LocatedDict, RawRows, ReadState
from ragmeter.parsing.limits import (
    MAX_ALIAS_CHARACTERS,
    MAX_ALIAS_VALUES,
    MAX_DEPTH,
    MAX_ROW_BYTES,
    TOO_DEEP,
    TOO_LARGE,
)
from ragmeter.parsing.values import typed

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False, ".nan": None}
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class _Anchored(NamedTuple):
    value: Any
    values: int
    characters: int


def yaml_rows(file: IO[bytes], reading: ReadState) -> RawRows:
    """Yield each document, or its items if it is a list."""
    reading.notes.format, reading.cells = "YAML", True
    start = file.tell()
    if file.seek(0, 2) > MAX_ROW_BYTES:
        raise reading.error(None, f"a YAML file is read whole, and this one {TOO_LARGE}. Use JSONL")
    file.seek(start)
    text = file.read().decode().rstrip("\x1a")
    try:
        for line, document in _Builder(yaml.parse(text, _LOADER), reading).documents():
            if isinstance(document, list):
                for number, item in enumerate(document, 1):
                    yield getattr(item, "line", f"item {number}"), item
            elif document is not None:
                yield line, document
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "quoted" in (error.context or "") else error.problem_mark
        line = mark.line + 1 if mark else 1
        if "nesting" in (error.problem or ""):  # the parser reads ahead, and has a limit too
            raise reading.error(line, f"the YAML {TOO_DEEP}") from None
        raise reading.error(
            line,
            f"this is not valid YAML: {error.problem}. Indent with spaces, and put quotes around "
            'text that holds ": " or starts with a symbol',
        ) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise reading.error(line, "YAML allows no control characters outside escapes") from None


class _Builder:
    """Builds values, and counts how large they would be with every alias written out."""

    def __init__(self, events: Iterator[Any], reading: ReadState) -> None:
        self.events, self.reading = events, reading
        self.anchors: dict[str, _Anchored] = {}
        self.values = self.characters = self.repeated = 0

    def documents(self) -> Iterator[tuple[int, Any]]:
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                yield _line(event), self.value(event, 0)

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event)
        if depth > MAX_DEPTH:
            raise self.reading.error(_line(event), f"the YAML {TOO_DEEP}")
        values, characters = self.values, self.characters
        self.values += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self.characters += len(event.value)
            is_text = event.style or event.tag == "tag:yaml.org,2002:str"
            value = event.value if is_text else _WORDS.get(event.value, typed(event.value))
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, depth + 1) for item in self.children()]
        else:
            value = self.mapping(event, depth + 1)
        if event.anchor:
            size = (self.values - values, self.characters - characters)
            self.anchors[event.anchor] = _Anchored(value, *size)
        return value

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def mapping(self, start: Any, depth: int) -> LocatedDict:
        mapping = LocatedDict(_line(start))
        for event in self.children():
            key = self.value(event, depth)
            if isinstance(key, list | dict):
                raise self.reading.error(
                    _line(event), "a key must be text. Put quotes around a value like {{name}}"
                )
            key = event.value if isinstance(event, yaml.ScalarEvent) else str(key)
            if key in mapping:
                raise self.reading.error(
                    _line(event), f'"{key}" is given twice. A "- " may be missing before it'
                )
            mapping[key] = self.value(next(self.events), depth)
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise self.reading.error(mapping.line, '"<<" must name a mapping to merge')
            mapping.update({key: item for key, item in defaults.items() if key not in mapping})
        return mapping

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise self.reading.error(
                _line(event),
                f"*{event.anchor} names no finished anchor. Put quotes around text that starts "
                "with *",
            )
        value, values, characters = self.anchors[event.anchor]
        self.values += values
        self.characters += characters
        self.repeated += values
        if self.repeated > MAX_ALIAS_VALUES or self.characters > MAX_ALIAS_CHARACTERS:
            raise self.reading.error(
                _line(event),
                f"aliases expand the file past the limit of {MAX_ALIAS_VALUES:,} values or "
                f"{MAX_ALIAS_CHARACTERS:,} characters",
            )
        return value


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
