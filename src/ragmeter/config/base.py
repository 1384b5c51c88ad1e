"""What the sections of the config share.

A field typed `Path` is made absolute against the config's folder. A section checks what types
cannot express in `__post_init__`, by raising ValueError with a sentence for the user.
"""

from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from ragmeter.records.response import Usage

Count = Annotated[int, Meta(ge=1)]
CountOrZero = Annotated[int, Meta(ge=0)]
Positive = Annotated[float, Meta(gt=0, le=1e15)]
Amount = Annotated[float, Meta(ge=0, le=1e15)]
Share = Annotated[float, Meta(ge=0, le=1)]
Retries = Annotated[int, Meta(ge=0, le=20)]
Concurrency = Annotated[int, Meta(ge=1, le=4096)]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the config. Unknown keys are errors."""


class Prices(Section, frozen=True, kw_only=True):
    """The price of a million input tokens and of a million output tokens.

    `cached_input` is that of the input tokens which the provider read from its prompt cache.
    """

    input: Amount
    output: Amount
    cached_input: Amount | None = None

    def cost(self, usage: Usage | None) -> float | None:
        """Return what a call cost, or None unless both of its token counts are known."""
        if usage is None or usage.input_tokens is None or usage.output_tokens is None:
            return None
        cost = usage.input_tokens * self.input + usage.output_tokens * self.output
        if usage.cached_tokens and self.cached_input is not None:
            cost -= min(usage.cached_tokens, usage.input_tokens) * (self.input - self.cached_input)
        return cost / 1e6


def check_url(key: str, url: str | None) -> None:
    """Refuse anything but an HTTP address. The message leaves the URL out: it may hold a key."""
    if url is None or "${" in url:
        return
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError(f"{key} must be an address such as http://127.0.0.1:8000/path")
