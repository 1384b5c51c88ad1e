"""Say how likely an answer is to agree with a reference, from a few fitted signals."""

import json
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from importlib.resources import files
from statistics import fmean
from typing import Any, NamedTuple

from ragmeter.config.sections import ModelsConfig
from ragmeter.local.encoders import Entailment, Pair, log_odds
from ragmeter.local.manifest import Signals, probability, weighted
from ragmeter.local.terms import terms
from ragmeter.text.claims import claims, prose
from ragmeter.text.tokens import tokens

# Written by scripts/checker/fit_agreement.py: each entailment model's digest and weights.
_FITTED: dict[str, Any] = json.loads(files(__package__).joinpath("agreement.json").read_bytes())
_PHRASE_WORDS = 8  # a text up to this long is a phrase, such as a name or a date
_REFERENCES_READ = 3
_SETTLED = 0.9
_SPELLING = 0.78  # how alike two spellings of a word are, at least
_SAME_SUBJECT = 0.35  # a contradiction counts when the claim shares this much with the other text
_NEGATION = re.compile(r"\b(?:no|not|never)\b|n['’]t\b", re.IGNORECASE)
_DENIED = re.compile(r"(?:\bnot|n['’]t|rather than|instead of)(?: (?!only|until)[\w-]+){1,3}")
# An opinion that the answer only reports, in order to overrule it.
_OVERRULED = re.compile(
    r"\b(?:(?:some|many|most|others)(?: \w+)? (?:say|think|believe|claim|assume)"
    r"|(?:often|commonly|widely|sometimes) (?:said|thought|believed|assumed|credited|attributed))\b"
    r"[^.]{0,150}?[,.;] (?:but|however)\b,? ",
    re.IGNORECASE,
)


class Attempt(NamedTuple):
    """An answer as plain prose, with its question and the accepted answers."""

    question: str
    answer: str
    references: Sequence[str]


class _Comparison(NamedTuple):
    question: str
    answer: str
    reference: str


def fitted_weights(model: Entailment) -> Signals | None:
    """Find the weights for a model by its name, or for a copy in a folder by its digest."""
    for name, fitted in _FITTED.items():
        if model.name == name or model.digest == fitted["digest"]:
            return dict(fitted["weights"])
    return None


def agreements(attempts: Sequence[Attempt], entailment: Entailment) -> list[tuple[float, str]]:
    """Return how likely each answer is to agree with a reference, and with which one."""
    weights = fitted_weights(entailment) or _FITTED[ModelsConfig().entailment]["weights"]
    return [
        max((probability(weighted(weights, signals)), reference) for reference, signals in each)
        for each in agreement_signals(attempts, entailment)
    ]


def agreement_signals(
    attempts: Sequence[Attempt], entailment: Entailment
) -> list[list[tuple[str, Signals]]]:
    """Return for each attempt the references that were read, each with its signals.

    References are read in the order of their overlap with the answer, until one is entailed.
    """
    waiting = {place: _candidates(attempt) for place, attempt in enumerate(attempts)}
    found: list[list[tuple[str, Signals]]] = [[] for _ in attempts]
    while waiting:
        current = {place: each.pop(0) for place, each in waiting.items()}
        measured = _signals(list(current.values()), entailment)
        for (place, comparison), signals in zip(current.items(), measured, strict=True):
            found[place].append((comparison.reference, signals))
            if not waiting[place] or signals["entailment"] >= log_odds(_SETTLED):
                del waiting[place]
    return found


def _candidates(attempt: Attempt) -> list[_Comparison]:
    """Keep the references worth reading: those that share a word with the answer, or else one."""
    question, answer = attempt.question.rstrip("? "), _OVERRULED.sub("", attempt.answer)
    distinct = {tuple(tokens(each)): prose(each) for each in attempt.references}.values()
    overlaps = {each: _share(each, answer) for each in distinct}
    ranked = sorted(overlaps, key=overlaps.__getitem__, reverse=True)[:_REFERENCES_READ]
    worth = [each for each in ranked if overlaps[each]] or list(overlaps)[:1]
    return [_Comparison(question, answer, reference) for reference in worth]


def _signals(comparisons: Sequence[_Comparison], entailment: Entailment) -> Iterator[Signals]:
    directions = [_directions(comparison) for comparison in comparisons]
    pairs = [pair for each in directions for direction in each for pair in direction]
    verdicts = dict(zip(pairs, entailment.judge(pairs), strict=True))
    for (question, answer, reference), each in zip(comparisons, directions, strict=True):
        entails = max(fmean(verdicts[pair][0] for pair in direction) for direction in each)
        read = [pair for direction in each for pair in direction]
        if _is_phrase(reference):
            contradicts, undisputed = min(verdicts[pair][1] for pair in read), 1.0
        else:  # sentences can share nearly every word and still differ in the one that matters
            related = [pair for pair in read if _share(pair[1], pair[0]) >= _SAME_SUBJECT]
            contradicts = max((verdicts[pair][1] for pair in related), default=0.0)
            undisputed = 1 - contradicts**2
        affirmed = answer if _NEGATION.search(reference) else _DENIED.sub("", answer)
        yield {
            "entailment": log_odds(entails * undisputed),
            "contradiction": contradicts,
            "recall": _share(reference, affirmed, question) * undisputed,
            "precision": _share(affirmed, reference, question) * undisputed,
            "brief": float(_is_phrase(answer)),
        }


def _directions(comparison: _Comparison) -> list[list[Pair]]:
    """The answer may entail the reference. One that says less may instead follow from it."""
    question, answer, reference = comparison
    forward = _pairs(question, answer, reference)
    # "Not Paris" follows from "London" too, but is no answer.
    if _is_phrase(reference) and (not _is_phrase(answer) or _NEGATION.search(answer)):
        return [forward]
    return [forward, _pairs(question, reference, answer)]


def _pairs(question: str, premise: str, conclusion: str) -> list[Pair]:
    if _is_phrase(conclusion):
        hypotheses = [f"The answer is {conclusion.rstrip('.')}."]
    else:
        hypotheses = [claim.statement for claim in claims(conclusion)] or [conclusion]
    return [(f"Question: {question}? Answer: {premise}", each) for each in hypotheses]


def _is_phrase(text: str) -> bool:
    """Tell a name, a date or the like from one or more sentences."""
    words = text.split()
    if text.endswith((".", "。", "।")):
        return len(words) <= _PHRASE_WORDS // 2 and len(tokens(text)) <= _PHRASE_WORDS
    return len(words) <= _PHRASE_WORDS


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
