"""JSON in any layout: one value a line, an array, or values spread over many lines."""

import codecs
import json
import re
from collections.abc import Iterator
from mmap import ACCESS_READ, mmap
from typing import IO, Any

import msgspec

from ragmeter.inputs.formats.opening import check_line_lengths
from ragmeter.inputs.state import Reading, Rows
from ragmeter.parsing.limits import MAX_ROW_BYTES, MEGABYTE, TOO_DEEP, TOO_LARGE
from ragmeter.parsing.values import as_name

_SPACE = re.compile(r"(?:[\s\ufeff\x1a\x1e]++|(?://|#)[^\n]*+)*+")
_OPENS_CASES = re.compile(
    r'\{(?:\s*"[^"]*"\s*:\s*(?:"[^"\\]*"|[\w.]+)\s*,)*\s*(?="cases"\s*:\s*\[)'
)
# Longer lines go to the stream, which can read a whole file's array from one line piece by piece.
_LONGEST_QUICK_LINE = MEGABYTE
_LONG_VALUE = MEGABYTE // 8


def json_rows(file: IO[bytes], reading: Reading) -> Rows:
    """Yield the file's values, or the items of its arrays.

    Lines are decoded one by one for as long as each is a whole object. From the first that is
    not, a slower reader takes over, which allows NaN and any layout and says what is wrong.
    """
    reading.notes.format = "JSONL"
    decode = msgspec.json.Decoder(dict[str, Any]).decode
    number = 0
    while line := file.readline(_LONGEST_QUICK_LINE):
        number += 1
        try:
            row = decode(line)
        except (ValueError, RecursionError):
            if line.isspace() and line.endswith(b"\n"):
                continue
            file.seek(-len(line), 1)
            if line.startswith(b"{") and not _OPENS_CASES.match(line.decode(errors="ignore")):
                check_line_lengths(file, reading)
            yield from _Stream(file, number, reading).rows()
            return
        yield number, row


class _Stream:
    """A window that moves over JSON text, so that a large array needs little memory."""

    def __init__(self, file: IO[bytes], line: int, reading: Reading) -> None:
        self.file, self.line, self.reading = file, line, reading
        self.text, self.position = "", 0
        self.utf8 = codecs.getincrementaldecoder("utf-8")()
        self.decode = json.JSONDecoder().raw_decode

    def rows(self) -> Rows:
        while start := self.skip_space():
            line = self.line
            if start == "[":
                self.reading.notes.format = "JSON"
                yield from self.items()
            elif start == "{" and _OPENS_CASES.match(self.text, self.position):
                self.reading.notes.format = "JSON"
                yield from self.case_set()
            else:
                value = self.value()
                if self.line > line:
                    self.reading.notes.format = "JSON"
                yield line, value
                self.accept(",")

    def case_set(self) -> Rows:
        """Read {"name": ..., "cases": [...]} without holding all of the cases."""
        self.accept("{")
        while not self.accept("}"):
            key = self.value()
            self.expect(":")
            if key == "cases" and self.skip_space() == "[":
                yield from self.items()
            elif isinstance(value := self.value(), str) and key == "name":
                self.reading.notes.name = as_name(value)
            if self.skip_space() != "}":
                self.expect(",")

    def items(self) -> Iterator[tuple[str, Any]]:
        self.accept("[")
        number = 0
        while not self.accept("]"):
            number += 1
            yield f"line {self.line}, item {number}", self.value()
            if self.skip_space() != "]":
                self.expect(",")

    def value(self) -> Any:
        self.skip_space()
        while True:
            try:
                value, end = self.decode(self.text, self.position)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos > len(self.text) - 16
                if not (cut and self.widen()):
                    raise self.syntax_error(error) from None
            except RecursionError:
                raise self.reading.error(self.line, f"the JSON {TOO_DEEP}") from None
            except ValueError:
                raise self.reading.error(self.line, "a number has too many digits") from None
            else:
                if end < len(self.text) or not self.widen():
                    self.advance(end)
                    return value

    def syntax_error(self, error: json.JSONDecodeError) -> Exception:
        line = self.line + self.text.count("\n", self.position, error.pos)
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        before = self.text[self.position : error.pos]
        if before.strip().count("\n") == 0 and line > self.line:
            line, cause = self.line, "the line ends before its object does"
        elif not self.text[error.pos :].strip() or cause.startswith("Unterminated"):
            cause = "the file ends in the middle of a value, so it may be cut off"
        elif found := self.text[error.pos : error.pos + 20].partition("\n")[0].strip():
            cause = f"{cause[0].lower()}{cause[1:]} at {found!r}"
        else:
            cause = "the line ends inside a text"
        return self.reading.error(line, f"this is not valid JSON: {cause}")

    def widen(self) -> bool:
        """Read more, keeping what has not been used yet. Return whether there was more."""
        kept = len(self.text) - self.position
        if kept > MAX_ROW_BYTES or (kept > _LONG_VALUE and self.runs_past_limit()):
            advice = ". If it holds many cases, save them as JSONL or as one array"
            raise self.reading.error(self.line, f"the row {TOO_LARGE}{advice}")
        block = self.file.read(max(MEGABYTE, min(3 * kept, MAX_ROW_BYTES + 1 - kept)))
        if block:
            self.text = self.text[self.position :] + self.utf8.decode(block)
            self.position = 0
        return bool(block)

    def runs_past_limit(self) -> bool:
        """Skim the unfinished value, since building it takes ten times its size in memory."""
        at = self.file.tell()
        start = at - len(self.text[self.position :].encode()) - len(self.utf8.getstate()[0])
        size = self.file.seek(0, 2)
        self.file.seek(at)
        if size - start <= MAX_ROW_BYTES:
            return False
        with mmap(self.file.fileno(), 0, access=ACCESS_READ) as whole, memoryview(whole) as view:
            try:
                msgspec.json.decode(view[start : start + MAX_ROW_BYTES], type=msgspec.Raw)
            except (ValueError, RecursionError) as error:
                return "truncated" in str(error)
        return False

    def advance(self, end: int) -> None:
        self.line += self.text.count("\n", self.position, end)
        self.position = end

    def skip_space(self) -> str:
        """Move to the next character that matters and return it, or "" at the end."""
        while True:
            space = _SPACE.match(self.text, self.position)
            end = space.end() if space else self.position
            if end < len(self.text) - 1 or not self.widen():
                self.advance(end)
                return self.text[end : end + 1]

    def accept(self, mark: str) -> bool:
        found = self.skip_space() == mark
        self.position += found
        return found

    def expect(self, mark: str) -> None:
        if not self.accept(mark):
            found = self.text[self.position : self.position + 20].partition("\n")[0]
            cause = f'"{mark}" is missing before {found!r}' if found else "the file is cut off"
            raise self.reading.error(self.line, f"this is not valid JSON: {cause}")
