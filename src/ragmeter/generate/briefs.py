"""What to write a question about. Each kind of case has a finite stream of briefs."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice, permutations

from ragmeter.generate.corpus import IndexedCorpus, one_per_source, statements
from ragmeter.generate.english import FUNCTION_WORDS, TITLES, is_verb
from ragmeter.pipeline.chunks import Chunk

_MOST_TURNS = 12
_MOST_PAIRS = 12
# A system that shows five passages can cover all of a topic, and half of a whole corpus.
_TOPIC_SOURCES = range(2, 6)
_CORPUS_SOURCES = range(2, 11)
_TOPIC_MENTIONS = range(2, 16)
_MOST_TOPICS = 5000  # each costs a search of the whole corpus
_NOUN = re.compile(r"\b(?:[Tt]he|[Aa]n?|of|your|each|every) ([a-z]{5,})\b")


@dataclass(frozen=True)
class Brief:
    """The chunks for one question.

    `name` is the entity that links them, the overview's topic, or the full name for which the
    question uses the ambiguous `alias`. `turn` counts the earlier briefs of this kind on the chunk.
    """

    kind: str
    chunks: tuple[Chunk, ...]
    name: str = ""
    alias: str = ""
    turn: int = 0


@dataclass(frozen=True)
class DraftQuestion:
    """A question as written, before it is checked. `evidence` has a phrase for each chunk."""

    question: str
    reference: str = ""
    evidence: list[str] = field(default_factory=list)


def _each_chunk(kind: str, corpus: IndexedCorpus, *, backwards: bool = False) -> Iterator[Brief]:
    distinct: dict[tuple[str, str], Chunk] = {}  # a copy could only repeat the questions
    for chunk in corpus.chunks:
        distinct.setdefault((chunk.heading, chunk.text), chunk)
    for turn in range(_MOST_TURNS):
        for chunk in reversed(distinct.values()) if backwards else distinct.values():
            if statements(chunk):
                yield Brief(kind, (chunk,), turn=turn)


def _multi_hop(corpus: IndexedCorpus) -> Iterator[Brief]:
    """Pair chunks through a name that few chunks hold, preferring pairs across sources."""
    links = {name: held for name, held in corpus.mentions.items() if 2 <= len(held) <= 8}
    for across in (True, False):
        for turn in range(_MOST_PAIRS):
            for name, held in links.items():
                pairs = (
                    (first, second)
                    for first, second in permutations(held, 2)
                    if (first.source != second.source) == across
                )
                if pair := next(islice(pairs, turn, None), None):
                    yield Brief("multi_hop", pair, name)


def _overview(corpus: IndexedCorpus) -> Iterator[Brief]:
    """Offer the whole corpus if it is small, then the names and nouns that a few sources share."""
    firsts = one_per_source(chunk for chunk in corpus.chunks if statements(chunk))
    if len(firsts) in _CORPUS_SOURCES:
        yield Brief("overview", tuple(firsts))
    for name in islice(_topics(corpus), _MOST_TOPICS):
        held = one_per_source(corpus.search(name, 50, every_term=True))
        written = rf"\b{re.escape(name)}\b"
        if len(held) in _TOPIC_SOURCES and all(
            re.search(written, " ".join(statements(chunk))) for chunk in held
        ):
            yield Brief("overview", tuple(held), name)


def _topics(corpus: IndexedCorpus) -> Iterator[str]:
    shared = [name for name, held in corpus.mentions.items() if len(held) in _TOPIC_MENTIONS]
    yield from sorted(shared, key=lambda name: (len(corpus.mentions[name]) < 3, " " not in name))
    nouns = Counter(noun for chunk in corpus.chunks for noun in _NOUN.findall(chunk.text))
    for noun, count in nouns.items():
        if count in _TOPIC_MENTIONS and noun not in FUNCTION_WORDS and not is_verb(noun):
            yield noun


def _ambiguous_name(corpus: IndexedCorpus) -> Iterator[Brief]:
    """Find a last word that ends different names in different chunks, as "Davis" may."""
    by_alias = defaultdict(list)
    for name in corpus.mentions:
        words = name.split()
        if len(words) == 2 and words[0] not in TITLES:
            by_alias[words[1]].append(name)
    # "Davis" is a better test than "Park", which is also a word.
    for alias in sorted(by_alias, key=corpus.names.is_common):
        for name in by_alias[alias]:
            held = corpus.mentions[name]
            own = {chunk.id for chunk in held}
            rivals = (c for other in by_alias[alias] for c in corpus.mentions[other])
            if any(chunk.id not in own for chunk in rivals):
                yield from (Brief("ambiguous_name", (chunk,), name, alias) for chunk in held[:3])


BRIEFS: dict[str, Callable[[IndexedCorpus], Iterator[Brief]]] = {
    "single_fact": lambda corpus: _each_chunk("single_fact", corpus),
    "multi_hop": _multi_hop,
    "overview": _overview,
    "ambiguous_name": _ambiguous_name,
    "unanswerable": lambda corpus: _each_chunk("unanswerable", corpus, backwards=True),
}
