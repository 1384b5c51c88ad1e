"""Make examples for the checker by editing the sentences of paragraphs.

They teach what the labelled sets lack: an answer can copy every word from its context and still
be wrong, and one that joins two sentences can be right. The labels follow from the edits, so a
few are mistaken.
"""

import random
import re
from collections.abc import Iterator
from itertools import pairwise

from ragmeter.text.sentences import sentences

FIGURE = re.compile(r"\b\d[\d,.]*\d\b")
NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*")
PRONOUN = re.compile(r"(?:It|He|She|They)(?= )")
NO_SUBJECT = re.compile(r"(?:It|He|She|They|This|These|There|In|When|After)\b")
SUBJECT = re.compile(r".{8,60}?(?= (?:is|are|was|were|has|had) )")
ASIDE = re.compile(r" \(.*?\)|, (?:which|who|and|but|while|including) .*(?=\.)|^However, ")


def edited_rows(paragraphs: list[str]) -> Iterator[dict]:
    rng = random.Random(0)
    for paragraph in paragraphs:
        usable = [each for each in sentences(paragraph) if 60 < len(each) < 230]
        if len(usable) > 1:
            for human, edit in ((True, _faithful), (False, _unfaithful)):
                for answer in edit(paragraph, usable, rng):
                    yield {"contexts": [paragraph], "answer": answer, "human": human}


def _faithful(paragraph: str, usable: list[str], rng: random.Random) -> Iterator[str]:
    """Shorten a sentence, join two, and put a name in place of a pronoun."""
    first, second = rng.sample(usable, 2)
    if ASIDE.search(first):
        yield ASIDE.sub("", first)
    if second.startswith(("The ", "A ")):
        yield f"{first.rstrip('.')}, and {second[0].lower()}{second[1:]}"
    for before, after in pairwise(sentences(paragraph)):
        if (subject := _subject(before)) and (pronoun := PRONOUN.match(after)):
            yield subject + after[pronoun.end() :]


def _unfaithful(paragraph: str, usable: list[str], rng: random.Random) -> Iterator[str]:
    """Swap in another figure or name of the paragraph, and give a subject another's verb."""
    sentence, kind = rng.choice(usable), rng.choice([FIGURE, NAME])
    others = [each for each in kind.findall(paragraph) if each not in sentence]
    if others and (found := kind.search(sentence)):
        yield sentence[: found.start()] + rng.choice(others) + sentence[found.end() :]
    with_subject = [each for each in usable if _subject(each)]
    if len(with_subject) > 1:
        first, second = rng.sample(with_subject, 2)
        if _subject(first) != _subject(second):
            yield _subject(first) + second.removeprefix(_subject(second))


def _subject(sentence: str) -> str:
    found = SUBJECT.match(sentence)
    return found[0] if found and not NO_SUBJECT.match(sentence) else ""
