"""Find the claims in an answer: what it asserts, without its layout and its small talk."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from ragmeter.records.response import Context
from ragmeter.text.citations import Citation, citations
from ragmeter.text.refusal import asserted_spans
from ragmeter.text.sentences import Span, bounded, sentence_spans
from ragmeter.text.tokens import has_phrase

_LONGEST = 600  # characters; a longer sentence is several claims
_FRAGMENT_WORDS = 6
_SUBJECT_WORDS = 4

_MARKER = re.compile(r"(?:>\s*)*(?:(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?)?")
_LAYOUT = re.compile(r"#{1,6}\s|```|~~~|[-=*_]{3,}$")
_BOLD_LINE = re.compile(r"(\*\*|__)[^*_.!。]{1,60}\1")
_UNDERLINE = re.compile(r"[ \t]*\r?\n(?:={3,}|-{3,})")
_RULE_ROW = re.compile(r"\|[\s|:-]+")
_SOURCES = re.compile(r"[#*_\s]*(?:sources?|references?|citations?)[*_]*(?::|$)", re.IGNORECASE)
_FOOTNOTE = re.compile(r"\[\^?[\w-]+\]:")
_LINK = re.compile(r"!?\[([^\[\]\n]{0,300})\]\([^\s()]*(?:\([^\s()]*\)[^\s()]*)?\)")
_EMPHASIS = re.compile(r"\*\*|(?<!\w)__|__(?!\w)|`|(?<![\w*])\*(?=\w)|(?<=\w)\*(?![\w*])|\(\s*\)")
_MAY_BE_MARKUP = re.compile(r"[*_`(]")  # far quicker to rule out than the two above
_SPACE_BEFORE_MARK = re.compile(r" (?=[.,!?;:](?: |$))")
_SPLIT_WORD = re.compile(r"(?<=\w) ?(['’]) (?=(?:s|t|m|d|re|ve|ll)\b)| (?=n't\b|'(?:s|m|re|ve)\b)")
_SOURCE = r"(?:the|this|these|your) (?:\w+ )?(?:contexts?|documents?|documentation|docs|passages?"
_SOURCE += r"|text|sources?|articles?|information|search results)(?: provided| given)?"
_LEAD_IN = re.compile(
    r"(?:(?:yes|no|yeah|yep|sure|well|oh|wow|ok|okay|actually|however|also|additionally|finally"
    r"|furthermore|moreover|overall|in (?:short|summary|addition|conclusion))[,!] "
    rf"|(?:according to|based on) {_SOURCE},? |{_SOURCE} (?:says?|states?|mentions?|notes?) that "
    r"|(?:and |but )?i(?: do| did| just| also|'ve| have)? (?:know|think|believe|found|heard|read)"
    r"(?: that)? (?!of |about |so\b)|did you know(?: that)? |here (?:is|are) "
    r"|(?:please |also )?(?:note|keep in mind|remember|be aware)(?: that|[:,]) "
    r"|this means(?: that)? |it(?:'s| is) (?:important to note|worth noting) that )+",
    re.IGNORECASE,
)
_OWN_VERB = re.compile(r"\S (?:is|are|was|were|has|have|can|cannot|will|must|does)\b")
_BEFORE_CODE = re.compile(r"\s*(?:```|~~~)")
# Words that only point to the code below.
_POINTER = re.compile(
    r"(?i)\b(?:follow\w+|below|this|these|here|example|like so|commands?|snippet)\b"
    r"|\b(?:run\w*|us(?:e|ing)|type|enter|execute|call|add|try|with|via|to|is|as|like)\W*$"
)
_BARE_REPLY = re.compile(r"\W*(?:yes|no|yeah|yep|nope)\W*", re.IGNORECASE)


class Claim(NamedTuple):
    """A span of the answer, the statement that it makes, and its sentence's citations."""

    start: int
    end: int
    statement: str
    citations: tuple[Citation, ...] = ()


def claims(text: str, contexts: Sequence[Context] = ()) -> list[Claim]:
    """Return the claims of an answer in order.

    Headings, list introductions, code blocks, source lists, questions, refusals and pleasantries
    are none. A table row is read with its header, and a short list item with its introduction, or
    with its heading if the contexts name that.
    """
    cited = citations(text, contexts)
    found = []
    for (start, end), lead, header in _content(text, cited, contexts):
        own = _within(cited, start, end)
        if header:
            cells = table_row(header, _statement(text, (start, end), own))
            found.append(Claim(start, end, cells, own))
            continue
        for asserted in asserted_spans(text, (start, end)):
            for span in bounded(text, asserted, _LONGEST):
                statement = _statement(text, span, own)
                if lead and _is_fragment(statement):
                    statement = f"{lead} {statement}"
                if any(map(str.isalnum, statement)) and not _BARE_REPLY.fullmatch(statement):
                    found.append(Claim(*span, statement, own))
    return found


def whole_claims(text: str, contexts: Sequence[Context] = ()) -> list[Claim]:
    """Treat all of a text as asserted, for an answer in which `claims` finds none."""
    cited = tuple(citations(text, contexts))
    spans = bounded(text, (0, len(text)), _LONGEST)
    return [Claim(*span, _plain(text, span, cited), cited) for span in spans]


def prose(text: str, contexts: Sequence[Context] = ()) -> str:
    """Return a text on one line, without citation markers and emphasis."""
    return _plain(text, (0, len(text)), citations(text, contexts))


def table_row(header: str, row: str) -> str:
    """Write a row of a Markdown table as prose, each cell after the name of its column."""
    names, cells = (
        [cell.strip() for cell in line.strip("| ").split("|")] for line in (header, row)
    )
    if len(names) != len(cells):
        return row
    return (
        ", ".join(f"{name}: {cell}" for name, cell in zip(names, cells, strict=True) if cell) + "."
    )


def with_headers(text: str) -> Iterator[tuple[Span, str]]:
    """Yield each sentence, with its table's header if it is a row. Headers are not yielded."""
    spans = sentence_spans(text)
    header = ""
    for index, (start, end) in enumerate(spans):
        if not text.startswith("|", start):
            header = ""
        elif _RULE_ROW.fullmatch(text, start, end):
            continue
        elif index + 1 < len(spans) and _RULE_ROW.fullmatch(text, *spans[index + 1]):
            header = text[start:end]
            continue
        yield (start, end), header


def _is_fragment(item: str) -> bool:
    return len(item.split()) <= _FRAGMENT_WORDS and not _OWN_VERB.search(item)


def _content(
    text: str, cited: Sequence[Citation], contexts: Sequence[Context]
) -> Iterator[tuple[Span, str, str]]:
    """Yield the sentences that are no layout, each with its list's introduction and its header."""
    lead, in_sources, skip_to, last = "", False, 0, len(text.rstrip())
    for (start, end), header in with_headers(text):
        if start < skip_to:
            continue
        sentence = text[start:end]
        body = end - len(_MARKER.sub("", sentence, 1)), end
        is_item = body[0] > start
        is_entry = in_sources and (is_item or sentence.startswith(("[", "http")))
        in_sources = is_entry or bool(_SOURCES.match(sentence))
        if in_sources or _FOOTNOTE.match(sentence):
            skip_to = text.find("\n", end) + 1 or last
        elif _is_heading(text, start, end):
            lead = _subject(sentence, contexts)
        elif sentence.rstrip("*_").endswith((":", "：")) and end < last:
            lead = _statement(text, body, cited)
            if _BEFORE_CODE.match(text, end) and _says_more_than_here_it_is(lead):
                yield body, "", header
        else:
            lead = lead if is_item else ""
            yield body, lead, header


def _subject(heading: str, contexts: Sequence[Context]) -> str:
    """Return a heading such as "Starter" as a lead, and nothing for one such as "Summary"."""
    name = heading.strip("#*_:： \t")
    is_name = any(map(str.isalnum, name)) and len(name.split()) <= _SUBJECT_WORDS
    return f"{name}:" if is_name and any(has_phrase(c.text, name) for c in contexts) else ""


def _says_more_than_here_it_is(sentence: str) -> bool:
    has_figure = any(word.lstrip("$€£")[:1].isdigit() for word in sentence.split())
    return len(sentence.split()) > _SUBJECT_WORDS and (has_figure or not _POINTER.search(sentence))


def _is_heading(text: str, start: int, end: int) -> bool:
    if _LAYOUT.match(text, start, end) or _UNDERLINE.match(text, end):
        return True
    return bool(_BOLD_LINE.fullmatch(text, start, end)) and text.startswith(("\n", "\r"), end)


def _statement(text: str, span: Span, cited: Sequence[Citation]) -> str:
    plain = _plain(text, span, cited)
    lead_in = _LEAD_IN.match(plain)
    return plain[lead_in.end() :] if lead_in else plain


def _plain(text: str, span: Span, cited: Sequence[Citation]) -> str:
    position, end = span
    kept = []
    for citation in _within(cited, *span):
        if position <= citation.start and not _is_prose(text[citation.start : citation.end]):
            kept.append(text[position : citation.start].rstrip())
            position = citation.end
    plain = "".join([*kept, text[position:end]])
    if _MAY_BE_MARKUP.search(plain):
        plain = _EMPHASIS.sub("", _LINK.sub(r"\1", plain))
    plain = " ".join(plain.split())
    if "' " in plain or "’ " in plain or " '" in plain or " n't" in plain:
        plain = _SPLIT_WORD.sub(r"\1", plain)
    return _SPACE_BEFORE_MARK.sub("", plain)


def _within(cited: Sequence[Citation], start: int, end: int) -> tuple[Citation, ...]:
    if not cited:
        return ()
    first, last = (bisect_left(cited, place, key=attrgetter("start")) for place in (start, end))
    return tuple(cited[first:last])


def _is_prose(markup: str) -> bool:
    """Tell a link whose words are part of the sentence from one that only points to a source."""
    link = _LINK.fullmatch(markup)
    return bool(link and not re.fullmatch(r"(?i)\^?\d+|(?:source|ref|link|doc)\w* ?\d*", link[1]))
