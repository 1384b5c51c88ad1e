"""Blocks as GitHub's Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable

from ragmeter.records.summary import Table
from ragmeter.reports.blocks import Block, Heading, cell_text, columns_of
from ragmeter.text.safe import one_line

# An underscore inside a word means nothing, so metric names stay readable in the source too.
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-](?!\d)|(?<=^\d)[.)](?= )")
# A word joiner stops GitHub from making a mention, an issue's link or a URL of the text.
_LIVE = re.compile(r"(?<!\w)@(?=\w)|#(?=\d)|:(?=//)|(?<=\bwww)(?=\.)")


def escape(text: str) -> str:
    """Return text on one line that Markdown shows as written."""
    line = _LIVE.sub("\\g<0>\u2060", one_line(text))
    line = line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MARKUP.sub(r"\\\g<0>", line)


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks))


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"## {escape(block)}"
    if not isinstance(block, Table):
        return "  \n".join(map(escape, block.split("\n")))
    parts = [f"### {escape(block.title)}"] if block.title else []
    if block.not_run is not None:
        parts.append(f"**not run**: {escape(block.not_run)}")
    elif columns := columns_of(block):
        rows = [
            map(escape, columns),
            ("---:" if numeric else "---" for numeric in columns.values()),
            *([_cell(row.get(name)) for name in columns] for row in block.rows),
        ]
        parts.append("\n".join(f"| {' | '.join(cells)} |" for cells in rows))
    return "\n\n".join([*parts, *([_block(block.note)] if block.note else [])])


def _cell(value: object) -> str:
    return escape(value) if isinstance(value, str) else cell_text(value)
