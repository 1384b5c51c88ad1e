"""Read the notes by which an answer names its sources, and find the contexts that they name."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from ragmeter.records.response import Context
from ragmeter.text.tokens import pattern

_LONGEST_RANGE = 50
_LONGEST_ENTRY = 300  # characters in a line that names a source

# The words that stand before a context's number, as in "Passage 2".
NUMBERED = r"passage|document|doc|source|context|excerpt|snippet|chunk|reference|search result"
ORDINALS = "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth"
NUMBER_LIST = (
    rf"#?\d{{1,3}}\b(?![.,]\d)(?:(?:, |,? and | & |[-–])(?:(?:{NUMBERED}) )?\d{{1,2}}\b"
    r"(?![.,]\d| ?%)(?=,|\W*$|\W*\n|[.:;)]| (?:and|&|\w+ that|both|all|also|do|provide)\b)){0,20}"
)
FILE = r"[\w./-]{1,200}\.(?:pdf|docx?|pptx?|xlsx?|md|txt|html?|csv|rst)\b"
_HEADINGS = (
    r"sources?(?: used| cited| consulted)?|references?|citations?|cited sources?|works cited"
    r"|quellen?|fuentes?|referencias|font[eis]+|références?|bron(?:nen)?|źródł[oa]|kaynak(?:lar)?"
    r"|sumber|источники?|来源|來源|参考(?:资料|文献|来源)?|出典|출처"
)
_LOCATOR = pattern(
    r"(?:\b(?:pp?|pg|pages?|sec|sections?|ch|chapter|slides?|para|paragraph|seite)\.? ?|§ ?)"
    r"\d[\d.]{0,9}(?: ?[-–] ?\d{1,4}|, \d{1,4}\b)?",
    re.IGNORECASE,
)
_MARKUP = pattern(
    r"(?P<code>```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|``[^\n]{1,500}?``|`[^`\n]{1,2000}`)"
    r"|(?P<image>!)?\[(?P<label>[^\[\]\n]{0,300}|\[[^\[\]\n]{1,30}\])\]"
    r"\(<?(?P<link>(?:[^\s()<>]|\([^\s()]{0,200}\)){1,2000})>?(?: \"[^\"\n]{0,300}\")?\)"
    r"|(?P<opaque>【[\d:]{1,12}†(?P<file>[^【】\n]{0,200})】|\[cite_(?:start|end)\]"
    r"|\ue200[^\ue200\ue201]{0,300}\ue201|cite(?:turn\d+[a-z]+\d+)+"
    r"|:contentReference\[oaicite:\d+\]\{index=\d+\}|\[Data: [^\[\]\n]{1,300}\])"
    r"|##(?P<ragflow>\d{1,3})\$\$"
    r"|(?:<sup>\[?|%\[(?=\d+\]%)|\[\[(?=[^\[\]\n]{1,60}\]\])|[\[【])"
    r"(?P<marker>[^\[\]【】<\n]{1,300})(?:\]?</sup>|\]%|\]\](?=[^\w\]]|$)|[\]】])"
    r"|(?:(?<=[^\W\d]{3})|(?<=[^\W\d][.,\"”]))(?P<raised>[¹²³⁴-⁹][⁰¹²³⁴-⁹]{0,5})"
    r"|(?P<url>https?://[^\s<>\[\]()\"]*[^\s<>\[\]()\".,;:!?])"
    r"|(?=[(（](?P<aside>(?:[^()（）\n]|\([^()\n]{0,200}\)){1,300})[)）])[(（]"
    rf"|\b(?i:(?P<word>{NUMBERED})s? (?P<numbers>{NUMBER_LIST})"
    rf"|the (?P<ordinal>{ORDINALS}) (?P<noun>{NUMBERED})\b)",
    re.DOTALL,
)
# Most answers have none of these, and searching for them is far quicker than the pattern.
_HINTS = pattern(r"[\[(:<#\ue200【（：¹²³⁴-⁹]")
_HINT_WORDS = pattern(f"{NUMBERED}|citeturn|citations")
_HEADING = pattern(
    rf"(?:^[ \t>#*_—–-]{{0,12}}|(?<=[.!?。] )[*_]{{0,2}}|(?<= [—–] )|(?<=。))(?P<word>{_HEADINGS})"
    r"(?:\(s\))?[*_]{0,2}(?: ?[:：][*_]{0,2}|[ \t\r]*+$)(?P<rest>[^\n]*)",
    re.IGNORECASE | re.MULTILINE,
)
_ENTRY = pattern(
    r"\s*+(?P<bullet>[-*+•] +)?(?:(?:\[\^?(?P<key>[\w-]{1,40})\](?!\():?|(?P<rank>\d{1,3})[.)]) +)?"
    r"(?P<name>[^\n]+)"
)
_FOOTNOTE = pattern(r"^ {0,3}\[\^?(?P<key>[\w-]{1,100})\]:(?P<name>[^\n]*)", re.MULTILINE)
_PREFIX = pattern(
    rf"\^|(?:{NUMBERED}|ref|id|cite|citation|result|quelle|fuente|dokument|documento|文档)s?"
    r"(?: id)?(?:: ?| #?|#|[-_]?(?=\d+$))",
    re.IGNORECASE,
)
_ASIDE_OPENER = pattern(
    rf"[\s*_]*(?:(?P<source>(?:{_HEADINGS}|ref|cited in) ?[:：])|(?:see(?: also)?|cf\.|per|from|in"
    r"|according to|based on|as (?:per|(?:\w+ed|shown|seen|given|found) (?:in|by)))\b:?)?\s*",
    re.IGNORECASE,
)
_ASIDE_BODY = pattern(
    rf"(?:{NUMBERED})s? ?{NUMBER_LIST}(?:[;,:] ?(?:\w+ ){{0,2}}#?\d+)*"
    rf"|the (?:{ORDINALS}) (?:{NUMBERED})"
    r"|[\w./ -]{1,200}\.(?:pdf|docx?|pptx?)(?:#\S+)?|[^\d()]{2,60} et al\.?,? \d{4}\w?",
    re.IGNORECASE,
)
_POINTER = pattern(
    rf"\[?\^?\d+\^?\]?|(?:{NUMBERED}|ref|link)\w* ?\d*|{FILE}|[\w.-]+\.(?:com|org|net|gov|edu|io)",
    re.IGNORECASE,
)
_SOURCE_LIKE = pattern(rf"https?://|\.[a-z]{{2,4}}\b|\[|\b(?:{NUMBERED}) \d", re.IGNORECASE)
_SENTENCE = pattern(r" (?:is|are|was|were|has|have|can|will|must) [a-z\d]")
_NUMBERS = pattern(r"(\d{1,3})(?: ?[-–] ?(\d{1,3}))?\^?")
_FROM_ZERO = pattern(rf"\[(?:{NUMBERED}|citation)[ :_-]{{0,2}}0\]", re.IGNORECASE)
_ITEM_NUMBER = pattern(r"^[ \t]*\d{1,3}[.)](?=[ \t])", re.MULTILINE)
_ID = pattern(r"(?=.*[^\W\d_])(?=.*(?:\d|\w[-_./#:]\w))\w[\w./#:@?=&%+-]*")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")


class Citation(NamedTuple):
    """One cited id, where its note stands, and the contexts that it names, counted from 0.

    One that is not `checkable`, such as a title where the contexts have none, names them all.
    """

    id: str
    start: int
    end: int
    contexts: tuple[int, ...]
    checkable: bool = True


class Note(NamedTuple):
    """A place that names sources. It is `in_sentence` if its words are also part of the prose."""

    start: int
    end: int
    citations: tuple[Citation, ...]
    in_sentence: bool = False


class _Cited(NamedTuple):
    id: str
    contexts: tuple[int, ...]
    checkable: bool = True


def citations(text: str, contexts: Sequence[Context] = ()) -> list[Citation]:
    """Return the citations in `text`, in order."""
    return [cited for note in source_notes(text, contexts) for cited in note.citations]


def source_notes(text: str, contexts: Sequence[Context] = ()) -> list[Note]:
    """Return the markers, links, notes in words, footnotes and source lists of a text, in order.

    What may be ordinary text, such as `[optional]` or a bare URL, counts only if it names a
    context. Nothing in code counts.
    """
    if not _HINTS.search(text) and not _HINT_WORDS.search(text.lower()):
        return []
    return _Reader(text, contexts).notes()


def blanked(text: str, notes: Sequence[Note]) -> str:
    """Return the text with spaces in place of its notes, so that every offset still holds."""
    parts, position = [], 0
    for note in notes:
        if not note.in_sentence:
            parts += [text[position : note.start], " " * (note.end - note.start)]
            position = note.end
    return "".join([*parts, text[position:]])


def named_contexts(cited: str, contexts: Sequence[Context]) -> tuple[int, ...]:
    """Find contexts by id, else by source, else by their position counted from 1."""
    names = _Names(contexts)
    return names.by_name(cited) or (names.by_number(int(cited)) if _is_rank(cited) else ())


def without_numbering(text: str, contexts: Sequence[Context] = ()) -> str:
    """Drop the numbers that are no facts: those of citations and of a numbered list."""
    if "\n" in text and len(_ITEM_NUMBER.findall(text)) > 1:
        text = _ITEM_NUMBER.sub("", text)
    if not (notes := source_notes(text, contexts)):
        return text
    spans = [(note.start, note.end) for note in notes if _is_numbering(note, text)]
    edges = [0, *chain.from_iterable(spans), len(text)]
    rest = " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return rest if any(map(str.isalnum, rest)) else text


def _is_numbering(note: Note, text: str) -> bool:
    written, cited = text[note.start : note.end], note.citations
    if note.in_sentence or "\n" in written or "](" in written or not cited:
        return False
    if len(cited) > 1 and not any(each.contexts for each in cited):
        return False  # [10, 20] may be the answer itself
    return "†" in written or all(each.id.isdecimal() for each in cited)


class _Names:
    """The names by which one response's contexts can be cited."""

    def __init__(self, contexts: Sequence[Context]) -> None:
        self.contexts = contexts
        self.every = tuple(range(len(contexts)))

    def by_name(self, cited: str) -> tuple[int, ...]:
        keys = ("id", cited), ("page", _page(cited))
        if found := self._index.get(keys[0]) or self._index.get(keys[1]):
            return tuple(found)
        is_title = "://" not in cited and not cited.isdecimal()
        return tuple(self._index.get(("title", _title(cited)), ())) if is_title else ()

    def by_number(self, number: int, first: int = 1) -> tuple[int, ...]:
        if self.has_numbers:  # then [2] can only mean the id
            return self.by_name(str(number))
        return (number - first,) if 0 <= number - first < len(self.contexts) else ()

    def by_label(self, cited: str) -> tuple[int, ...]:
        """Find the contexts in whose text the name opens a passage, as in `faq.md: ...`."""
        return tuple(self._labels.get(cited.casefold(), ()))

    @cached_property
    def has_numbers(self) -> bool:
        """Ids that repeat, such as a chunk's number within its file, identify nothing.

        They do where they number the sources from 1, as Open WebUI's do.
        """
        numbers = [each.id for each in self.contexts if _is_rank(each.id or "")]
        if len(set(numbers)) == len(numbers):
            return bool(numbers)
        named = dict.fromkeys((each.id, each.source) for each in self.contexts)
        return all(source and id_ == str(rank) for rank, (id_, source) in enumerate(named, 1))

    @cached_property
    def has_names(self) -> bool:
        labelled = any(_ID.fullmatch(label) for label in self._labels)
        return labelled or any(each.id or each.source for each in self.contexts)

    @cached_property
    def has_files(self) -> bool:
        names = (name for each in self.contexts for name in (each.id, each.source) if name)
        return any(re.search(r"\.[a-z]{2,4}\b", name) for name in chain(names, self._labels))

    @cached_property
    def has_serial_ids(self) -> bool:
        """Tell whether the ids look like `doc3`, so that `[doc1]` cannot be a position."""
        ids = (each.id or "" for each in self.contexts)
        return any((word := _PREFIX.match(id_)) and id_[word.end() :].isdecimal() for id_ in ids)

    @cached_property
    def urls(self) -> set[str]:
        found = (re.findall(r"https?://[^\s<>\"\]]+", each.text) for each in self.contexts)
        return {
            url.rstrip(ends) for url in chain.from_iterable(found) for ends in (".,;:", ".,;:)")
        }

    @cached_property
    def _index(self) -> dict[tuple[str, str], list[int]]:
        index: dict[tuple[str, str], list[int]] = {}
        for place, context in enumerate(self.contexts):
            id_ = context.id if self.has_numbers or not _is_rank(context.id or "") else None
            keys = {("id", id_ or "")}
            for name in filter(None, (id_, context.source)):
                keys |= {("page", _page(name)), ("title", _title(name))}
            for key in keys:
                if key[1]:
                    index.setdefault(key, []).append(place)
        return index

    @cached_property
    def _labels(self) -> dict[str, list[int]]:
        opener = re.compile(
            r"^[ \t#*<\[(]{0,6}(?:(?:source|file|id|title|document) ?[:=] ?\"?([^\n\]\">]{1,200})"
            r"|([^\n\]:)]{1,200})[\]:)])",
            re.IGNORECASE | re.MULTILINE,
        )
        labels: dict[str, list[int]] = {}
        for place, context in enumerate(self.contexts):
            found = {
                (each[1] or each[2]).strip().casefold() for each in opener.finditer(context.text)
            }
            for label in found | {label.partition("#")[0] for label in found}:
                labels.setdefault(label, []).append(place)
        return labels


class _Reader:
    """Reads the notes of one text."""

    def __init__(self, text: str, contexts: Sequence[Context]) -> None:
        self.text, self.names = text, _Names(contexts)
        self.defined: dict[str, tuple[int, ...]] = {}  # by footnotes and numbered source lists

    def notes(self) -> list[Note]:
        notes, position = [], 0
        for listed in self._source_lines():
            notes += [*self._inline(self.text, position, listed.start), listed]
            position = listed.end
        return notes + list(self._inline(self.text, position, len(self.text)))

    def _source_lines(self) -> list[Note]:
        """Read footnotes, `Source: ...` lines and source lists, outside fenced code."""
        text, notes, position, fences = self.text, [], 0, 0
        scanned = 0
        found = chain(_HEADING.finditer(text), _FOOTNOTE.finditer(text) if "]:" in text else ())
        for match in sorted(found, key=re.Match.start):
            fences += text.count("```", scanned, match.start())
            scanned = match.start()
            if match.start() < position or fences % 2:
                continue
            note = (
                self._footnote(match) if "key" in match.re.groupindex else self._source_list(match)
            )
            if note:
                notes.append(note)
                position = note.end
        return notes

    def _footnote(self, match: re.Match[str]) -> Note:
        self._define(match["key"], self._entry(match["name"].strip(" \t\r<>")))
        return Note(*match.span(), ())

    def _define(self, key: str, cited: Sequence[_Cited]) -> None:
        if named := [place for each in cited if each.checkable for place in each.contexts]:
            self.defined[key] = tuple(dict.fromkeys(named))

    def _source_list(self, heading: re.Match[str]) -> Note | None:
        if rest := heading["rest"].strip(" \t\r*_"):
            if len(rest) > _LONGEST_ENTRY and "](" not in rest:
                return None
            # "Reference: QX7" gives a booking's, and "- Source: the sender" explains a field.
            is_plain = heading["word"].lower() != "reference" and not re.match(
                r"\s*[-*] ", heading[0]
            )
            is_note = self._is_source(rest) or (is_plain and not _SENTENCE.search(rest))
            return self._note(*heading.span(), self._entry(rest)) if is_note else None
        entries = list(self._entries(heading.end()))
        is_last = bool(entries) and len(self.text) - entries[-1].end() < _LONGEST_ENTRY // 3
        if entries and not is_last and not any(self._is_source(each[0]) for each in entries):
            return None
        cited: list[_Cited] = []
        for entry in entries:
            named = self._entry(entry["name"].strip())
            if key := entry["key"] or entry["rank"]:
                self._define(key, named)
            if entry["key"] and not any(each.checkable for each in named):
                named = self._marker(entry["key"])
            cited += named
        return self._note(heading.start(), entries[-1].end() if entries else heading.end(), cited)

    def _entries(self, position: int) -> Iterator[re.Match[str]]:
        while entry := _ENTRY.match(self.text, position):
            is_item = entry["bullet"] or entry["key"] or entry["rank"]
            name = entry["name"].strip()
            is_name = name.startswith(("[", "http")) or self.names.by_name(name)
            if not (is_item or is_name or re.fullmatch(FILE, name)):
                return
            yield entry
            position = entry.end()

    def _is_source(self, words: str) -> bool:
        name = words.strip().lstrip("-*+• ").rstrip(".")
        return bool(_SOURCE_LIKE.search(name) or _LOCATOR.search(name) or self.names.by_name(name))

    def _entry(self, words: str) -> list[_Cited]:
        """Read what is known to name sources: markers and links, or else names and pages."""
        if whole := self.names.by_name(words):
            return [_Cited(words, whole)]
        notes = self._inline(words, 0, len(words), asides=False)
        marked = [_Cited(c.id, c.contexts, c.checkable) for note in notes for c in note.citations]
        if marked:
            return marked
        files = re.findall(FILE, words) if "://" not in words else []
        parts = files or re.split(r"[,;，、]| [-–—] ", _LOCATOR.sub("", words))
        names = [name for part in parts if (name := part.strip(" \t\r*_.:()\"'“”`"))]
        cited = [self._name(name, certain=bool(files) and self.names.has_files) for name in names]
        return [each for each in cited if each.checkable] or [self._unchecked(words)]

    def _inline(self, text: str, position: int, end: int, asides: bool = True) -> Iterator[Note]:
        while match := _MARKUP.search(text, position, end):
            position = match.end()
            if match["aside"]:
                if asides and (cited := self._aside(match["aside"])):
                    position = match.end("aside") + 1
                    yield self._note(match.start(), position, cited)
            elif match["link"] and not match["image"]:
                if cited := self._link(match["label"], match["link"]):
                    is_prose = not _POINTER.fullmatch(match["label"])
                    yield self._note(*match.span(), cited, is_prose)
            elif match["word"] or match["ordinal"]:
                if cited := self._mention(match):
                    yield self._note(*match.span(), cited, in_sentence=True)
            elif (cited := self._symbol(match)) or match["opaque"]:
                yield self._note(*match.span(), cited)

    def _symbol(self, match: re.Match[str]) -> list[_Cited]:
        if match["marker"]:
            return self._marker(match["marker"])
        if match["ragflow"]:
            return self._marker(f"ID:{match['ragflow']}")
        if match["opaque"] and not match["opaque"].startswith("[cite_"):
            named = self.names.by_name(match["file"] or "")
            return [_Cited(match["file"], named) if named else self._unchecked(match["opaque"])]
        if match["raised"]:
            cited = self._number(int(match["raised"].translate(_RAISED)), "")
            is_power = re.search(
                r"(?:met(?:er|re)|inch|feet|mile)e?s?$", match.string[: match.start()][-8:]
            )
            return [] if is_power else [cited if cited.contexts else self._unchecked(cited.id)]
        named = self.names.by_name(match["url"] or "")
        return [_Cited(match["url"], named)] if named else []

    def _marker(self, marker: str) -> list[_Cited]:
        if named := self.names.by_name(marker):
            return [_Cited(marker, named)]
        cited, word, rest = [], "", _LOCATOR.sub("", marker)
        for part in filter(None, map(str.strip, re.split("[,;，、]| and | & ", rest))):
            prefix = _PREFIX.match(part)
            word = prefix[0] if prefix else word
            name = part[prefix.end() :] if prefix else part
            is_glued = prefix and not re.search("[ :#^]", word)
            if is_glued and (self.names.has_serial_ids or self.names.by_name(part)):
                cited.append(self._name(part, certain=True))
            elif numbers := _NUMBERS.fullmatch(name):
                first, last = int(numbers[1]), int(numbers[2] or numbers[1])
                if first == 0 and not word and not self.names.by_name("0"):
                    return []  # an index such as a[0], or an interval such as [0, 1]
                spanned = range(first, last + 1) if 0 < last - first <= _LONGEST_RANGE else [first]
                found = [self._number(number, word) for number in spanned]
                cited += [found[0]._replace(id=part)] if is_glued else found
            else:
                is_id = " " not in name and bool(prefix or _ID.fullmatch(name))
                each = self._name(name, certain=is_id and self.names.has_names)
                cited += [each] if each.checkable or is_id or prefix else []
        return cited or ([self._unchecked(marker)] if rest != marker else [])

    def _aside(self, aside: str) -> list[_Cited]:
        """Read words in brackets, such as "(see Passage 2)" or "(Handbook, p. 3)"."""
        opener = _ASIDE_OPENER.match(aside)
        body = aside[opener.end() if opener else 0 :].strip(" *_.")
        name = _LOCATOR.sub("", body).strip(" ,;")
        has_page = name != body and len(name.split()) <= 6 and not re.search(r"[$€£%]", name)
        is_link = body.startswith("[") and _MARKUP.fullmatch(body)
        is_named = (len(name) > 3 or "." in name) and self.names.by_name(name)
        if (opener and opener["source"]) or is_named or _ASIDE_BODY.fullmatch(name):
            return self._entry(body)
        if is_link:
            return [each for each in self._entry(body) if each.checkable]
        return self._entry(body) if has_page and not name[:1].islower() else []

    def _link(self, label: str, link: str) -> list[_Cited]:
        if named := self.names.by_name(link):
            return [_Cited(link, named)]
        if _POINTER.fullmatch(label) and "://" not in link:  # such as [1](#note-1)
            return self._marker(label.strip("[]")) or [self._unchecked(link)]
        is_quoted = link in self.names.urls or (
            "://" not in link and any(link in each.text for each in self.names.contexts)
        )
        return [] if is_quoted or link.startswith(("#", "mailto:")) else [_Cited(link, ())]

    def _mention(self, match: re.Match[str]) -> list[_Cited]:
        """Read "passage 2" or "the second document" in a sentence, where it may mean anything."""
        word = (match["word"] or match["noun"]).lower()
        before = match.string[max(0, match.start() - 6) : match.start()].lower()
        after = match.string[match.end() : match.end() + 40]
        is_cited = word in ("passage", "excerpt", "snippet") or (
            before.endswith(("ng to ", " in ", "from ", "per ", "d on "))
            or re.match(r"(?: also)? (?:says|mentions|\w+s that)\b", after)
        )
        if match["ordinal"]:
            numbers = [ORDINALS.split("|").index(match["ordinal"].lower()) + 1]
        else:
            numbers = [int(number) for number in re.findall(r"\d+", match["numbers"])]
        cited = [self._number(number, f"{word} ") for number in numbers]
        if not is_cited and match.string is self.text:
            return []
        # One context may hold several passages that only the prompt numbered.
        is_certain = len(self.names.contexts) > 1 and (word == "passage" or not is_cited)
        return [each if each.contexts or is_certain else self._unchecked(each.id) for each in cited]

    def _number(self, number: int, word: str) -> _Cited:
        """RAGFlow's `[ID:n]` counts from 0, and so does an answer that has `[Document 0]`."""
        first = 0 if word.lower().startswith("id") or (word and self._counts_from_zero) else 1
        named = (
            self.defined.get(str(number))
            or (self.names.by_name(f"{word}{number}") if word[:1].isalpha() else ())
            or self.names.by_name(str(number))
            or self.names.by_number(number, first)
            or self.names.by_label(f"{word}{number}")
            or (self.names.by_label(str(number)) if len(self.names.contexts) == 1 else ())
        )
        return _Cited(str(number), named)

    @cached_property
    def _counts_from_zero(self) -> bool:
        return bool(_FROM_ZERO.search(self.text))

    def _name(self, name: str, certain: bool) -> _Cited:
        named = self.defined.get(name) or self.names.by_name(name)
        named = named or (self.names.by_label(name) if _ID.fullmatch(name) else ())
        return _Cited(name, named) if named or certain else self._unchecked(name)

    def _unchecked(self, name: str) -> _Cited:
        return _Cited(name, self.names.every, checkable=False)

    def _note(
        self, start: int, end: int, cited: Sequence[_Cited], in_sentence: bool = False
    ) -> Note:
        placed = (Citation(each.id, start, end, each.contexts, each.checkable) for each in cited)
        return Note(start, end, tuple(placed), in_sentence)


def _page(name: str) -> str:
    return name.partition("#")[0].rstrip("/") if "://" in name else name


def _title(name: str) -> str:
    """Return what `docs/Staff_Handbook.pdf#page=2` and "staff handbook" have in common."""
    file = re.split(r"[/\\]", name.partition("#")[0].rstrip("/"))[-1]
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"\.[a-z]{2,4}$", "", file.casefold())))


def _is_rank(name: str) -> bool:
    return name.isdecimal() and len(name) <= 2
