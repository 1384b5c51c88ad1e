"""`[read]`: what settles a file that can be read in more than one way."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from ragmeter.config.base import Section

Text = Annotated[str, Meta(min_length=1)]


class ReadOptions(Section, frozen=True, kw_only=True):
    """How to read the cases when the file itself does not say.

    `list_separator` splits a plain cell into a list; "none" makes each such cell one item.
    `sheet` names a workbook's sheet, or a split of a BEIR folder or a Hugging Face data set.
    `responses` is a second file that holds the answers to the cases.
    """

    encoding: Text | None = None
    delimiter: Text | None = None
    list_separator: Text | None = None
    sheet: Text | None = None
    responses: Path | None = None

    def __post_init__(self) -> None:
        try:
            b"text".decode(self.encoding or "ascii", "ignore")
        except (LookupError, ValueError):
            raise ValueError(
                f'encoding "{self.encoding}" is unknown. Try one such as cp1251'
            ) from None
        if self.delimiter and (len(unescaped(self.delimiter)) > 1 or self.delimiter in '"\r\n'):
            raise ValueError('delimiter must be one character other than a quote, or "tab"')


def unescaped(separator: str) -> str:
    """Return a separator that is hard to type as the character that it stands for."""
    return {"tab": "\t", "\\t": "\t", "newline": "\n", "\\n": "\n"}.get(separator, separator)
