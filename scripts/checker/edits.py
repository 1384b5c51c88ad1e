"""Make labelled examples by editing supported sentences, and the records that support them.

They teach what people's labels show too seldom: a claim can copy every word from its context and
still be wrong. The labels follow from the edits, so a few are mistaken.
"""

import json
import random
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from ragmeter.local.terms import terms

FIGURE = re.compile(r"(?<![\w.,/-])\d+(?:[,.]\d+)*(?![\w/])")
NAME = re.compile(
    r"(?:^|(?<=[a-z,] ))(?!(?:The|A|An|In|It|This|On|At|I)\b)[A-Z][a-z]+(?: [A-Z][a-z]+)*"
)
VERB = re.compile(
    r"\b(?:is|are|was|were|can|will|should|must|does|do|did|could|would)\b(?!['’]| not)"
)
NEGATION = re.compile(r"\b(?:not|never|no longer) (?!only)|(?<=is|re|as|es|do|id|ld)n['’]t\b")
SUBJECT = re.compile(
    r"(?!(?:It|He|She|They|This|These|There|In|When|After)\b)"
    r".{8,60}?(?= (?:is|are|was|were|has|had) )"
)
# Within one of these, any word in place of another changes the meaning.
_GROUPS = """
seconds minutes hours days weeks months years, second minute hour day week month year, daily weekly
monthly yearly, inches feet yards miles, meters kilometers centimeters, mm cm km, ounces pounds
tons, grams kilograms milligrams, mg kg, KB MB GB TB, teaspoon tablespoon cup, teaspoons tablespoons
cups, thousand million billion, dollars euros cents, Fahrenheit Celsius, AM PM, Monday Tuesday
Wednesday Thursday Friday Saturday Sunday, January February March April June July August September
October November December, two three four five six seven ten, first second third last, north south
east west, northern southern eastern western, before after, more less, more fewer, most least, above
below, over under, higher lower, high low, highest lowest, larger smaller, large small, largest
smallest, longer shorter, long short, faster slower, increase decrease, increases reduces, increased
decreased, increasing reducing, rose fell, rise fall, won lost, win lose, minimum maximum, with
without, always rarely, often never, all some, required optional, enable disable, enabled disabled,
allowed forbidden, allows prevents, include exclude, includes excludes, including excluding, add
remove, open close, opened closed, start stop, started ended, begins ends, early late, earlier
later, older younger, hot cold, warm cool, inside outside, internal external, public private,
positive negative, common rare, same different, free paid, buy sell, bought sold, accepted rejected,
supported opposed, safe unsafe, possible impossible, available unavailable, legal illegal, strong
weak, left right, top bottom, up down, men women, father son, mother daughter, automatically
manually, temporary permanent, import export, upload download, gain loss, success failure, easy
difficult, cause prevent, improve worsen, major minor, red blue green black white
"""
CONTRASTS = [group.split() for group in _GROUPS.split(",")]


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def falsified(sentence: str, context: str, rng: random.Random) -> tuple[str, list[dict]] | None:
    """Return a sentence with one small flip and where it lies, if any flip applies."""
    kinds: list[Callable[..., Iterator[list[Edit]]]] = [
        *(_figure, _figure, _contrast, _contrast, _contrast, _negation, _name, _roles, _splice)
    ]
    for kind in rng.sample(kinds, len(kinds)):
        if options := list(kind(sentence, context, rng)):
            return _applied(sentence, rng.choice(options))
    return None


def _applied(sentence: str, edits: list[Edit]) -> tuple[str, list[dict]]:
    result, spans, position = "", [], 0
    for start, end, text in edits:
        result += sentence[position:start]
        spans.append({"start": len(result), "end": len(result) + max(len(text), 2)})
        result, position = result + text, end
    return result + sentence[position:], spans


def _figure(sentence: str, context: str, rng: random.Random) -> Iterator[list[Edit]]:
    others = [each for each in FIGURE.findall(context) if each not in sentence]
    for found in FIGURE.finditer(sentence):
        if found[0] in context:
            place = rng.choice([i for i, c in enumerate(found[0]) if c.isdigit()][:4])
            digit = rng.choice("123456789".replace(found[0][place], ""))
            changed = found[0][:place] + digit + found[0][place + 1 :]
            alike = [each for each in others if abs(len(each) - len(found[0])) <= 1]
            yield [Edit(*found.span(), rng.choice([changed, *alike[:2]]))]


def _contrast(sentence: str, context: str, rng: random.Random) -> Iterator[list[Edit]]:
    stated = set(re.findall(r"\w+", context))
    for found in re.finditer(r"\w+", sentence):
        groups = [group for group in CONTRASTS if found[0] in group and found[0] in stated]
        if others := [word for group in groups for word in group if word not in sentence]:
            yield [Edit(*found.span(), rng.choice(others))]


def _negation(sentence: str, _context: str, rng: random.Random) -> Iterator[list[Edit]]:
    if found := NEGATION.search(sentence):
        yield [Edit(*found.span(), "")]
    elif found := VERB.search(sentence):
        short = {"can": "can't", "will": "won't"}.get(found[0], f"{found[0]}n't")
        yield [Edit(*found.span(), rng.choice([f"{found[0]} not", short]))]


def _names(sentence: str, context: str) -> list[re.Match[str]]:
    inside = {found[0] for found in NAME.finditer(context) if found.start()}
    return [found for found in NAME.finditer(sentence) if found[0] in inside]


def _name(sentence: str, context: str, rng: random.Random) -> Iterator[list[Edit]]:
    others = [
        each[0] for each in _names(context, context) if not {*each[0].split()} & {*sentence.split()}
    ]
    for found in _names(sentence, context):
        if others:
            yield [Edit(*found.span(), rng.choice(others))]


def _roles(sentence: str, context: str, _rng: random.Random) -> Iterator[list[Edit]]:
    """Swap two names or two figures that are not just listed together."""
    for found in (_names(sentence, context), list(FIGURE.finditer(sentence))):
        for first, second in pairwise(found):
            between = sentence[first.end() : second.start()].split()
            if first[0] != second[0] and len(between) > 1 and not {"and", "or", "as"} & {*between}:
                yield [Edit(*first.span(), second[0]), Edit(*second.span(), first[0])]


def _splice(sentence: str, context: str, _rng: random.Random) -> Iterator[list[Edit]]:
    """Give the sentence the subject of another."""
    if own := SUBJECT.match(sentence):
        for other in filter(None, map(SUBJECT.match, re.split(r"(?<=\.) |\n", context))):
            if not set(terms(other[0])) & set(terms(own[0])):
                yield [Edit(*own.span(), other[0])]


def with_other_flags(row: dict, rng: random.Random) -> dict | None:
    """Flip or blank flags of a record that its answer mentions, which makes the mentions wrong."""
    record, spans = json.loads(row["contexts"][0]), []
    words = [
        (found, terms(found[0].replace("-", ""))) for found in re.finditer(r"[\w-]+", row["answer"])
    ]
    flags = list(_flags(record))
    for holder, key in rng.sample(flags, len(flags)):
        parts = re.findall(r"[A-Za-z][a-z]*", key)
        name = terms(parts[-1] if len(parts[-1]) > 3 else "".join(parts[-2:]))
        mentions = [{"start": w.start(), "end": w.end()} for w, own in words if own and own == name]
        elsewhere = terms(json.dumps(record)).count(name[0]) > 1 if name else True
        marked = any(
            s["start"] < m["end"] and m["start"] < s["end"] for m in mentions for s in row["spans"]
        )
        if mentions and not elsewhere and not marked and (not spans or rng.random() < 0.25):
            other = {"no": "free", "free": "no"}.get(holder[key], not holder[key])
            holder[key] = rng.choice([other, None])
            spans += mentions
    if not spans:
        return None
    contexts = [json.dumps(record, ensure_ascii=False)]
    return {**row, "contexts": contexts, "spans": [*row["spans"], *spans], "edited": spans}


def _flags(value: Any) -> Iterator[tuple[dict, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            if isinstance(inner, bool) or inner in ("no", "free"):
                yield value, key
            yield from _flags(inner)
