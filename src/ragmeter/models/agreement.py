"""Measure the signals that say whether an answer agrees with a reference."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from statistics import fmean
from typing import NamedTuple

from ragmeter.models.encoders import Embedder, Entailment, Pair, log_odds
from ragmeter.models.terms import terms
from ragmeter.text.claims import claims, prose
from ragmeter.text.tokens import tokens

_PHRASE_WORDS = 8  # a text up to this long is a phrase, such as a name or a date
_REFERENCES_READ = 3
_SETTLED = 0.9
_SPELLING = 0.78  # how alike two spellings of a word are, at least
_SAME_SUBJECT = 0.5  # a contradiction counts when the claim shares this much with the other text


class Attempt(NamedTuple):
    """An answer as plain prose, with its question and the accepted answers."""

    question: str
    answer: str
    references: Sequence[str]


class _Comparison(NamedTuple):
    question: str
    answer: str
    reference: str


Signals = dict[str, float]


def agreement_signals(
    attempts: Sequence[Attempt], entailment: Entailment, embedder: Embedder
) -> list[list[tuple[str, Signals]]]:
    """Return for each attempt the references that were read, each with its signals.

    References are read in the order of their overlap with the answer, until one is entailed.
    """
    waiting = {place: _candidates(attempt) for place, attempt in enumerate(attempts)}
    found: list[list[tuple[str, Signals]]] = [[] for _ in attempts]
    while waiting:
        current = {place: each.pop(0) for place, each in waiting.items()}
        measured = _signals(list(current.values()), entailment, embedder)
        for (place, comparison), signals in zip(current.items(), measured, strict=True):
            found[place].append((comparison.reference, signals))
            if not waiting[place] or signals["entailment"] >= log_odds(_SETTLED):
                del waiting[place]
    return found


def _candidates(attempt: Attempt) -> list[_Comparison]:
    """Keep the references worth reading: those that share a word with the answer, or else one."""
    question = attempt.question.rstrip("? ")
    distinct = {tuple(tokens(each)): prose(each) for each in attempt.references}.values()
    overlaps = {each: _share(each, attempt.answer) for each in distinct}
    ranked = sorted(overlaps, key=overlaps.__getitem__, reverse=True)[:_REFERENCES_READ]
    worth = [each for each in ranked if overlaps[each]] or list(overlaps)[:1]
    return [_Comparison(question, attempt.answer, reference) for reference in worth]


def _signals(
    comparisons: Sequence[_Comparison], entailment: Entailment, embedder: Embedder
) -> Iterator[Signals]:
    directions = [_directions(comparison) for comparison in comparisons]
    pairs = [pair for each in directions for direction in each for pair in direction]
    verdicts = dict(zip(pairs, entailment.judge(pairs), strict=True))
    cosines = embedder.cosines([([each.answer], [each.reference]) for each in comparisons])
    for (question, answer, reference), each, cosine in zip(
        comparisons, directions, cosines, strict=True
    ):
        entails = max(fmean(verdicts[pair][0] for pair in direction) for direction in each)
        if _is_phrase(reference):
            contradicts = min(verdicts[pair][1] for direction in each for pair in direction)
        else:  # a paragraph can agree in most sentences and be wrong in one
            related = [p for d in each for p in d if _share(p[1], p[0]) >= _SAME_SUBJECT]
            contradicts = max((verdicts[pair][1] for pair in related), default=0.0)
            entails *= 1 - contradicts
        yield {
            "entailment": log_odds(entails),
            "contradiction": contradicts,
            "recall": _share(reference, answer, question),
            "precision": _share(answer, reference, question),
            "cosine": float(cosine[0, 0]),
        }


def _directions(comparison: _Comparison) -> list[list[Pair]]:
    """The answer may entail the reference. A brief answer may instead follow from it."""
    question, answer, reference = comparison
    forward = _pairs(question, answer, reference)
    if _is_phrase(answer) or not _is_phrase(reference):
        return [forward, _pairs(question, reference, answer)]
    return [forward]


def _pairs(question: str, premise: str, conclusion: str) -> list[Pair]:
    if _is_phrase(conclusion):
        hypotheses = [f"The answer is {conclusion.rstrip('.')}."]
    else:
        hypotheses = [claim.statement for claim in claims(conclusion)] or [conclusion]
    return [(f"Question: {question}? Answer: {premise}", each) for each in hypotheses]


def _is_phrase(text: str) -> bool:
    return len(text.split()) <= _PHRASE_WORDS and "。" not in text[:-1]


def _share(text: str, other: str, given: str = "") -> float:
    """Return the share of a text's words that another holds, in any close spelling.

    Words that are `given`, as the question's are, count only if the text has no others.
    """
    own = set(terms(text)) or set(tokens(text))
    wanted = own - set(terms(given)) or own
    held = {*terms(other), *tokens(other)}
    joined = "".join(tokens(other))  # "Mac Arthur" and "MacArthur"

    def holds(term: str) -> bool:
        if term in held or len(term) < 4 or not term.isalpha():
            return term in held
        return term in joined or bool(get_close_matches(term, held, 1, _SPELLING))

    return sum(map(holds, wanted)) / len(wanted) if wanted else float(text == other)
