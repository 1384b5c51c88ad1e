"""Read the citations in an answer, and find the contexts that they name."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from ragmeter.records.response import Context

_LONGEST_RANGE = 50
_MARKUP = re.compile(
    r"(?P<code>```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|``[^\n]{1,500}?``|`[^`\n]+`)"
    r"|(?P<image>!)?\[(?P<label>[^\[\]\n]{0,300})\]"
    r"\(<?(?P<link>(?:[^\s()<>]|\([^\s()]*\)){1,2000})>?(?: \"[^\"\n]*\")?\)"
    r"|[\[【](?P<marker>[^\[\]【】\n]{1,300})[\]】]"
    r"|(?P<url>https?://[^\s<>\[\]()\"]*[^\s<>\[\]()\".,;:!?])",
    re.DOTALL,
)
_DEFINITION = re.compile(r"^ {0,3}\[\^?([^\[\]\n]{1,100})\]:[ \t]*<?([^\s>]*)", re.MULTILINE)
_PREFIX = re.compile(r"\^|(?:sources?|doc|document|context|passage|ref|id)(?:: ?| )", re.IGNORECASE)
_NUMBERS = re.compile(r"(\d{1,3})(?: ?[-–] ?(\d{1,3}))?")
_NUMBERED = re.compile(r"[\[【]\^?\d+(?P<more>[-–,; \d]+)?[\]】]")
_ITEM_NUMBER = re.compile(r"^[ \t]*\d{1,3}[.)](?=[ \t])", re.MULTILINE)
_ID = re.compile(r"(?=.*[^\W\d_])(?=.*(?:\d|\w[-_./#:]\w))\w[\w./#:@?=&%+-]*")


class Citation(NamedTuple):
    """One cited id, where its marker stands, and the contexts that it names, counted from 0."""

    id: str
    start: int
    end: int
    contexts: tuple[int, ...]


def citations(text: str, contexts: Sequence[Context] = ()) -> list[Citation]:
    """Return the citations in `text`: `[1]`, `[1, 2]`, `[1-3]`, `[^1]`, `[doc-id]` and links.

    What may be ordinary text, such as `[optional]` or a bare URL, counts only if it names a
    context. Nothing in code counts.
    """
    if "[" not in text and "://" not in text and "【" not in text:
        return []
    definitions = list(_DEFINITION.finditer(text))
    targets = {definition[1]: definition[2] for definition in definitions}
    defined_at = {text.index("[", definition.start()) for definition in definitions}
    found = []
    for match in _MARKUP.finditer(text):
        if match["code"] or match["image"] or match.start() in defined_at:
            continue
        for cited, certain in _cited_ids(match, contexts):
            named = named_contexts(targets.get(cited, ""), contexts)
            named = named or named_contexts(cited, contexts)
            if named or certain:
                found.append(Citation(cited, *match.span(), named))
    return found


def without_numbering(text: str, contexts: Sequence[Context] = ()) -> str:
    """Drop the numbers that are no facts: those of citation markers and of a numbered list."""
    if "\n" in text and len(_ITEM_NUMBER.findall(text)) > 1:
        text = _ITEM_NUMBER.sub("", text)
    if not (cited := citations(text, contexts)):
        return text
    markers = {
        (each.start, each.end)
        for each in cited
        if (found := _NUMBERED.fullmatch(text, each.start, each.end))
        and (each.contexts or not found["more"])  # [10, 20] may be the answer itself
    }
    edges = [0, *chain.from_iterable(sorted(markers)), len(text)]
    rest = " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return rest if any(map(str.isalnum, rest)) else text


def named_contexts(cited: str, contexts: Sequence[Context]) -> tuple[int, ...]:
    """Find contexts by id, else by source, else by their position counted from 1."""
    if not cited:
        return ()
    named = [index for index, context in enumerate(contexts) if context.id == cited]
    if not named:
        page = _page(cited)
        named = [
            index
            for index, context in enumerate(contexts)
            if page in (_page(context.source or ""), _page(context.id or ""))
        ]
    # Where the ids are small numbers themselves, [2] can only mean the id.
    if not named and _is_position(cited) and not any(_is_position(c.id or "") for c in contexts):
        named = [int(cited) - 1] if 1 <= int(cited) <= len(contexts) else []
    return tuple(named)


def _cited_ids(match: re.Match[str], contexts: Sequence[Context]) -> Iterator[tuple[str, bool]]:
    """Yield each id in a piece of markup, and whether it can be nothing but a citation."""
    if match["url"]:
        yield match["url"], False
    elif link := match["link"]:
        quoted = any(link in context.text for context in contexts)
        yield link, not quoted and not link.startswith(("#", "mailto:"))
    elif named_contexts(match["marker"], contexts):
        yield match["marker"], True
    else:
        for part in map(str.strip, re.split("[,;，、]", match["marker"])):
            prefix = _PREFIX.match(part)
            cited = part[prefix.end() :] if prefix else part
            if numbers := _NUMBERS.fullmatch(cited):
                first, last = int(numbers[1]), int(numbers[2] or numbers[1])
                if first == 0 and not named_contexts("0", contexts):
                    return  # an index such as a[0], or an interval such as [0, 1]
                spanned = range(first, last + 1) if 0 < last - first <= _LONGEST_RANGE else [cited]
                yield from ((str(number), True) for number in spanned)
            else:
                yield cited, " " not in cited and bool(prefix or _ID.fullmatch(cited))


def _page(name: str) -> str:
    return name.partition("#")[0].rstrip("/") if "://" in name else name


def _is_position(name: str) -> bool:
    return name.isdecimal() and len(name) <= 2
