"""Rates how far chunks and sentences bear on a question, and cuts a ranking to a budget."""

import math
import re
from collections.abc import Iterator, Sequence, Set
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from ragmeter.pipeline.chunks import HEADING, Chunk
from ragmeter.pipeline.keywords import Analyser
from ragmeter.text.sentences import sentence_spans, sentences

# Words that frame a question. A document that answers it rarely repeats them.
FRAMING = (
    "many much long often far big large kind type sort name call happen need get got go take make "
    "use way possible able want know tell explain describe please could would might may must let "
    "us thing something anything someone anyone one exactly also ever still hi hello hey thanks "
    "thank quick question wondering whose mean minimum maximum length size amount number cost"
)
_FRAMING_WEIGHT = 0.2
_BACKGROUND_WEIGHT = 0.25
_UNKNOWN_NAME_WEIGHT = 1.5
_NAME = re.compile(r"\b[A-Za-z]+-?\d\w*|(?<=[\w,] )[a-z]?[A-Z]\w+")
# What a question's word is worth to a sentence when it is only close by.
_IN_HEADING, _NEXT_DOOR, _IN_CHUNK = 0.7, 0.4, 0.25
FENCES = ("```", "~~~")
_FRAGMENT = 0.85  # for the tail of a sentence, and for code without the words that lead into it
_TABLE_RULE = re.compile(r"[|: -]+")

_NUMBER = (
    r"\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|"
    r"(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|billion|dozen|half|"
    r"once|twice|every|daily|weekly|monthly|unlimited|free)"
)
_TIME = r"\d|\b(?:centur|decade|year|month|week|day|hour|after|before|during|when|until|since)"
# What a question asks for, and what a sentence must hold to give it.
_EXPECTED = [
    (re.compile(asks, re.IGNORECASE), re.compile(gives, re.IGNORECASE))
    for asks, gives in (
        (r"\bhow (?:many|much|long|often|old|far|big|large|fast|soon|heavy|high)\b", _NUMBER),
        (r"\b(?:percent(?:age)?|price|cost|limit|maximum|minimum|number|port|size)\b", _NUMBER),
        (r"^\W*when\b|\b(?:what|which) (?:year|date|day|time|century|decade|month)\b", _TIME),
    )
]


class Hit(Struct, frozen=True):
    """A retrieved chunk. `relevance` is the reranker's opinion from 0 to 1, if it was asked."""

    chunk: Chunk
    score: float
    relevance: float | None = None


class RatedSentence(Struct, frozen=True):
    """A sentence of the hit at `rank`, and the share of the question that it accounts for.

    `topic` holds the terms of its headings, and `header` the first line of its table.
    """

    rank: int
    start: int
    end: int
    text: str
    terms: Set[str]
    topic: Set[str]
    header: str
    fit: float


class Question:
    """A question as weighted terms: the fewer of the `size` chunks hold one, the more it weighs.

    A name or a code that the corpus never mentions weighs most. Any other unseen word may only be
    the asker's own wording, which is likelier in a small corpus, where `novelty` is high.
    The sentences around a message's last question are background, which counts only if it matches.
    """

    def __init__(
        self, text: str, analyse: Analyser, counts: dict[str, int], size: int, novelty: float
    ) -> None:
        self.text, self.analyse, self.terms = text, analyse, frozenset(counts)
        framing = analyse.term_set(FRAMING)
        cased = not text.isupper() and not text.istitle()
        names = analyse.term_set(" ".join(_NAME.findall(text))) if cased else frozenset()
        asking = [sentence for sentence in sentences(text) if sentence.endswith(("?", "？"))]
        asked = analyse.term_set(asking[-1]) if asking else self.terms
        essential = asked if asked - framing else self.terms
        self._weights = {}
        for term, count in counts.items():
            weight = math.log(1 + (size - count + 0.5) / (count + 0.5))
            if term in framing:
                weight *= _FRAMING_WEIGHT
            elif not count:
                weight *= _UNKNOWN_NAME_WEIGHT if term in names else max(1 - novelty, 0.4)
            self._weights[term] = weight * (1 if term in essential else _BACKGROUND_WEIGHT)
        self._total = sum(self._weights[term] for term in self.terms & essential) or 1.0
        self._pairs = set(pairwise(counts))
        self._expected = next((gives for asks, gives in _EXPECTED if asks.search(text)), None)

    def share(self, terms: Set[str]) -> float:
        """Return the share of the question's weight that these terms hold. Background is extra."""
        return sum(weight for term, weight in self._weights.items() if term in terms) / self._total

    def coverage(self, chunk: Chunk) -> float:
        return self.share(self.analyse.term_set(chunk.searched))

    def best_sentences(self, hits: Sequence[Hit]) -> list[RatedSentence]:
        """Return every sentence of the hits, other than headings, the likeliest answer first."""
        found = (each for rank, hit in enumerate(hits) for each in self._read(rank, hit.chunk))
        return sorted(found, key=lambda each: -each.fit * _prior(each.rank, hits[each.rank]))

    def _read(self, rank: int, chunk: Chunk) -> Iterator[RatedSentence]:
        spans = sentence_spans(chunk.text)
        texts = [chunk.text[start:end] for start, end in spans]
        terms = [self.analyse.term_set(text) for text in texts]
        whole = self.analyse.term_set(chunk.searched)
        heading = self.analyse.term_set(chunk.heading)
        title = self.analyse.term_set(chunk.heading.partition(" > ")[0])
        header = ""
        for at, text in enumerate(texts):
            if HEADING.match(text):
                heading = heading if at == 0 else title | terms[at]
                continue
            in_table = text.startswith("|")
            if in_table and at + 1 < len(texts) and _TABLE_RULE.fullmatch(texts[at + 1]):
                header = text
                continue
            if not terms[at]:
                continue
            header = header if in_table else ""
            own = terms[at] | self.analyse.term_set(header)
            near = own if in_table else own.union(*terms[max(at - 1, 0) : at + 2])
            fit = self._fit(own, heading, near, whole) * self._form(text)
            fit *= _FRAGMENT if (at == 0 and chunk.continued) or text.startswith(FENCES) else 1
            yield RatedSentence(rank, *spans[at], text, own, heading, header, fit)

    def _fit(self, own: Set[str], heading: Set[str], near: Set[str], whole: Set[str]) -> float:
        places = ((own, 1.0), (heading, _IN_HEADING), (near, _NEXT_DOOR), (whole, _IN_CHUNK))
        worth = (
            weight * next((value for terms, value in places if term in terms), 0.0)
            for term, weight in self._weights.items()
        )
        return sum(worth) / self._total

    def _form(self, text: str) -> float:
        """Favour the question's own word order, and the kind of fact that it asks for."""
        shared = len(self._pairs.intersection(pairwise(self.analyse(text))))
        order = 0.85 + 0.15 * shared / len(self._pairs) if self._pairs else 1.0
        return order * (0.7 if self._expected and not self._expected.search(text) else 1.0)


def _prior(rank: int, hit: Hit) -> float:
    """Return how much a hit's sentences count: less with rank, and less if a reranker objects."""
    return (0.6 + 0.4 / (1 + rank)) * (1 if hit.relevance is None else 0.3 + hit.relevance)


FEWEST, MOST = 2, 5
_LARGE_CORPUS = 10_000  # chunks


def adaptive_count(question: Question, hits: Sequence[Hit], corpus_size: int) -> int:
    """Choose 2 to 5 chunks: each reason to doubt the first hit adds one.

    Scores count by their place between the best and the worst of the hits, so that one rule
    serves BM25, cosines, fused ranks and a reranker's logits.
    """
    if len(hits) <= FEWEST:
        return len(hits)
    best, worst = hits[0], hits[-1]
    spread = best.score - worst.score
    closeness = [(hit.score - worst.score) / spread if spread > 0 else 1.0 for hit in hits]
    confidence = question.coverage(best.chunk) if best.relevance is None else best.relevance
    rivals = {hit.chunk.source for hit, near in zip(hits, closeness, strict=True) if near >= 0.4}
    doubts = (
        confidence < 0.6,
        confidence < 0.4,
        closeness[FEWEST] >= 0.25,  # no clear gap after the chunks that are always kept
        len(rivals) > FEWEST,
        corpus_size >= _LARGE_CORPUS,
    )
    return min(FEWEST + sum(doubts), MOST, len(hits))


def compress(question: Question, hits: Sequence[Hit], share: float) -> list[Hit]:
    """Keep the sentences that fit the question best, up to a share of the characters.

    Every chunk keeps its id and its place, even with no sentence left, so the sources do not
    change. Sentences stay word for word and in order, and a table row keeps its header.
    """
    sentences = question.best_sentences(hits)
    if not sentences or not sentences[0].fit:  # found by meaning alone, so words cannot choose
        return list(hits)
    kept: dict[int, list[RatedSentence]] = {}
    room = share * sum(len(hit.chunk.text) for hit in hits)
    for sentence in sentences:
        size = len(sentence.header) + len(sentence.text) + 1
        if not kept or (sentence.fit and size <= room):
            kept.setdefault(sentence.rank, []).append(sentence)
            room -= size
    return [_shortened(hit, kept.get(rank, [])) for rank, hit in enumerate(hits)]


def _shortened(hit: Hit, sentences: list[RatedSentence]) -> Hit:
    ordered = sorted(sentences, key=lambda sentence: sentence.start)
    lines = dict.fromkeys(line for s in ordered for line in (s.header, s.text) if line)
    return replace(hit, chunk=replace(hit.chunk, text="\n".join(lines)))
