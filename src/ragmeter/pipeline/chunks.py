"""The recursive splitter: cut at the largest boundary that keeps a chunk within its size.

Users label cases with chunk ids, which are hashes of the text, so no boundary may move. That is
why headings are found by a pattern: a Markdown parser finds others in many real documents.
"""

import hashlib
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from ragmeter.pipeline.documents import Document
from ragmeter.text.sentences import Span, sentence_spans, trim

HEADING = re.compile(r"(?P<level>#{1,6})[ \t]+(?P<name>[^\n]+)")
_WORD_START = re.compile(r"(?<=\s)\S")
_SUFFIX = re.compile(r"\.[a-zA-Z]{2,4}$")
_MAX_HEADING = 200


class Chunk(Struct, frozen=True, omit_defaults=True, gc=False):
    """A piece of a document. Its id is the source and a hash of the text.

    `heading` is the title and the headings that the chunk falls under: it is searched, but is no
    part of the text. `continued` says that the text starts in the middle of a sentence.
    """

    id: str
    source: str
    text: str
    heading: str = ""
    continued: bool = False

    @property
    def searched(self) -> str:
        return f"{self.heading}\n{self.text}" if self.heading else self.text


def chunk_documents(
    documents: Iterable[Document], size: int = 800, overlap: int | None = None
) -> list[Chunk]:
    """Split documents into chunks of at most `size` characters.

    Neighbours within a section share up to `overlap` characters, by default an eighth of the size.
    A text that repeats within one document is kept once.
    """
    shared = size // 8 if overlap is None else overlap
    chunks: dict[str, Chunk] = {}
    for document in documents:
        for chunk in _split(document, size, shared):
            chunks.setdefault(chunk.id, chunk)
    return list(chunks.values())


def _split(document: Document, size: int, overlap: int) -> Iterator[Chunk]:
    text = document.text
    spans = sentence_spans(text)
    sections, paths = _outline(document, spans)
    starts = {start for start, _ in spans}
    for start, end in _windows(text, _boundaries(text, spans, sections), size, overlap):
        piece = text[start:end]
        digest = hashlib.sha256(piece.encode(errors="replace")).hexdigest()[:12]
        heading = paths[bisect_right(sections, start)]
        identity = f"{document.source}#{digest}"
        yield Chunk(identity, document.source, piece, heading, continued=start not in starts)


def _outline(document: Document, spans: list[Span]) -> tuple[list[int], list[str]]:
    """Return where each heading starts, and the path of headings before the first and at each."""
    titled = bool(spans and HEADING.match(document.text, *spans[0]))
    title = document.title or ("" if titled else _words_of(document.source))
    names = {0: title[:_MAX_HEADING]} if title else {}
    starts, paths = [], [names.get(0, "")]
    for start, end in spans:
        if heading := HEADING.match(document.text, start, end):
            level = len(heading["level"])
            names = {above: name for above, name in names.items() if above < level}
            names[level] = heading["name"].strip("# ")[:_MAX_HEADING]
            starts.append(start)
            paths.append(" > ".join(dict.fromkeys(names.values())))
    return starts, paths


def _words_of(source: str) -> str:
    """Return a source as a title: "billing/refund_policy.pdf" says what its pages may not."""
    parts = re.split(r"[\W_]+", _SUFFIX.sub("", source))
    return " ".join(part for part in parts if part.isalpha() and len(part) > 1)


def _boundaries(text: str, spans: list[Span], sections: list[int]) -> list[list[int]]:
    """Return where sections, paragraphs and sentences start. A heading stays with what follows."""
    headings = set(sections)
    levels: list[list[int]] = [[], [], []]
    for (before, gap), (start, _) in pairwise(spans):
        if before not in headings:
            level = 0 if start in headings else 1 if text.count("\n", gap, start) > 1 else 2
            for positions in levels[level:]:
                positions.append(start)
    return levels


def _windows(text: str, levels: list[list[int]], size: int, overlap: int) -> Iterator[Span]:
    start, stop = trim(text, 0, len(text))
    covered = start
    while stop - start > size:
        # A cut this far in leaves no scraps, and always gets past the previous chunk.
        earliest = min(max(start + size // 4, covered) + 1, start + size)
        cut = _last_boundary(text, levels, earliest, start + size)
        span = trim(text, start, cut)
        if span[1] > covered and span[0] < span[1]:
            yield span
        covered = cut
        new_section = bisect_left(levels[0], cut) < bisect_right(levels[0], cut)
        back = cut if new_section else max(span[1] - overlap, start + 1)
        start = _first_boundary(text, levels[-1], back, span[1]) if back < span[1] else cut
    if start < stop:
        yield trim(text, start, stop)


def _last_boundary(text: str, levels: Sequence[list[int]], low: int, high: int) -> int:
    """Return the last boundary of the largest kind in a range; failing all, a word's or `high`."""
    if not levels:
        words = [word.start() for word in _WORD_START.finditer(text, low, high + 1)]
        return words[-1] if words else high
    at = bisect_right(levels[0], high)
    if at and levels[0][at - 1] >= low:
        return levels[0][at - 1]
    return _last_boundary(text, levels[1:], low, high)


def _first_boundary(text: str, sentences: list[int], low: int, high: int) -> int:
    at = bisect_left(sentences, low)
    if at < len(sentences) and sentences[at] < high:
        return sentences[at]
    word = _WORD_START.search(text, low, high)
    return word.start() if word else low
