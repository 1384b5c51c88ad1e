"""A corpus as the generator sees it: chunks in a spread-out order, their names, and a search."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, reduce
from math import log
from random import Random
from typing import TypeVar

import numpy as np

from ragmeter.generate.english import CALENDAR, FUNCTION_WORDS, UNITS
from ragmeter.pipeline.chunks import HEADING, Chunk
from ragmeter.pipeline.keywords import Analyser, KeywordIndex
from ragmeter.text.sentences import Span, sentences

T = TypeVar("T")
OnProgress = Callable[
    [str, int, int], None
]  # what is being done, how much is done, and of how much


_CAPITALISED = r"(?:[A-Z]\. )*[A-ZÀ-ÖØ-ÞΑ-ΩА-Я]\w+(?:[-&]\w+)*"
_RUN = re.compile(rf"(?<![\w./-]){_CAPITALISED}(?: (?:(?:of|de|van|von) )?{_CAPITALISED})*")
_WORD = re.compile(r"(?<=[a-zà-ÿа-я,] )\w+")
_OPENING = re.compile(r"(?:^|[:?.|])\W*$")
_LONGEST = 5
_NO_NAMES = CALENDAR | UNITS


def tracked(items: Sequence[T], doing: str, progress: OnProgress) -> Iterator[T]:
    """Yield the items, and report each one once it has been dealt with."""
    for done, item in enumerate(items, 1):
        yield item
        progress(doing, done, len(items))


class NameFinder:
    """Finds names by their capitals. The whole corpus tells a name from a sentence's first word."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._inner = {word for text in texts for word in _WORD.findall(text)}

    def spans(self, sentence: str) -> Iterator[Span]:
        for run in _RUN.finditer(sentence):
            words = run[0].split()
            opens = _OPENING.search(sentence[max(run.start() - 8, 0) : run.start()])
            if words[0].lower() in FUNCTION_WORDS or (opens and not self._opens_name(words)):
                words = words[1:]
            if words and words[0][0].isupper() and len(words) <= _LONGEST:
                name = " ".join(words)
                if name.lower() not in FUNCTION_WORDS and name not in _NO_NAMES:
                    yield run.end() - len(name), run.end()

    def within(self, sentence: str) -> list[str]:
        return list(dict.fromkeys(sentence[start:end] for start, end in self.spans(sentence)))

    def is_common(self, word: str) -> bool:
        """Tell whether the word is also an ordinary one, as "Park" is and "Tesla" is not."""
        return word.lower() in self._inner

    def _opens_name(self, words: list[str]) -> bool:
        if len(words) > 1:
            return words[0] in self._inner or not self.is_common(words[0])
        return words[0] in self._inner and not self.is_common(words[0])


class IndexedCorpus:
    """A corpus's chunks, with a keyword search and the names that they mention.

    Any first part of `chunks` is a fair sample: one chunk of each source, then by their size.
    """

    def __init__(self, chunks: Sequence[Chunk], seed: int, progress: OnProgress) -> None:
        self.seed, self._progress = seed, progress
        self.chunks = _spread(chunks, self.random("chunks"))
        self.names = NameFinder(chunk.text for chunk in chunks)
        self.terms = Analyser("english")
        self._index = KeywordIndex(
            [self.terms(chunk.searched) for chunk in tracked(self.chunks, "indexing", progress)]
        )

    def random(self, *purpose: object) -> Random:
        """Return the same stream of numbers for the same seed and purpose."""
        return Random(repr((self.seed, *purpose)))

    def search(self, question: str, count: int, *, every_term: bool = False) -> list[Chunk]:
        """Return the best of the chunks that hold some term of the question, or every one."""
        terms = self.terms(question)
        scores = self._index.scores(terms)
        found = np.flatnonzero(scores)
        if every_term:
            found = reduce(np.intersect1d, map(self._index.holders, terms), found)
        return [self.chunks[at] for at in found[np.argsort(-scores[found], kind="stable")[:count]]]

    def weights(self, text: str) -> dict[str, float]:
        """Return the terms of a text. The fewer chunks hold one, the more it weighs."""
        counts = self._index.counts(self.terms(text))
        return {term: log(1 + len(self.chunks) / (count + 0.5)) for term, count in counts.items()}

    def rarity(self, word: str) -> float:
        return max(self.weights(word).values(), default=0.0)

    @cached_property
    def mentions(self) -> dict[str, list[Chunk]]:
        """The chunks that hold each name, in the order in which the spread first meets them."""
        found = defaultdict(list)
        for chunk in tracked(self.chunks, "finding names", self._progress):
            names = (name for sentence in statements(chunk) for name in self.names.within(sentence))
            for name in dict.fromkeys(names):
                found[name].append(chunk)
        return dict(found)


@cache
def statements(chunk: Chunk) -> list[str]:
    """Return a chunk's sentences, without headings, code blocks and the end of an earlier one."""
    found = sentences(chunk.text)
    if chunk.continued:
        found = found[1:]
    return [
        text for text in found if not HEADING.match(text) and not text.startswith(("```", "~~~"))
    ]


def one_per_source(chunks: Iterable[Chunk]) -> list[Chunk]:
    firsts: dict[str, Chunk] = {}
    for chunk in chunks:
        firsts.setdefault(chunk.source, chunk)
    return list(firsts.values())


def _spread(chunks: Sequence[Chunk], random: Random) -> list[Chunk]:
    by_source = defaultdict(list)
    for chunk in sorted(chunks, key=lambda chunk: chunk.id):
        by_source[chunk.source].append(chunk)
    places = {}
    for own in by_source.values():
        random.shuffle(own)
        for at, chunk in enumerate(own):
            places[chunk.id] = (
                at > 0,
                (at + random.random()) / len(own) if at else random.random(),
            )
    return sorted(chunks, key=lambda chunk: places[chunk.id])
