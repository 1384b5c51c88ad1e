"""The config's `[tools]` table."""

from fnmatch import fnmatchcase
from typing import Annotated, Literal

from msgspec import Meta

from ragmeter.config.base import Section


class ToolsConfig(Section, frozen=True, kw_only=True):
    """Which calls are compared with a case's `expected_tools`, and whether their order counts.

    `only` and `ignore` hold names or glob patterns, and apply to expected and made calls alike.
    """

    only: Annotated[list[str], Meta(min_length=1)] | None = None
    ignore: list[str] = []
    order: Literal["any", "strict"] = "any"

    def compares(self, name: str) -> bool:
        return (self.only is None or fits_any(name, self.only)) and not fits_any(name, self.ignore)


def fits_any(name: str, patterns: list[str]) -> bool:
    """Tell whether a name is one of the patterns, or fits one as a glob."""
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)
