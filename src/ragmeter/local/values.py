"""Find the value that an answer ends on, among its working, and compare it with a reference's."""

import re
from collections.abc import Iterator, Sequence

from ragmeter.local.facts import is_bare_verdict, yes_or_no
from ragmeter.local.quantities import (
    ABOUT,
    NEAR,
    Quantity,
    comparable,
    lone_amount,
    new_quantities,
    quantities,
    same,
)
from ragmeter.local.terms import names, terms
from ragmeter.text.polar import proposition
from ragmeter.text.sentences import sentence_spans

_ASKS_AMOUNT = re.compile(
    r"(?i)\bhow (?:much|many|long|far|old|big|large|high)\b|\b(?:calculate|compute)\b"
    r"|\bwhat\b.*\b(?:percent\w*|ratio|rate|margin|total|amount|average|cost|price|limit|value)\b"
)
_ASKS_MORE = re.compile(
    r"(?i)\b(?:why|which|who|drove|drivers?|caus\w+|explain|and (?:how|what))\b"
)
_ASKS_WAY = re.compile(r"(?i)\b(?:where|how (?:do|does|did|can|to|is|are)|what (?:happens|does))\b")
_ASKS_NAME = re.compile(r"(?i)\b(?:version|release|when|what (?:year|date|time))\b")
_PER = re.compile(
    r"(?i)\W*(?:\w+ )?(?:per|an?|each|every|/) ?(second|minute|hour|day|week|month|year)"
)
# What stands before or after a number that is only used, or compared with, on the way.
_ASIDE_BEFORE = re.compile(
    r"(?i)(?:\b(?:from|versus|vs\.?|against|compared (?:to|with)|out of|than|not|instead of|plus"
    rf"|times|divided by|multiplied by|used to be|previously)(?: {ABOUT})?|[+×÷/]|\s[-−–*x] )"
    r"[\s*(]*$"
)
_ASIDE_AFTER = re.compile(r"(?i)\)?\s*(?:[+×÷/]\s*\W{0,2}\d|[-−–*x] \W{0,2}\d|(?:divided|multi))")
_RESULT = re.compile(
    r"(?i)\b(?:answer|result|conclusion|bottom line|in (?:short|summary|total)|therefore|thus|hence"
    r"|so|boxed)\b"
)
_WORKING = re.compile(r"(?i)^\s*(?:[-*•|] |\d\d?[.)] |\W*step\b)")
_AFTERTHOUGHT = re.compile(
    r"(?i)\W*(?:note|for (?:comparison|reference|context)|by (?:comparison|contrast)"
    r"|if|otherwise)\b"
)
_OTHER_WORDS = 6  # a reference with more beside its figure says more than the figure
_LONGEST = 20_000  # characters; a longer text is a document, and has no one final value
_TIE = 0.5


def same_value(question: str, answer: str, reference: str) -> bool | None:
    """Tell whether an answer's Yes or No, or its final figure, is the reference's.

    None means that they do not settle it, and the words must be read.
    """
    if max(len(answer), len(reference)) > _LONGEST:
        return None
    is_polar = is_bare_verdict(reference) or proposition(question) is not None
    if is_polar and (wanted := yes_or_no(reference)) is not None:
        given = yes_or_no(answer)
        if given is not None and given != wanted:
            return False
        if _same_figure(question, answer, reference) is False:
            return False
        return None if given is None else True
    agrees = None if _ASKS_NAME.search(question) else _same_figure(question, answer, reference)
    if lone_amount(reference):
        return agrees
    own = set(terms(reference)) - set(terms(question))
    is_about_amount = _ASKS_AMOUNT.search(question) or (
        len(own) <= _OTHER_WORDS and not _ASKS_WAY.search(question)
    )
    if not is_about_amount or _ASKS_MORE.search(question):
        return None
    units = {
        term for each in quantities(reference) for term in terms(reference[each.start : each.end])
    }
    if agrees and (
        len(own) > _OTHER_WORDS or (names(reference) & own) - set(terms(answer)) - units
    ):
        return None
    return agrees


def _same_figure(question: str, answer: str, reference: str) -> bool | None:
    lone = lone_amount(reference)
    finals = (
        [lone] if lone else final_values(reference, new_quantities(reference, question), question)
    )
    if not finals:
        return None
    wanted = finals[0]
    found = new_quantities(answer, question)
    found += [each for each in quantities(answer) if each not in found and same(wanted, each)]
    candidates = [each for each in found if comparable(wanted, each)]
    matching = [each for each in candidates if same(wanted, each, question)]
    # Beside amounts in the wanted unit, any other is a count or an operand.
    unit = wanted.dimension or next((each.dimension for each in matching if each.dimension), None)
    if alike := [each for each in candidates if unit and each.dimension == unit]:
        candidates = [each for each in candidates if each in alike or each in matching]
    given = final_values(answer, candidates, question)
    if agreeing := [each for each in given if each in matching]:
        rates = (_PER.match(reference, wanted.end), _PER.match(answer, agreeing[0].end))
        is_same_rate = len({rate[1].lower() for rate in rates if rate}) < 2
        return True if is_same_rate and len(finals) == 1 else None
    if not given or (matching and not lone and len(new_quantities(reference, question)) > 1):
        return None
    return None if any(same(a, b, question) for a in finals for b in given) else False


def final_values(text: str, candidates: Sequence[Quantity], question: str) -> list[Quantity]:
    """Return those of a text's amounts that it offers as its result, apart from its working.

    They are in the sentence that looks most like an answer, or in several that do so equally.
    """
    asked = set(terms(question))
    spans = [
        (start, end, results)
        for start, end in sentence_spans(text)
        if (results := list(_results(text, (start, end), candidates)))
    ]
    scores = []
    for place, (start, end, results) in enumerate(spans):
        sentence = text[start:end]
        lead = text[max(start - NEAR, 0) : start].rstrip("*_ \n")
        introduction = lead.rpartition("\n")[2] if lead.endswith(":") else ""
        scores.append(
            2 * len(asked.intersection(terms(sentence))) / (len(asked) or 1)
            + 1.5 * bool(_RESULT.search(f"{introduction} {sentence}"))
            + 1.5 * any(_is_bold(text, start, each) for each in results)
            + 0.7 * (start == 0)
            + 0.7 * (place == len(spans) - 1)
            + 0.7 * ("=" in sentence or "≈" in sentence)
            - 0.7 * bool(_WORKING.match(sentence))
            - 1.5 * bool(_AFTERTHOUGHT.match(sentence))
        )
    best = max(scores, default=0)
    chosen = (span for span, score in zip(spans, scores, strict=True) if score > best - _TIE)
    return [each for _, _, results in chosen for each in results]


def _results(text: str, span: tuple[int, int], found: Sequence[Quantity]) -> Iterator[Quantity]:
    """Yield a sentence's amounts without its operands, or the bold ones if it has any."""
    start, end = span
    inside = [each for each in found if start <= each.start < end]
    bold = [each for each in inside if _is_bold(text, start, each)]
    for each in bold or inside:
        before = text[max(each.start - NEAR, start) : each.start]
        if not _ASIDE_BEFORE.search(before) and not _ASIDE_AFTER.match(text, each.end, end):
            yield each


def _is_bold(text: str, start: int, quantity: Quantity) -> bool:
    return text.count("**", start, quantity.start) % 2 == 1
