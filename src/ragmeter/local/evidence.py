"""Pick the few sentences of the contexts that the entailment model should read for a claim."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from ragmeter.local.terms import terms
from ragmeter.text.claims import table_row, with_headers
from ragmeter.text.sentences import bounded
from ragmeter.text.tokens import tokens

_LONGEST = 450  # characters; a longer sentence is cut into several
_JOINS = re.compile(r",? (?:and|but|while) |; |[，、；]")
_REFERS_BACK = re.compile(r"\W*(?:it|its|he|his|she|her|they|their|this|these|that|such)\b", re.I)


class Sentence(NamedTuple):
    """A span of a context, with the text that the model reads for it."""

    context: int
    start: int
    end: int
    text: str


class Evidence:
    """The sentences of one response's contexts. Methods pass them around by number."""

    def __init__(self, contexts: Sequence[str]) -> None:
        self.sentences = [
            Sentence(
                index, start, end, table_row(header, text[start:end]) if header else text[start:end]
            )
            for index, text in enumerate(contexts)
            for span, header in with_headers(text)
            for start, end in bounded(text, span, _LONGEST)
        ]
        self._terms = [set(terms(sentence.text)) for sentence in self.sentences]
        self._counts = Counter(term for each in self._terms for term in each)
        self.terms = set(self._counts)
        self._contexts = contexts

    def covering(self, claim: str, topic: str, most: int) -> list[int]:
        """Choose sentences one by one, each holding the most of the claim's remaining words.

        Words of the `topic` only break ties. The best sentence comes first.
        """
        wanted = set(terms(claim))
        relevance = self._relevance(claim, topic)
        chosen: list[int] = []
        while len(chosen) < most and (not chosen or wanted & self.terms):
            gains = [
                self._weight(wanted & each) * (1.5 if self._touches(index, chosen) else 1)
                + 0.3 * relevance[index] * bool(not chosen or wanted & each)
                for index, each in enumerate(self._terms)
            ]
            chosen.append(max(range(len(gains)), key=gains.__getitem__))
            wanted -= self._terms[chosen[-1]]
        return chosen

    def ranked(self, claim: str, topic: str) -> list[int]:
        """Return every sentence, the most relevant first."""
        relevance = self._relevance(claim, topic)
        return sorted(range(len(relevance)), key=relevance.__getitem__, reverse=True)

    def with_antecedents(self, chosen: Sequence[int]) -> list[int]:
        """Add the sentence before each one that opens with a pronoun."""
        before = [
            index - 1
            for index in chosen
            if _REFERS_BACK.match(self.sentences[index].text) and self._touches(index, [index - 1])
        ]
        return [*chosen, *before]

    def neighbours(self, index: int) -> list[int]:
        """Return the sentences before and after one, within its context."""
        return [other for other in (index - 1, index + 1) if self._touches(index, [other])]

    def within(self, ranked: Iterable[int], characters: int) -> list[int]:
        """Take sentences in the given order while they fit. The first always does."""
        taken: list[int] = []
        for index in dict.fromkeys(ranked):
            length = len(self.sentences[index].text)
            if not taken or length <= characters:
                taken.append(index)
                characters -= length
        return taken

    def premise(self, chosen: Iterable[int]) -> str:
        """Join sentences in the order of the contexts."""
        return " ".join(" ".join(self.sentences[index].text for index in sorted(chosen)).split())

    def quoting(self, claim: str) -> int | None:
        """Find a sentence that is the claim word for word, or a one-row table with it as a cell."""
        wanted = _bare(claim)
        for index, (context, start, end, text) in enumerate(self.sentences):
            written = self._contexts[context][start:end]
            is_lone_row = text != written and not self.neighbours(index)
            if wanted and wanted in map(_bare, written.split("|") if is_lone_row else [text]):
                return index
        return None

    def splicing(self, claim: str) -> float:
        """Measure how much of a clause is copied, if it is copied from more than one sentence.

        The subject of one sentence with the verb of another has all the right words, and
        entailment models often let it pass.
        """
        scores = [0.0]
        for clause in _JOINS.split(claim):
            own = _triples(clause)
            shared = [own & each for each in self._sentence_triples]
            copied = set().union(*shared)
            if len(own) >= 3 and copied not in shared:
                scores.append((len(copied) / len(own)) ** 2)
        return max(scores)

    @cached_property
    def _sentence_triples(self) -> list[set[tuple[str, ...]]]:
        everything = range(len(self.sentences))
        return [_triples(self.premise(self.with_antecedents([index]))) for index in everything]

    def _relevance(self, claim: str, topic: str) -> list[float]:
        """Weigh the words that each sentence shares with the claim, rare ones most."""
        wanted, around = set(terms(claim)), set(terms(topic))
        return [self._weight(wanted & t) + 0.3 * self._weight(around & t) for t in self._terms]

    def _weight(self, shared: set[str]) -> float:
        return math.fsum(math.log(1 + len(self._terms) / self._counts[term]) for term in shared)

    def _touches(self, index: int, others: Iterable[int]) -> bool:
        context = self.sentences[index].context
        return any(
            abs(other - index) == 1
            and 0 <= other < len(self.sentences)
            and self.sentences[other].context == context
            for other in others
        )


def _bare(text: str) -> list[str]:
    return text.strip().rstrip(".").casefold().split()


def _triples(text: str) -> set[tuple[str, ...]]:
    words = tokens(text)
    return set(zip(words, words[1:], words[2:], strict=False))
