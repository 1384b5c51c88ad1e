"""Recognise refusals in plain text, and find what an answer asserts besides them."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from ragmeter.text import refusal_phrases as phrases
from ragmeter.text.sentences import Span, sentence_spans, trim
from ragmeter.text.tokens import without_punctuation

_HEAD = 240  # a pure refusal declines within this many characters
_LONGEST = 1500  # and is never longer than this


def is_refusal(text: str, question: str = "") -> bool:
    """Say whether `text` declines to answer and asserts nothing else.

    "I can't find the price, but it ships in 2 days" is no refusal: its second half is a claim.
    """
    if len(text) > _LONGEST or not _may_decline(_plain(text[:_HEAD])):
        return False
    declined = False
    for sentence in sentence_spans(text):
        for start, end in _parts(text, sentence):
            if _declines(text[start:end]):
                declined = True
            elif not _is_small_talk(text[start:end]):
                return False
    return declined


def asserted_spans(text: str, sentence: Span) -> list[Span]:
    """Return what is left of a sentence without its refusals, questions and pleasantries."""
    parts = list(_parts(text, sentence))
    kept = [span for span in parts if not _asserts_nothing(text[slice(*span)])]
    if len(kept) < len(parts):
        return kept
    return [] if len(parts) > 1 and _is_small_talk(text[slice(*sentence)]) else [sentence]


def _asserts_nothing(part: str) -> bool:
    return _is_small_talk(part) or _declines(part)


def _may_decline(plain: str) -> bool:
    """A cheap test that nearly every ordinary answer fails."""
    words = without_punctuation(plain).split()
    if not _NEGATIONS.isdisjoint(words) and not _TOPICS.isdisjoint(words):
        return True
    if len(words) <= 4 and not _BARE.isdisjoint(words):
        return True
    return not plain.isascii() and _pattern(phrases.OTHER_CUES).search(plain) is not None


_NEGATIONS = frozenset(phrases.NEGATIONS.encode().split())
_TOPICS = frozenset(phrases.TOPICS.encode().split())
_TURN_WORDS = frozenset(phrases.TURN_WORDS.encode().replace(b"|", b" ").split())
_BARE = frozenset(phrases.BARE.encode().split())


def _parts(text: str, sentence: Span) -> Iterator[Span]:
    """Cut a sentence where it may turn from declining to asserting."""
    start, end = sentence
    for turn in _turns(text, start, end):
        if turn.start() > start:
            yield trim(text, start, turn.start())
        start = turn.end()
    yield trim(text, start, end)


def _turns(text: str, start: int, end: int) -> Iterable[re.Match[str]]:
    part = text[start:end]
    if part.isascii() and ";" not in part and " - " not in part:
        words = without_punctuation(part.lower()).split()
        if _TURN_WORDS.isdisjoint(words) and not _pattern(phrases.COMMA_TURNS, re.I).search(part):
            return ()
    return _pattern(phrases.TURNS, re.IGNORECASE).finditer(text, start, end)


def _declines(part: str) -> bool:
    plain = _plain(part)
    return _may_decline(plain) and _pattern(phrases.DECLINES).search(plain) is not None


def _is_small_talk(part: str) -> bool:
    plain = _plain(part).strip(' \t\n*_>"”.!,。！，、।')
    if not any(map(str.isalnum, plain)) or _pattern(phrases.PLEASANTRIES).fullmatch(plain):
        return True
    return plain.endswith(("?", "？", "؟")) and not _pattern(phrases.TELLING).search(plain)


def _plain(text: str) -> str:
    return text.lower().replace("’", "'").replace(" ' ", "'").replace(" n't", "n't")


@cache
def _pattern(source: str, flags: int = re.DOTALL) -> re.Pattern[str]:
    return re.compile(source, flags)
