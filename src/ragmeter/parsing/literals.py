"""Lists and objects that were saved as text: JSON, or as Python or NumPy prints them.

Python's own literal parser will not do. It reads NumPy's `['a' 'b']` as `['ab']`.
"""

import re
from typing import Any

import msgspec

from ragmeter.parsing.limits import MAX_DEPTH, TOO_DEEP

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")
_TOKEN = re.compile(
    r"""\s*(?:
        u?(?P<text>'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|“[^”]*+”|‘[^’]*+’)
      | (?P<open>[\[{]|[\w.]*+\()
      | (?P<close>[\]})])
      | (?P<mark>[,:=])
      | (?P<word>[^\s,:=\[\]{}()'"]++)
    )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)")
_ESCAPED = dict(zip("nrtbf\\'\"/", "\n\r\t\b\f\\'\"/", strict=True))
_WORDS = {"True": True, "true": True, "False": False, "false": False}
_NOTHING = {"None", "null", "nan", "NaN", "<NA>"}
_FLOAT = re.compile(r"[-+]?(?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+)(?:[eE][-+]?[0-9]+)?")
_CLOSERS = {"[": "]", "{": "}", "(": ")"}


class LiteralError(ValueError):
    """The text is not a list or an object."""


class UnreadableError(ValueError):
    """The text is a list or an object, but one that cannot be read."""


def typed(text: str) -> str | int | float:
    """Return a number if it prints as this very text, so that 007 and 3.10 stay as typed."""
    found = _NUMBER.fullmatch(text)
    if found is None:
        return text
    number = float(text) if found[1] else int(text)
    return number if repr(number) == text else text


_decode_json = msgspec.json.Decoder(float_hook=typed).decode


def parse_literal(text: str) -> Any:
    """Return the list or object that the text spells. A tuple or a set becomes a list."""
    # With no other quote and no escape in it, Python's way to write a list is JSON's but for this.
    is_simple = '"' not in text and "\\" not in text
    try:
        return _decode_json(text.replace("'", '"') if is_simple else text)
    except (ValueError, RecursionError):
        parser = _Parser(text.rstrip())
        value = parser.value(parser.token(), 0)
    if parser.position < len(parser.text):
        raise LiteralError(f"text follows its end, at character {parser.position + 1}")
    return value


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.position = text, 0

    def token(self) -> tuple[str, str]:
        found = _TOKEN.match(self.text, self.position)
        if found is None or found.lastgroup is None:
            raise LiteralError("a quote or a bracket is never closed")
        self.position = found.end()
        return found.lastgroup, found[found.lastgroup]

    def unexpected(self, token: str) -> LiteralError:
        return LiteralError(f"{token[:20]} is out of place at character {self.position}")

    def value(self, token: tuple[str, str], depth: int) -> Any:
        kind, text = token
        if kind == "text":
            return _ESCAPE.sub(_unescape, text[1:-1])
        if kind == "open":
            return self.group(text, depth + 1)
        if text in ("...", "…"):
            raise UnreadableError(
                'was shortened with "..." when it was saved, so the file has lost data. '
                "Export it again with whole lists, for example as JSONL"
            )
        if text in _WORDS or text in _NOTHING:
            return _WORDS.get(text)
        if kind == "word" and _FLOAT.fullmatch(text):
            return typed(text + "0" if text.endswith(".") else text)
        raise self.unexpected(text)

    def group(self, opener: str, depth: int) -> Any:
        """Read up to the closing bracket. Commas are optional, because NumPy prints none."""
        if depth > MAX_DEPTH:
            raise UnreadableError(TOO_DEEP)
        items: list[Any] = []
        named: dict[str, Any] = {}
        while (token := self.token())[0] != "close":
            if token[1] == ",":
                continue
            if self.text.startswith("=", self.position) and token[0] == "word":
                self.token()
                argument = self.token()
                is_dtype = token[1] == "dtype"
                named[token[1]] = None if is_dtype else self.value(argument, depth)
            elif token[1] == ":" and opener == "{" and items:
                named[str(items.pop())] = self.value(self.token(), depth)
            else:
                items.append(self.value(token, depth))
        is_call = len(opener) > 1
        if token[1] != _CLOSERS[opener[-1]] or (items and named and not is_call):
            raise self.unexpected(token[1])
        if is_call and len(items) == 1:  # array([...], dtype=object) or np.str_('a')
            return items[0]
        return named if named or (opener == "{" and not items) else items


def _unescape(found: re.Match[str]) -> str:
    code = found[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, found[0])
