"""Making users' text safe to show, and keeping secrets out of what is saved."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus, urlsplit

HIDDEN = "[hidden]"
# A shorter value, such as a port, would also match the harmless text of answers.
MIN_SECRET_LENGTH = 6

_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Spell out control characters, other than newline and tab, so that they do nothing."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def printable_json(data: bytes) -> bytes:
    """Escape the control characters that JSON allows as they are, such as U+009B."""
    if data.isascii() and b"\x7f" not in data:
        return data
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", data.decode()).encode()


def one_line(text: str, limit: int | None = None) -> str:
    """Return printable text on one line, shortened to `limit` characters with an ellipsis."""
    line = printable(" ".join(text.split()))
    return line if limit is None or len(line) <= limit else line[: max(limit - 1, 0)] + "…"


def counted(number: int, noun: str) -> str:
    """Return "1 case" or "1,200 cases"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def public_url(url: str) -> str:
    """Return a URL without its user, password, query and fragment."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    return parts._replace(netloc=host, query="", fragment="").geturl()


class Secrets:
    """Values that must never be saved or shown, in the spellings that a server may echo."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._spellings: list[str] = []
        self.add(*values)

    def add(self, *values: str) -> None:
        spellings = set(self._spellings)
        for value in values:
            if len(value) >= MIN_SECRET_LENGTH:
                escaped = value.replace("\\", "\\\\").replace('"', '\\"')
                spellings |= {value, quote(value), quote(value, safe=""), quote_plus(value)}
                spellings |= {escaped, escaped.replace("/", "\\/")}
        self._spellings = sorted(spellings, key=len, reverse=True)

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def hide(self, text: str) -> str:
        for spelling in self._spellings:
            if spelling in text:
                text = text.replace(spelling, HIDDEN)
        return text

    def hide_in(self, value: Any) -> Any:
        """Return JSON-ready data with the secrets hidden in every string and key."""
        if not self._spellings:
            return value
        if isinstance(value, str):
            return self.hide(value)
        if isinstance(value, dict):
            return {self.hide_in(key): self.hide_in(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.hide_in(item) for item in value]
        return value
