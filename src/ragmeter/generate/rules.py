"""The writer that needs no model: it puts a question word in the place of a sentence's fact.

Its questions reuse the corpus's words, so they are easy.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ragmeter.generate import english
from ragmeter.generate.briefs import Brief, DraftQuestion
from ragmeter.generate.corpus import IndexedCorpus, NameFinder, statements
from ragmeter.generate.english import in_plain_words
from ragmeter.pipeline.chunks import Chunk
from ragmeter.text.tokens import has_phrase

_EVIDENCE_WORDS = 4  # on each side of the answer: enough to be unique, few enough to survive a cut
_USUAL_TERMS = 4
_NATURAL_TURNS = 3
_SYLLABLES = ("bren", "cor", "dal", "fen", "hal", "kes", "lor", "mar", "nev", "quil", "ros", "tav")
_ENDINGS = ("ander", "berg", "ick", "ion", "ith", "mont", "ova", "wick")


_USUAL_WORDS, _MOST_WORDS = 8, 18
_FEWEST_CONTENT_WORDS = 4
_MONTH = f"(?:{'|'.join(english.MONTHS.split())})"
_NUMBER = (
    r"(?:\d+(?:[,.]\d+)*|two|three|four|five|six|seven|eight|nine|ten|twelve|twenty)"
    r"(?: (?:hundred|thousand|million|billion))?"
)
_ROUGHLY = r"(?:(?:about|around|approximately|nearly|only|just|some|over|more than) )?"
_END = r"(?![\w%½]|[-–.,:/]\w| (?:to|and|or) \d)"
_START = r"(?<!\S)(?<!\d to )(?<!\d and )(?<!\d or )(?<!two to )(?<!ve to )(?<!ee to )"
# A fact, and the words that ask for it. The first pattern to claim some words keeps them.
_PATTERNS = [
    (re.compile(_START + pattern + _END), asks)
    for pattern, asks in (
        (rf"(?:on|in) (?P<fact>(?:\d\d? )?{_MONTH}(?: \d\d?,?)?(?: \d{{4}})?)", "when"),
        (r"(?P<word>in|by|since|until|from) (?P<fact>(?:1\d|20)\d\d)", r"\g<word> what year"),
        (r"at (?P<fact>\d\d?:\d\d(?: [ap]m| [A-Z]{3})?)", "at what time"),
        (rf"{_ROUGHLY}(?P<fact>{_NUMBER}(?:%| percent| per cent))", "what percentage"),
        (rf"{_ROUGHLY}(?P<fact>[$€£]{_NUMBER})", "how much"),
        (
            rf"(?P<word>port|version|code|status|room|level) (?P<fact>{_NUMBER})",
            r"which \g<word>",
        ),
        (
            rf"(?<![Tt]he ){_ROUGHLY}(?!(?:1\d|20)\d\d )(?P<fact>{_NUMBER}) "
            r"(?P<word>(?:[a-z]+ )??(?:[a-z]{2,}[a-rt-z]s|people|feet)|[KMGT]i?B|k[gm]|ms)",
            r"how many \g<word>",
        ),
    )
]
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_MARKUP = re.compile(r"^\W*(?:\d+[.)] )?|\s*[(\[][^()\[\]]*[)\]]|[*`]|[.!\s]+$")
_BREAK = re.compile(r',"?(?= (?!\d{4}\b))|[;—]|:(?= )| [-–] ')
_COPULA = re.compile(r"(?P<subject>.+?) (?P<verb>is|are|was|were) (?P<fact>.+)")
_VERSION_OF = re.compile(r" [A-Z]\w+ $")  # "with SAML 2.0 providers" counts nothing
_FIGURE = re.compile(r"(?<![\d.,])\d+(?:[,.:]\d+)*")


class Fact(NamedTuple):
    """A question and its answer. The higher its `grade`, the more natural its rule's wording."""

    question: str
    answer: str
    grade: int


def write_by_rule(brief: Brief, corpus: IndexedCorpus) -> DraftQuestion | None:
    """Return a question for the brief, or None if no rule fits its sentences."""
    writers = {
        "single_fact": _single_fact,
        "multi_hop": _multi_hop,
        "overview": _overview,
        "ambiguous_name": _ambiguous_name,
        "unanswerable": _unanswerable,
    }
    return next(writers[brief.kind](brief, corpus), None)


@cache
def _facts(chunk: Chunk, corpus: IndexedCorpus) -> list[tuple[Fact, str]]:
    """Return a chunk's facts with their sentences, the most natural first."""
    found, header = [], ""
    for sentence in statements(chunk):
        if not sentence.startswith("|"):
            header, facts = "", facts_in(sentence, corpus.names)
        elif header:
            facts = _table_facts(header, sentence)
        else:
            is_header = re.search(rf"{re.escape(sentence)}\s+\|[ :]*-", chunk.text)
            header, facts = sentence if is_header else "", []
        found += [(fact, sentence) for fact in facts]
    corpus.random("facts", chunk.id).shuffle(found)

    def awkwardness(pair: tuple[Fact, str]) -> int:
        """People ask briefly, and a long question is a quotation that any search finds."""
        terms = len(corpus.terms(pair[0].question))
        return abs(terms - _USUAL_TERMS) - 2 * pair[0].grade + (0 if pair[0].grade else 100)

    return sorted(found, key=awkwardness)


def _around(sentence: str, words: str) -> str:
    reach = f"{{0,{_EVIDENCE_WORDS}}}"
    pattern = rf"(?<!\S)(?:\S+ ){reach}\S{{0,20}}{re.escape(words)}\S{{0,20}}(?: \S+){reach}(?!\S)"
    found = re.search(pattern, sentence)
    return (found[0] if found else sentence).strip(" |-*,.;:")


def _placed(question: str, answer: str, chunk: Chunk, corpus: IndexedCorpus) -> str:
    """Name the section when the question alone could be about many things."""
    topic = chunk.heading.rpartition(" > ")[2].rstrip("?.:")
    terms = set(corpus.terms(question))
    if len(terms) >= _USUAL_TERMS or terms >= set(corpus.terms(topic)):
        return question
    return question if has_phrase(topic, answer) else f"{topic}: {question}"


def _single_fact(brief: Brief, corpus: IndexedCorpus) -> Iterator[DraftQuestion]:
    [chunk] = brief.chunks
    facts = _facts(chunk, corpus)
    natural = sum(fact.grade > 0 for fact, _ in facts)
    # A sentence with a blank in it waits until every chunk has had its turns for real questions.
    at = brief.turn if brief.turn < natural else brief.turn - max(_NATURAL_TURNS - natural, 0)
    if at < len(facts) and (at >= natural or at == brief.turn):
        fact, sentence = facts[at]
        question = _placed(fact.question, fact.answer, chunk, corpus)
        yield DraftQuestion(question, fact.answer, [_around(sentence, fact.answer)])


def _multi_hop(brief: Brief, corpus: IndexedCorpus) -> Iterator[DraftQuestion]:
    """Ask about the name in the second chunk, calling it only by a fact from the first."""
    first, second = brief.chunks
    for clue, clue_sentence in _facts(first, corpus):
        if clue.answer != brief.name:
            continue
        name = _pattern_of(brief.name)
        for fact, sentence in _facts(second, corpus):
            if fact.grade and name.search(fact.question):
                opening = _placed(clue.question, clue.answer, first, corpus)
                question = f"{opening} Call that X. {name.sub('X', fact.question)}"
                evidence = [_around(clue_sentence, clue.answer), _around(sentence, fact.answer)]
                yield DraftQuestion(question, fact.answer, evidence)


def _pattern_of(name: str) -> re.Pattern[str]:
    """Match the name with its article, but not as a part of a longer name."""
    return re.compile(rf"(?:\b[Tt]he )?(?<![\w-]){re.escape(name)}(?![\w-]| [A-Z])")


def _overview(brief: Brief, _corpus: IndexedCorpus) -> Iterator[DraftQuestion]:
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
    yield DraftQuestion(question, " ".join(said), evidence)


def _ambiguous_name(brief: Brief, corpus: IndexedCorpus) -> Iterator[DraftQuestion]:
    if corpus.names.is_common(brief.alias):
        return  # "Huguenot Road" cannot be shortened to "Road" without rewording
    for fact, sentence in _facts(brief.chunks[0], corpus):
        if fact.grade and brief.name in fact.question:
            question = fact.question.replace(brief.name, brief.alias)
            yield DraftQuestion(question, fact.answer, [_around(sentence, fact.answer)])


def _unanswerable(brief: Brief, corpus: IndexedCorpus) -> Iterator[DraftQuestion]:
    """Ask a real question about something that does not exist."""
    [chunk] = brief.chunks
    pick = corpus.random("unanswerable", chunk.id, brief.turn).choice
    invented = (pick(_SYLLABLES) + pick(_SYLLABLES) + pick(_ENDINGS)).capitalize()
    for fact, _ in _facts(chunk, corpus)[brief.turn :]:
        if not fact.grade:
            continue
        if names := corpus.names.within(fact.question):
            yield DraftQuestion(fact.question.replace(max(names, key=corpus.rarity), invented))
        elif brief.turn or not any(map(corpus.names.within, statements(chunk))):
            yield DraftQuestion(f"At {invented} Ltd, {fact.question[0].lower()}{fact.question[1:]}")


def facts_in(sentence: str, names: NameFinder) -> list[Fact]:
    """Return the questions that a sentence answers. Each answer occurs in it word for word."""
    clause = _main_clause(sentence)
    found = [*_figures(clause), *_named(clause, names), *_defined(clause)] if clause else []
    if clause and not found:
        found = list(_closing_noun(clause))
    found = [fact._replace(question=in_plain_words(fact.question)) for fact in found]
    if not english.may_be_english(sentence):
        found = list(_blanks(sentence, grade=1))
    found = found or list(_blanks(sentence, grade=0))
    return [fact for fact in found if sentence.count(fact.answer) == 1]


def _table_facts(header: str, row: str) -> list[Fact]:
    """Return a question for each cell of a Markdown table's row, which its first cell names."""
    columns, cells = (
        [c.strip(" *`") for c in line.strip("| ").split("|")] for line in (header, row)
    )
    return [
        Fact(f"What is the {_lowered(column)} for the {_lowered(columns[0])} {cells[0]}?", cell, 2)
        for column, cell in zip(columns[1:], cells[1:], strict=False)
        if _is_label(column) and _is_label(columns[0]) and _is_short(cells[0]) and _is_short(cell)
    ]


def _is_label(column: str) -> bool:
    return 0 < len(column.split()) <= 3 and column.split()[0].lower() not in english.FUNCTION_WORDS


def _is_short(cell: str) -> bool:
    return any(map(str.isalnum, cell)) and len(cell.split()) <= 4 and "`" not in cell


def _lowered(text: str) -> str:
    return text[0].lower() + text[1:] if text[1:2].islower() or text[:2] == "A " else text


def _main_clause(sentence: str) -> str | None:
    """Return the first statement of a sentence, with any "In 1901," moved to its end."""
    plain = _MARKUP.sub("", _LINK.sub(r"\1", " ".join(sentence.split())))
    parts = [part.strip() for part in _BREAK.split(plain) if part.strip()]
    if len(parts) > 1 and parts[0].lower() in english.CONNECTIVES:
        del parts[0]
    setting = ""
    if len(parts) > 1 and parts[0].split()[0].lower() in english.PREPOSITIONS:
        setting = " " + _lowered(parts.pop(0))
    if len(parts) > 2 and not _has_verb(parts[0]) and english.is_verb(parts[2].split()[0]):
        parts[:3] = [f"{parts[0]} {parts[2]}"]  # "Tesla, an inventor, left"
    if not parts or plain.endswith((":", "?")) or (len(parts) > 1 and not _has_verb(parts[0])):
        return None
    words = parts[0].split()
    opener = words[0].lower()
    if opener in english.FUNCTION_WORDS - english.DETERMINERS - {"you", "your", "we", "our"}:
        return None
    first = words[1] if opener.endswith("ly") and len(words) > 1 else opener
    if english.is_verb(first) and len(parts) > 1:
        return None  # "Built in 1900, ..." has no subject
    in_list = len(parts) > 1 and (len(parts[1].split()) <= 2 or " and " in parts[1][:25])
    if in_list or words[-1] in english.FUNCTION_WORDS or parts[0].count('"') % 2:
        return None
    return parts[0] + setting


def _has_verb(text: str) -> bool:
    words = text.split()
    following = english.DETERMINERS | english.PREPOSITIONS - {"of"}
    return any(
        english.is_verb(word) or (word.islower() and word.endswith("s") and after in following)
        for word, after in zip(words[1:], [*words[2:], ""], strict=False)
    )


def _figures(clause: str) -> Iterator[Fact]:
    taken: set[int] = set()
    for pattern, asks in _PATTERNS:
        for found in pattern.finditer(clause):
            counted = found.groupdict().get("word", "") if asks.startswith("how many") else ""
            if counted and _VERSION_OF.search(clause, 0, found.start()):
                continue
            if english.FUNCTION_WORDS.isdisjoint(counted.split()) and found.end() not in taken:
                taken.update(range(found.start(), found.end() + 1))
                yield from _ask(clause, found.span(), found.expand(asks), found["fact"], 3)


def _named(clause: str, names: NameFinder) -> Iterator[Fact]:
    for start, end in names.spans(clause):
        name, before, after = clause[start:end], clause[:start].split(), clause[end:].split()
        article = bool(before) and before[-1].lower() == "the"
        earlier = before[:-1] if article else before
        previous = earlier[-1] if earlier else ""
        following = after[0] if after else ""
        if clause[end : end + 1].strip() or {previous, following} & {"and", "or", "of"}:
            continue
        if previous and previous not in english.PREPOSITIONS and not english.is_verb(previous):
            continue
        if following and following not in english.FUNCTION_WORDS and not english.is_verb(following):
            continue
        if article:
            start -= len("the ")
        if previous in ("in", "at") and not article:
            yield from _ask(clause, (start - 3, end), "where", name, 2)
        else:
            person = " " in name and not article and not any(map(names.is_common, name.split()))
            asks = {"": "who", "by": "whom"}.get(previous, "what") if person else "what"
            yield from _ask(clause, (start, end), asks, name, 2 if asks == "what" else 3)


def _defined(clause: str) -> Iterator[Fact]:
    stated = _COPULA.fullmatch(clause)
    if not stated or not english.LINKS.isdisjoint(stated["subject"].split()):
        return
    if len(rest := stated["fact"].split()) <= 6 and not _has_verb(stated["subject"]):
        is_noun = rest[0] in ("a", "an", "the") or not rest[0].islower() or len(rest) == 1
        if is_noun and not english.is_verb(rest[0]) and len(clause.split()) <= _MOST_WORDS:
            subject = _subject(stated["subject"])
            yield Fact(f"What {stated['verb']} {subject}?", stated["fact"], 2)


def _closing_noun(clause: str) -> Iterator[Fact]:
    words = clause.split()
    for length in (1, 2, 3, 4):
        if len(words) < length + 2:
            return
        previous, noun = words[-length - 1], words[-length:]
        bare = noun[1:] if noun[0] in ("a", "an", "the") else noun
        guessable = noun[0] == "the" and length == 2 and noun[1].islower()
        if not bare or guessable or not english.FUNCTION_WORDS.isdisjoint(bare):
            return
        acts = english.is_verb(previous) and english.AUXILIARIES.isdisjoint(words[-length - 3 :])
        acts |= bare != noun and previous.endswith("s")
        if (acts or previous in english.PREPOSITIONS - {"to"}) and not english.is_verb(bare[-1]):
            start = len(clause) - len(" ".join(noun))
            yield from _ask(clause, (start, len(clause)), "what", " ".join(bare).strip('".'), 1)
            return


def _blanks(sentence: str, grade: int) -> Iterator[Fact]:
    """Blank out a figure. This is all that works in other languages."""
    if len(sentence) <= 160 and not sentence.startswith(("|", "#", "```", "~~~")):
        for figure in _FIGURE.finditer(sentence):
            gapped = f"{sentence[: figure.start()]}____{sentence[figure.end() :]}"
            yield Fact(" ".join(gapped.rstrip(".。").lstrip("-* ").split()) + "?", figure[0], grade)


def _subject(text: str) -> str:
    return _lowered(text) if text.split()[0].lower() in english.FUNCTION_WORDS else text


def _ask(clause: str, span: tuple[int, int], asks: str, answer: str, grade: int) -> Iterator[Fact]:
    """Put `asks` in the place of a span, and in front where English allows it without a parser."""
    before, after = clause[: span[0]].split(), clause[span[1] :].split()
    while len(before) + len(after) > _USUAL_WORDS:
        cuts = [at for at in range(0 if before else 3, len(after)) if _opens_extra(after[at:])]
        if not cuts or _content_words(before + after[: cuts[-1]]) < _FEWEST_CONTENT_WORDS:
            break
        del after[cuts[-1] :]
    if len(before) + len(after) > _MOST_WORDS or _dangles(after):
        return
    verb = next((at for at, word in enumerate(before) if english.is_verb(word)), 0)
    fronts = asks in ("when", "where", "in what year", "at what time")
    fronts &= english.LINKS.isdisjoint(before[1:verb][-1:])  # "Those who must" has its verb later
    if fronts and verb and before[verb] in english.AUXILIARIES - {"has", "have", "had"}:
        subject = _subject(" ".join(before[:verb]))
        words = [asks, before[verb], subject, *before[verb + 1 :], *after]
    else:
        words = [*before, asks, *after]
    question = " ".join(words)
    yield Fact(f"{question[0].upper()}{question[1:]}?", answer, grade)


def _opens_extra(words: list[str]) -> bool:
    """Tell whether the sentence is whole without these last words."""
    if words[0] in ("and", "or"):
        return any(map(english.is_verb, words[1:2]))
    return words[0] in (english.LINKS | english.PREPOSITIONS) - {"of", "than", "that", "to"}


def _content_words(words: list[str]) -> int:
    return sum(word.lower() not in english.FUNCTION_WORDS for word in words)


def _dangles(words: list[str]) -> bool:
    return bool(words) and (words[-1] in english.FUNCTION_WORDS or words[-2:-1] == ["and"])
