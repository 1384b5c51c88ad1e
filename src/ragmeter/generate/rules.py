"""The writer that needs no model. Its questions reuse the corpus's words, so they are easy."""

import re
from collections.abc import Iterator
from functools import cache

from ragmeter.generate.briefs import Brief, Draft
from ragmeter.generate.facts import Fact, facts_in, table_facts
from ragmeter.generate.material import Material, statements
from ragmeter.pipeline.chunks import Chunk
from ragmeter.text.tokens import has_phrase

_EVIDENCE_WORDS = 4  # on each side of the answer: enough to be unique, few enough to survive a cut
_USUAL_TERMS = 4
_NATURAL_TURNS = 3
_SYLLABLES = ("bren", "cor", "dal", "fen", "hal", "kes", "lor", "mar", "nev", "quil", "ros", "tav")
_ENDINGS = ("ander", "berg", "ick", "ion", "ith", "mont", "ova", "wick")


def write_by_rule(brief: Brief, material: Material) -> Draft | None:
    """Return a question for the brief, or None if no rule fits its sentences."""
    writers = {
        "single_fact": _single_fact,
        "multi_hop": _multi_hop,
        "overview": _overview,
        "ambiguous_name": _ambiguous_name,
        "unanswerable": _unanswerable,
    }
    return next(writers[brief.kind](brief, material), None)


@cache
def _facts(chunk: Chunk, material: Material) -> list[tuple[Fact, str]]:
    """Return a chunk's facts with their sentences, the most natural first."""
    found, header = [], ""
    for sentence in statements(chunk):
        if not sentence.startswith("|"):
            header, facts = "", facts_in(sentence, material.names)
        elif header:
            facts = table_facts(header, sentence)
        else:
            is_header = re.search(rf"{re.escape(sentence)}\s+\|[ :]*-", chunk.text)
            header, facts = sentence if is_header else "", []
        found += [(fact, sentence) for fact in facts]
    material.random("facts", chunk.id).shuffle(found)

    def awkwardness(pair: tuple[Fact, str]) -> int:
        """People ask briefly, and a long question is a quotation that any search finds."""
        terms = len(material.terms(pair[0].question))
        return abs(terms - _USUAL_TERMS) - 2 * pair[0].grade + (0 if pair[0].grade else 100)

    return sorted(found, key=awkwardness)


def _around(sentence: str, words: str) -> str:
    reach = f"{{0,{_EVIDENCE_WORDS}}}"
    pattern = rf"(?<!\S)(?:\S+ ){reach}\S{{0,20}}{re.escape(words)}\S{{0,20}}(?: \S+){reach}(?!\S)"
    found = re.search(pattern, sentence)
    return (found[0] if found else sentence).strip(" |-*,.;:")


def _placed(question: str, answer: str, chunk: Chunk, material: Material) -> str:
    """Name the section when the question alone could be about many things."""
    topic = chunk.heading.rpartition(" > ")[2].rstrip("?.:")
    terms = set(material.terms(question))
    if len(terms) >= _USUAL_TERMS or terms >= set(material.terms(topic)):
        return question
    return question if has_phrase(topic, answer) else f"{topic}: {question}"


def _single_fact(brief: Brief, material: Material) -> Iterator[Draft]:
    [chunk] = brief.chunks
    facts = _facts(chunk, material)
    natural = sum(fact.grade > 0 for fact, _ in facts)
    # A sentence with a blank in it waits until every chunk has had its turns for real questions.
    at = brief.turn if brief.turn < natural else brief.turn - max(_NATURAL_TURNS - natural, 0)
    if at < len(facts) and (at >= natural or at == brief.turn):
        fact, sentence = facts[at]
        question = _placed(fact.question, fact.answer, chunk, material)
        yield Draft(question, fact.answer, [_around(sentence, fact.answer)])


def _multi_hop(brief: Brief, material: Material) -> Iterator[Draft]:
    """Ask about the name in the second chunk, calling it only by a fact from the first."""
    first, second = brief.chunks
    for clue, clue_sentence in _facts(first, material):
        if clue.answer != brief.name:
            continue
        name = _pattern_of(brief.name)
        for fact, sentence in _facts(second, material):
            if fact.grade and name.search(fact.question):
                opening = _placed(clue.question, clue.answer, first, material)
                question = f"{opening} Call that X. {name.sub('X', fact.question)}"
                evidence = [_around(clue_sentence, clue.answer), _around(sentence, fact.answer)]
                yield Draft(question, fact.answer, evidence)


def _pattern_of(name: str) -> re.Pattern[str]:
    """Match the name with its article, but not as a part of a longer name."""
    return re.compile(rf"(?:\b[Tt]he )?(?<![\w-]){re.escape(name)}(?![\w-]| [A-Z])")


def _overview(brief: Brief, _material: Material) -> Iterator[Draft]:
    written = re.compile(rf"\b{re.escape(brief.name)}\b")
    said = [
        min(filter(written.search, statements(chunk)), key=lambda text: text[0] == "|", default="")
        for chunk in brief.chunks
    ]
    if not all(said):
        return
    evidence = [_around(sentence, brief.name or sentence.split()[0]) for sentence in said]
    if brief.name:
        question = f"Give an overview of {brief.name} across all documents."
    else:
        question = "What are the main topics across all documents?"
    yield Draft(question, " ".join(said), evidence)


def _ambiguous_name(brief: Brief, material: Material) -> Iterator[Draft]:
    if material.names.is_common(brief.alias):
        return  # "Huguenot Road" cannot be shortened to "Road" without rewording
    for fact, sentence in _facts(brief.chunks[0], material):
        if fact.grade and brief.name in fact.question:
            question = fact.question.replace(brief.name, brief.alias)
            yield Draft(question, fact.answer, [_around(sentence, fact.answer)])


def _unanswerable(brief: Brief, material: Material) -> Iterator[Draft]:
    """Ask a real question about something that does not exist."""
    [chunk] = brief.chunks
    pick = material.random("unanswerable", chunk.id, brief.turn).choice
    invented = (pick(_SYLLABLES) + pick(_SYLLABLES) + pick(_ENDINGS)).capitalize()
    for fact, _ in _facts(chunk, material)[brief.turn :]:
        if not fact.grade:
            continue
        if names := material.names.within(fact.question):
            yield Draft(fact.question.replace(max(names, key=material.rarity), invented))
        elif brief.turn or not any(map(material.names.within, statements(chunk))):
            yield Draft(f"At {invented} Ltd, {fact.question[0].lower()}{fact.question[1:]}")
