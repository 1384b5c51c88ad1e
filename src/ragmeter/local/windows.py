"""Lay out what the reader sees: the question, the evidence and a few claims, as token numbers.

Each token comes with hints, such as whether its word occurs anywhere in the contexts. They tell
the reader about the parts of a long context that its window has no room for. Training uses this
same layout, so a change here needs new weights.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from enum import IntFlag, auto
from itertools import chain, zip_longest
from typing import NamedTuple

from ragmeter.local.evidence import Evidence, word_runs
from ragmeter.local.terms import terms
from ragmeter.text.tokens import tokens

Spell = Callable[[str], Sequence[int]]  # a word's token numbers

_WRITTEN_WORD = re.compile(r"[^\s|]+")
_START, _SEPARATOR = 1, 2
_CLAIM_TOKENS, _QUESTION_TOKENS, _WORD_TOKENS = 110, 48, 12
_LEAST_EVIDENCE, _MOST_EVIDENCE = 220, 300  # tokens for a whole answer, and for one window


class Hint(IntFlag):
    """What is known about a token's word before the reader sees it."""

    QUESTION = auto()
    CLAIM = auto()
    OPENS_CLAIM = auto()
    # For a word of a claim. A function word has none of the first five.
    IN_NO_CONTEXT = auto()
    IN_CONTEXTS = auto()
    IN_WINDOW = auto()
    IN_BEST_SENTENCE = auto()
    IN_QUESTION = auto()
    PAIR_IN_CONTEXTS = auto()
    TRIPLE_IN_CONTEXTS = auto()
    # For a word of the evidence.
    IN_CLAIMS = auto()
    PAIR_IN_CLAIMS = auto()


class Place(NamedTuple):
    """Where one word of a claim lies among a window's tokens."""

    claim: int
    word: int
    start: int
    end: int


@dataclass
class Window:
    """One pass of the reader. `shown` numbers the sentences of the evidence in it."""

    shown: list[int]
    ids: list[int] = field(default_factory=lambda: [_START])
    hints: list[int] = field(default_factory=lambda: [0])
    places: list[Place] = field(default_factory=list)

    def add(self, ids: Sequence[int], hint: int) -> None:
        self.ids.extend(ids)
        self.hints.extend([hint] * len(ids))


class _Part(NamedTuple):
    """A claim, or as much of a very long one as fits a window."""

    claim: int
    first_word: int
    words: list[str]
    size: int

    @property
    def text(self) -> str:
        return " ".join(self.words)


def lay_out(
    statements: Sequence[str], evidence: Evidence, question: str, spell: Spell
) -> list[Window]:
    """Return the windows in which every word of the statements is read once."""

    def clipped(word: str) -> Sequence[int]:
        return spell(word)[:_WORD_TOKENS]

    groups = _groups(list(_parts(statements, clipped)))
    sizes = [sum(len(clipped(word)) for word in each.text.split()) for each in evidence.sentences]
    windows = []
    for group in groups:
        wanted = max(60 + 1.5 * sum(part.size for part in group), _LEAST_EVIDENCE / len(groups))
        room = min(wanted + 0.05 * sum(sizes), _MOST_EVIDENCE)
        covering = [evidence.covering(part.text, question, 4) for part in group]
        window = Window(_choose(group, covering, evidence, question, sizes, room))
        asked = [number for word in question.split() for number in clipped(word)]
        window.add(asked[-_QUESTION_TOKENS:], Hint.QUESTION)
        _add_evidence(window, group, evidence, clipped)
        window.add([_SEPARATOR], 0)
        for part, best in zip(group, covering, strict=True):
            _add_claim(window, part, _hints(part, best, window, evidence, question), clipped)
        window.add([_SEPARATOR], 0)
        windows.append(window)
    return windows


def _parts(statements: Sequence[str], spell: Spell) -> Iterator[_Part]:
    for claim, statement in enumerate(statements):
        words, first, size = statement.split(), 0, 0
        for index, word in enumerate(words):
            if size + len(spell(word)) > _CLAIM_TOKENS:
                yield _Part(claim, first, words[first:index], size)
                first, size = index, 0
            size += len(spell(word))
        if size:
            yield _Part(claim, first, words[first:], size)


def _groups(parts: Sequence[_Part]) -> list[list[_Part]]:
    """Deal the parts into as few windows as they need, of about equal size."""
    total = sum(part.size for part in parts)
    if not total:
        return []
    even = total / math.ceil(total / _CLAIM_TOKENS)
    groups: dict[int, list[_Part]] = {}
    before = 0
    for part in parts:
        groups.setdefault(int((before + part.size / 2) / even), []).append(part)
        before += part.size
    return list(groups.values())


def _choose(
    group: Sequence[_Part],
    covering: Sequence[list[int]],
    evidence: Evidence,
    question: str,
    sizes: Sequence[int],
    room: float,
) -> list[int]:
    """Fill the room with sentences. The claims take turns, so each gets its best one first."""
    if sum(sizes) <= room:
        return list(range(len(sizes)))
    wishes = []
    for part, best in zip(group, covering, strict=True):
        ranked = evidence.ranked(part.text, question)
        around = [other for index in best[:2] for other in evidence.neighbours(index)]
        wanted = [*evidence.with_antecedents(best[:2]), *best, *ranked[:3], *around, *ranked[3:8]]
        wishes.append(dict.fromkeys(wanted))
    shown: list[int] = []
    for index in dict.fromkeys(chain.from_iterable(zip_longest(*wishes))):
        if index is not None and (not shown or sizes[index] <= room):
            shown.append(index)
            room -= sizes[index]
    return sorted(shown)


def _add_evidence(window: Window, group: Sequence[_Part], evidence: Evidence, spell: Spell) -> None:
    claimed = {term for part in group for term in terms(part.text)}
    runs = {run for part in group for run in word_runs(tokens(part.text))}
    limit = len(window.ids) + _MOST_EVIDENCE
    for index in window.shown:
        words = evidence.sentences[index].text.split()
        for word, copied in zip(words, _copied(words, runs), strict=True):
            hint = Hint.PAIR_IN_CLAIMS.value if copied else 0
            if not claimed.isdisjoint(terms(word)):
                hint |= Hint.IN_CLAIMS.value
            if len(window.ids) < limit:
                window.add(spell(word), hint)


def _hints(
    part: _Part, best: Sequence[int], window: Window, evidence: Evidence, question: str
) -> Iterator[Hint]:
    sources = {
        Hint.IN_CONTEXTS: evidence.terms,
        Hint.IN_WINDOW: set().union(*(evidence.terms_of[index] for index in window.shown)),
        Hint.IN_BEST_SENTENCE: evidence.terms_of[best[0]] if best else set(),
        Hint.IN_QUESTION: set(terms(question)),
    }
    for word, copied in zip(part.words, _copied(part.words, evidence.word_runs), strict=True):
        hint = Hint.CLAIM
        if own := terms(word):
            joined = terms(word.replace("-", ""))
            for source, known in sources.items():
                if known.issuperset(own) or (joined and known.issuperset(joined)):
                    hint |= source
            if Hint.IN_CONTEXTS not in hint:
                hint |= Hint.IN_NO_CONTEXT
        if copied >= 2:
            hint |= Hint.PAIR_IN_CONTEXTS
        if copied >= 3:
            hint |= Hint.TRIPLE_IN_CONTEXTS
        yield hint


def _add_claim(window: Window, part: _Part, hints: Iterator[Hint], spell: Spell) -> None:
    for index, (word, hint) in enumerate(zip(part.words, hints, strict=True)):
        start = len(window.ids)
        window.add(spell(word), hint if index else hint | Hint.OPENS_CLAIM)
        if len(window.ids) > start:
            window.places.append(Place(part.claim, part.first_word + index, start, len(window.ids)))


def _copied(words: Sequence[str], runs: set[tuple[str, ...]]) -> list[int]:
    """Return for each word the length of the longest of the runs that it lies in, or 0."""
    flat = [(index, token) for index, word in enumerate(words) for token in tokens(word)]
    plain = [token for _, token in flat]
    lengths = [0] * len(words)
    for length in (2, 3):
        for start in range(len(flat) - length + 1):
            if tuple(plain[start : start + length]) in runs:
                for index, _ in flat[start : start + length]:
                    lengths[index] = length
    return lengths


def word_spans(statement: str, answer: str, start: int, end: int) -> list[tuple[int, int] | None]:
    """Find each word of a statement in its span of the answer. A borrowed word has no place."""
    written = [match.span() for match in _WRITTEN_WORD.finditer(answer, start, end)]
    ours, theirs = statement.split(), [answer[first:last] for first, last in written]
    spans: list[tuple[int, int] | None] = [None] * len(ours)
    matcher = SequenceMatcher(None, _folded(ours), _folded(theirs), autojunk=False)
    for own, other, size in matcher.get_matching_blocks():
        spans[own : own + size] = written[other : other + size]
    return spans


def _folded(words: Sequence[str]) -> list[str]:
    return [next(iter(tokens(word)), word) for word in words]
