"""Cut contexts into sentences, and pick the few that a model should read for a claim."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from ragmeter.local.structured import find_record, record_lines
from ragmeter.local.terms import terms
from ragmeter.records.case import Turn
from ragmeter.text.blocks import table_row, with_headers
from ragmeter.text.sentences import bounded
from ragmeter.text.tokens import tokens

_LONGEST = 450  # characters; a longer sentence is cut into several
_JOINS = re.compile(r",? (?:and|but|while) |; |[，、；]")
_ITEM = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s")
_COMPOUND = re.compile(r"\b([A-Za-z]{1,12})(?:-| (?=[A-Z][a-z]{1,2}\b))([A-Za-z]{1,12})\b")
_REFERS_BACK = re.compile(r"\W*(?:it|its|he|his|she|her|they|their|this|these|that|such)\b", re.I)


class Sentence(NamedTuple):
    """A span of a context, with the text that the model reads for it."""

    context: int
    start: int
    end: int
    text: str
    is_record: bool = False


class Evidence:
    """The sentences of one response's contexts. Methods pass them around by number."""

    def __init__(self, contexts: Sequence[str]) -> None:
        self._contexts = contexts
        self.sentences = [
            sentence for index, text in enumerate(contexts) for sentence in _sentences(index, text)
        ]
        self.terms_of = [self._terms(sentence) for sentence in self.sentences]
        self._holding: dict[str, list[int]] = defaultdict(list)
        for index, each in enumerate(self.terms_of):
            for term in each:
                self._holding[term].append(index)
        self.terms = set(self._holding)

    def covering(self, claim: str, topic: str, most: int) -> list[int]:
        """Choose sentences one by one, each holding the most of the claim's remaining words.

        Words of the `topic` only break ties. The best sentence comes first.
        """
        wanted = set(terms(claim)) & self.terms
        relevance = self._relevance(claim, topic)
        chosen: list[int] = []
        while wanted and len(chosen) < most:
            gains = {
                index: weight * (1.5 if self._touches(index, chosen) else 1)
                + 0.3 * relevance[index]
                for index, weight in sorted(self._weights(wanted).items())
            }
            chosen.append(max(gains, key=gains.__getitem__))
            wanted -= self.terms_of[chosen[-1]]
        return chosen or self.ranked(claim, topic)[:1]

    def ranked(self, claim: str, topic: str) -> list[int]:
        """Return every sentence, the most relevant first."""
        relevance = self._relevance(claim, topic)
        return sorted(range(len(relevance)), key=relevance.__getitem__, reverse=True)

    def with_antecedents(self, chosen: Sequence[int]) -> list[int]:
        """Add what each sentence leans on: the one before a pronoun, and its list's heading."""
        before = [
            index - 1
            for index in chosen
            if _REFERS_BACK.match(self.sentences[index].text) and self._touches(index, [index - 1])
        ]
        headings = [self._headings[index] for index in chosen if index in self._headings]
        return [*chosen, *before, *headings]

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
        return self._quotable.get(_bare(claim))

    @cached_property
    def _quotable(self) -> dict[str, int]:
        found: dict[str, int] = {}
        for index, (context, start, end, text, is_record) in enumerate(self.sentences):
            written = self._contexts[context][start:end]
            is_lone_row = text != written and not is_record and not self.neighbours(index)
            for each in filter(None, map(_bare, written.split("|") if is_lone_row else [text])):
                found.setdefault(each, index)
        return found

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

    @cached_property
    def word_runs(self) -> set[tuple[str, ...]]:
        """Every run of two or three tokens within a sentence."""
        return {run for sentence in self.sentences for run in word_runs(tokens(sentence.text))}

    @cached_property
    def _headings(self) -> dict[int, int]:
        """Map each sentence to the Markdown heading above it, and an item to its introduction."""
        headings, heading, introduction = {}, None, None
        for index, sentence in enumerate(self.sentences):
            if not self._touches(index, [index - 1]):
                heading = introduction = None
            if sentence.text.startswith("#"):
                heading, introduction = index, None
            elif introduction is not None and _ITEM.match(sentence.text):
                headings[index] = introduction
            elif heading is not None:
                headings[index] = heading
            if sentence.text.rstrip("*").endswith(":"):
                introduction = index
        return headings

    def _terms(self, sentence: Sentence) -> set[str]:
        """A record's line counts as it was written too, and "Wi-Fi" also as "WiFi"."""
        written = self._contexts[sentence.context][sentence.start : sentence.end]
        found = set(terms(sentence.text))
        if written != sentence.text:
            found.update(terms(written))
        for first, second in _COMPOUND.findall(sentence.text):
            found.update(terms(first + second))
        return found

    def _relevance(self, claim: str, topic: str) -> list[float]:
        """Weigh the words that each sentence shares with the claim, rare ones most."""
        relevance = [0.0] * len(self.sentences)
        for text, share in ((claim, 1.0), (topic, 0.3)):
            for index, weight in self._weights(set(terms(text))).items():
                relevance[index] += share * weight
        return relevance

    def _weights(self, wanted: set[str]) -> dict[int, float]:
        weights: dict[int, float] = defaultdict(float)
        for term in sorted(wanted & self.terms):  # sorted, so that the sums are the same each run
            rarity = math.log(1 + len(self.sentences) / len(self._holding[term]))
            for index in self._holding[term]:
                weights[index] += rarity
        return weights

    def _touches(self, index: int, others: Iterable[int]) -> bool:
        context = self.sentences[index].context
        return any(
            abs(other - index) == 1
            and 0 <= other < len(self.sentences)
            and self.sentences[other].context == context
            for other in others
        )


def earlier_turns(history: Sequence[Turn]) -> str:
    """Return the user's last two turns, which a follow-up question leans on."""
    return " ".join([turn.content for turn in history if turn.role == "user"][-2:])


def word_runs(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Yield every run of two or three words."""
    yield from pairwise(words)
    yield from zip(words, words[1:], words[2:], strict=False)


def _sentences(context: int, text: str) -> Iterator[Sentence]:
    """Cut a context into sentences, the rows of its tables and the lines of its records."""
    position = 0
    while position < len(text):
        record = find_record(text, position)
        prose = text[position:record]
        for span, header in with_headers(prose):
            for start, end in bounded(prose, span, _LONGEST):
                words = table_row(header, prose[start:end]) if header else prose[start:end]
                yield Sentence(context, position + start, position + end, words)
        if record is None:
            return
        lines, position = record_lines(text, record, _LONGEST)
        yield from (Sentence(context, *line, is_record=True) for line in lines)


def _bare(text: str) -> str:
    return " ".join(text.strip().rstrip(".").casefold().split())


def _triples(text: str) -> set[tuple[str, ...]]:
    words = tokens(text)
    return set(zip(words, words[1:], words[2:], strict=False))
