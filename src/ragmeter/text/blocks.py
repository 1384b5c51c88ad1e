"""The structure of a reply: its thinking, and its Markdown blocks with their offsets."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from ragmeter.text.sentences import trim

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_TAG = "think|thinking|thought|reasoning"
_THINKING_START = re.compile(rf"\s*(?:<(?:{_TAG})>|\[THINK\]|◁think▷)", re.IGNORECASE)
_THINKING_END = re.compile(rf"</(?:{_TAG})>|\[/THINK\]|◁/think▷", re.IGNORECASE)
_LATER_THINKING = re.compile(r"^[ \t]*<(think|thinking)>(.*?)(?:</\1>|\Z)", re.M | re.S | re.I)
_ANSWER_TAGS = re.compile(r"<answer>(.*)</answer>", re.DOTALL)

_LINE_END = re.compile(r"\r\n?|\n")
# A reply of one line that starts with a number, such as "42. It is even.", is no list.
_HAS_BLOCKS = re.compile(
    r"^[ \t]*+(?:[-*+][ \t]|#{1,6}[ \t]|>|```|~~~|[-=*_]{3}|\|)|\n[ \t]*+\d{1,3}[.)][ \t]"
    r"|\A[ \t]*+1[.)][ \t]|-[ :]?\|",
    re.MULTILINE,
)

Kind = Literal["text", "heading", "item", "row", "code"]


class Block(NamedTuple):
    """A paragraph, heading, list item, table row or code block, without its marker or fence.

    `depth` counts the lists around it, and `header` is the first line of a row's table.
    """

    kind: Kind
    start: int
    end: int
    depth: int = 0
    header: str = ""


def split_thinking(text: str) -> tuple[str, str | None]:
    """Return a reply's answer and its thinking, or the reply as it is and None.

    A block that never ends leaves no answer. Some chat templates open the block themselves, so
    an end tag alone closes one too. A tag that the answer only quotes is left alone.
    """
    if "<" not in text and "THINK]" not in text and "◁" not in text:
        return text, None
    thoughts, position = [], 0
    while opened := _THINKING_START.match(text, position):
        closed = _THINKING_END.search(text, opened.end())
        thoughts.append(text[opened.end() : closed.start() if closed else None])
        position = closed.end() if closed else len(text)
    if not thoughts and (closed := _THINKING_END.search(text)) and _ends_thinking(text, closed):
        thoughts.append(text[: closed.start()])
        position = closed.end()
    answer = text[position:]
    if "```" not in answer:  # an agent thinks again between its steps
        thoughts += [later[2] for later in _LATER_THINKING.finditer(answer)]
        answer = _LATER_THINKING.sub("", answer)
    if not thoughts:
        return text, None
    tagged = _ANSWER_TAGS.fullmatch(answer.strip())
    return (tagged[1] if tagged else answer).strip(), "\n\n".join(map(str.strip, thoughts)).strip()


def _ends_thinking(text: str, tag: re.Match[str]) -> bool:
    before, after = text[: tag.start()], text[tag.end() :]
    is_quoted = before.count("`") % 2 == 1 or before.lstrip().startswith(("{", "```"))
    is_in_sentence = before.endswith((" ", '"', "'")) and bool(re.match(r"[\"'.,]| [a-z]", after))
    return not (is_quoted or is_in_sentence or _THINKING_START.search(" ".join(before.split())))


def blocks(text: str) -> list[Block]:
    """Return the blocks of a text in order. Plain prose is split without the Markdown parser."""
    if not _HAS_BLOCKS.search(text):
        paragraphs = re.finditer(r"\S(?:[^\n]++|\n(?![ \t\r]*+\n))*+", text)
        return [Block("text", *trim(text, *each.span())) for each in paragraphs]
    return [block for block in _parsed(text.replace("\0", " ")) if block.start < block.end]


def table_row(header: str, row: str) -> str:
    """Write a row of a Markdown table as prose, each cell after the name of its column."""
    names, cells = _cells(header), _cells(row)
    if len(names) != len(cells):
        return ", ".join(filter(None, cells))
    pairs = zip(names, cells, strict=True)
    named = (f"{name}: {cell}" if name else cell for name, cell in pairs if cell)
    return ", ".join(named).removesuffix(".") + "."


def _cells(row: str) -> list[str]:
    inner = row.strip().removeprefix("|").removesuffix("|")
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", inner)]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Models indent prose freely, so only a fence makes code. Inline markup has no offsets.
    unused = ["code", "html_block", "reference", "inline", "text_join"]
    return MarkdownIt("commonmark").enable("table").disable(unused)


def _parsed(text: str) -> Iterator[Block]:
    starts = [0, *(end.end() for end in _LINE_END.finditer(text)), len(text)]
    tokens = _parser().parse(text)
    depth, header, done = 0, "", 0
    for index, token in enumerate(tokens):
        if token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
        if not token.map or token.type not in (
            "paragraph_open",
            "heading_open",
            "tr_open",
            "fence",
        ):
            continue
        start, end = starts[token.map[0]], starts[token.map[1]]
        yield from _passed_over(text, done, start)
        done = end
        if token.type == "fence":
            yield _fenced(text, token, starts, depth)
        elif token.type != "tr_open":
            kind: Kind = "item" if tokens[index - 1].type == "list_item_open" else "text"
            kind = "heading" if token.type == "heading_open" else kind
            yield Block(kind, *_content(text, start, end, tokens[index + 1].content), depth)
        elif tokens[index - 1].type == "thead_open":
            header = text[start:end].strip("> \t\r\n")
        elif "|" in text[start:end]:
            yield Block("row", *trim(text, start, end), depth, header)
        else:  # a line right under a table
            yield Block("text", *trim(text, start, end), depth)
    yield from _passed_over(text, done, len(text))


def _content(text: str, start: int, end: int, content: str) -> tuple[int, int]:
    """Find a block's content in its lines, which also hold its markers."""
    first, last = content.partition("\n")[0].strip(), content.rpartition("\n")[2].strip()
    line_end = _LINE_END.search(text, start, end)
    begins = text.rfind(first, start, line_end.start() if line_end else end)
    ends = text.rfind(last, start, end)
    return max(begins, start), ends + len(last) if ends >= 0 else end


def _fenced(text: str, token: "Token", starts: list[int], depth: int) -> Block:
    first, after = token.map or (0, 0)
    lines = len(token.content.removesuffix("\n").split("\n")) if token.content else 0
    start, end = trim(text, starts[first + 1], starts[min(first + 1 + lines, after)])
    is_prose = token.info.strip().lower() in ("markdown", "md")
    return Block("text" if is_prose else "code", start, end, depth)


def _passed_over(text: str, start: int, end: int) -> Iterator[Block]:
    """Keep the words that the parser gives no block, as in lists nested past its limit."""
    if any(map(str.isalpha, text[start:end])):
        yield Block("text", *trim(text, start, end))
