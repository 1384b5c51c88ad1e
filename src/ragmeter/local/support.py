"""Measure the signals that say whether contexts support a claim.

The model first reads the few sentences that hold the claim's words. Only when they do not settle
the matter does it read more. That is where the speed comes from.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ragmeter.local.encoders import Embedder, Entailment, log_odds
from ragmeter.local.evidence import Evidence, Sentence
from ragmeter.local.terms import figures, names, terms

_FIRST_SENTENCES, _FIRST_CHARACTERS = 3, 750
_SECOND_SENTENCES, _SECOND_CHARACTERS = 6, 1400
_SETTLED = 0.9
_QUOTED = 0.99  # the entailment of a claim that is a context's sentence, word for word
_ENOUGH_WORDS = 0.8  # copying more of a claim's words than this makes it no truer
_PARAPHRASE = 0.6  # with a smaller share of its words in the contexts, search by meaning
_CANDIDATES, _RELATED = 40, 0.35  # how many sentences that search embeds, and its least cosine
_PHRASE = re.compile(r"\S+(?: \S+){0,2}|\S+(?: \S+){3,5}(?<![.!?])")
_CLAUSE = re.compile(r"(?i)\b(?:i|it|he|she|they|we|you|is|are|was|were|has|have)\b|[。！।]")


class Check(NamedTuple):
    """The claims of one answer, and the texts that should support them."""

    claims: Sequence[str]
    contexts: Sequence[str]
    question: str


class Reading(NamedTuple):
    """The signals for one claim, and the sentences that mattered most."""

    signals: dict[str, float]
    evidence: list[Sentence]


@dataclass
class _Search:
    """The search for one claim's support, with the best that it has found so far."""

    claim: str
    hypothesis: str
    query: str
    topic: str
    evidence: Evidence
    read: list[int] = field(default_factory=list)
    entailment: float = -1.0
    contradiction: float = 0.0

    def share_in(self, known: set[str]) -> float:
        wanted = set(terms(self.query))
        return len(wanted & known) / len(wanted) if wanted else 0.0


def read_claims(
    checks: Sequence[Check], entailment: Entailment, embedder: Embedder
) -> list[list[Reading | None]]:
    """Return a reading for each claim, or None where the contexts hold no text."""
    by_check = [_searches(check) for check in checks]
    searches = [search for each in by_check for search in each if search.evidence.sentences]
    for search in searches:
        if (quoted := search.evidence.quoting(search.claim)) is not None:
            search.read, search.entailment, search.query = [quoted], _QUOTED, search.claim
    _read([(search, _first_look(search)) for search in searches if not search.read], entailment)
    still_open = [search for search in searches if not _is_settled(search)]
    by_words = [s for s in still_open if s.share_in(s.evidence.terms) >= _PARAPHRASE]
    by_meaning = [s for s in still_open if s.share_in(s.evidence.terms) < _PARAPHRASE]
    looks = [(search, _second_look(search)) for search in by_words]
    _read([*looks, *_similar_sentences(by_meaning, embedder)], entailment)
    return [[_reading(search) if search.read else None for search in each] for each in by_check]


def _searches(check: Check) -> list[_Search]:
    evidence, question = Evidence(check.contexts), check.question.strip()
    if question and len(check.claims) == 1 and _is_phrase(claim := check.claims[0]):
        # "30 days" or "Yes" says nothing until it is joined to its question.
        hypothesis = f'The answer to "{question}" is {claim.rstrip(".")}.'
        return [_Search(claim, hypothesis, f"{question} {claim}", "", evidence)]
    # The claim before says what "it" stands for.
    return [
        _Search(claim, claim, claim, f"{question} {before}", evidence)
        for before, claim in zip(["", *check.claims], check.claims, strict=False)
    ]


def _is_phrase(claim: str) -> bool:
    return bool(_PHRASE.fullmatch(claim)) and not _CLAUSE.search(claim)


def _first_look(search: _Search) -> list[int]:
    evidence = search.evidence
    covering = evidence.covering(search.query, search.topic, _FIRST_SENTENCES)
    return evidence.within(evidence.with_antecedents(covering), _FIRST_CHARACTERS)


def _is_settled(search: _Search) -> bool:
    if search.contradiction >= _SETTLED:  # unless another sentence holds the disputed word
        seen = set(terms(search.evidence.premise(search.read)))
        return search.share_in(seen) == search.share_in(search.evidence.terms) < 1
    return search.entailment >= _SETTLED


def _second_look(search: _Search) -> list[int]:
    """Add the neighbours of what was read, and the sentences that came next in relevance."""
    evidence = search.evidence
    covering = evidence.covering(search.query, search.topic, _SECOND_SENTENCES)
    ranked = evidence.ranked(search.query, search.topic)
    around = [other for index in search.read for other in evidence.neighbours(index)]
    wanted = [*search.read, *covering, *evidence.neighbours(covering[0]), *ranked[:4], *around]
    return evidence.within(wanted, _allowance(search))


def _similar_sentences(
    searches: Sequence[_Search], embedder: Embedder
) -> list[tuple[_Search, list[int]]]:
    candidates = [s.evidence.ranked(s.query, s.topic)[:_CANDIDATES] for s in searches]
    texts = [
        ([search.query], [search.evidence.sentences[index].text for index in each])
        for search, each in zip(searches, candidates, strict=True)
    ]
    looks = []
    for search, each, [cosines] in zip(searches, candidates, embedder.cosines(texts), strict=True):
        close = [each[i] for i in (-cosines).argsort(kind="stable") if cosines[i] >= _RELATED]
        if close:
            wanted = [*search.evidence.with_antecedents(close[:2]), *search.read, *close]
            looks.append((search, search.evidence.within(wanted, _allowance(search))))
    return looks


def _allowance(search: _Search) -> int:
    first = len(search.evidence.premise(search.read))
    return min(first + 3 * len(search.query) + 200, _SECOND_CHARACTERS)


def _read(looks: Sequence[tuple[_Search, list[int]]], entailment: Entailment) -> None:
    """Have the model read each look, and keep it if it supports the claim better."""
    pairs = [(search.evidence.premise(look), search.hypothesis) for search, look in looks]
    for (search, look), (entails, contradicts) in zip(looks, entailment.judge(pairs), strict=True):
        if entails > search.entailment:
            search.read, search.entailment, search.contradiction = look, entails, contradicts


def _reading(search: _Search) -> Reading:
    evidence = search.evidence
    seen = set(terms(evidence.premise(search.read)))
    specifics = figures(search.claim) | names(search.claim)
    signals = {
        "entailment": log_odds(search.entailment),
        "contradiction": search.contradiction,
        "coverage": min(search.share_in(seen), _ENOUGH_WORDS),
        "unseen_specifics": math.log1p(len(specifics - evidence.terms)),
        "splicing": evidence.splicing(search.claim),
    }
    best, *others = (evidence.sentences[index] for index in search.read[:_FIRST_SENTENCES])
    wanted = set(terms(search.query))
    return Reading(signals, [best, *(s for s in others if len(wanted & {*terms(s.text)}) > 1)])
