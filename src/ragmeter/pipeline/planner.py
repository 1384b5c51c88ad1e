"""Route a question to the documents, to an overview of the corpus, or to the tables.

The rules are for English and cost no call. A question that fits none goes to the documents.
"""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from ragmeter.pipeline.evidence import FRAMING, Question
from ragmeter.pipeline.keywords import Mask
from ragmeter.pipeline.retrieval import Index
from ragmeter.pipeline.tables import CALCULATING, TableVocabulary, asks_to_calculate, named_values
from ragmeter.records.case import Turn
from ragmeter.text.tokens import token_line

_CORPUS = "documents|documentation|docs|corpus|collection|knowledge base|manual|handbook|pages"
_SUBJECTS = "topics|subjects|themes|areas"
_SUMMARY = re.compile(r" (?:overview|summary|summari[sz]e|outline) ")
_ASKS_FOR_SUMMARY = re.compile(
    r"^ (?:(?:please|can you|could you) )*(?:summari[sz]e|outline|overview|"
    r"(?:give|provide|write|show)(?: me| us)? an? (?:\w+ )?(?:overview|summary|outline)) "
)
_NAMES_CORPUS = re.compile(rf" (?:{_CORPUS}) ")
_ASKS_FOR_SUBJECTS = re.compile(rf" (?:what|which|main|key|list)(?: \w+)? (?:{_SUBJECTS}) ")
_ABOUT_CORPUS = re.compile(
    rf"^ what (?:is|are|do|does) (?:in )?(?:the|this|these|your|our) (?:{_CORPUS})"
    r"(?: about| cover| contain)? $"
)
_OVERVIEW_WORDS = (
    f"{_CORPUS} {_SUBJECTS} overview summary summarise summarize outline give provide write show "
    f"main key list cover contain discuss include short brief whole entire across {FRAMING}"
)
_COMPARES = re.compile(r" (?:compare[ds]?|differences? between|differs?|versus|vs) ")
_REFERS_BACK = re.compile(
    r"^ (?:and|what about|how about) | (?:it|its|they|them|their|that|those|one) "
)
_MIN_TABLE_SHARE = 0.5


class Routing(Struct, frozen=True):
    """Where a question goes. `topic` narrows an overview, and `table` is the one to query."""

    route: Literal["documents", "overview", "sql"] = "documents"
    task: Literal["lookup", "comparison", "summary", "aggregation"] = "lookup"
    topic: list[str] = []
    table: TableVocabulary | None = None


def standalone(question: str, history: Sequence[Turn]) -> str:
    """Return what to search for: a follow-up such as "What does it cost?" needs the last turn."""
    asked = [turn.content for turn in history if turn.role == "user"]
    return (
        f"{asked[-1]} {question}"
        if asked and _REFERS_BACK.search(token_line(question))
        else question
    )


def plan(
    question: Question, index: Index, visible: Mask | None, tables: Sequence[TableVocabulary]
) -> Routing:
    line, analyse = token_line(question.text), question.analyse
    topic = [term for term in analyse(line) if term not in analyse.term_set(_OVERVIEW_WORDS)]
    of_corpus = _NAMES_CORPUS.search(line) or not topic
    if (
        _ASKS_FOR_SUMMARY.search(line)
        or _ABOUT_CORPUS.search(line)
        or (of_corpus and (_SUMMARY.search(line) or _ASKS_FOR_SUBJECTS.search(line)))
    ):
        return Routing("overview", "summary", topic)
    if tables:
        table = max(tables, key=lambda table: _table_share(question, table))
        best = index.search(analyse(line), None, 1, visible)
        in_tables = _table_share(question, table)
        in_documents = question.coverage(best[0].chunk) if best else 0.0
        calculates = asks_to_calculate(line)
        # Documents often use a table's words too. A calculation over its rows settles a near tie.
        lead = 0.2 if calculates and table.terms & question.terms else -0.1
        if in_tables >= _MIN_TABLE_SHARE and in_tables + lead >= in_documents:
            return Routing("sql", "aggregation" if calculates else "lookup", table=table)
    return Routing(task="comparison" if _COMPARES.search(line) else "lookup")


def _table_share(question: Question, table: TableVocabulary) -> float:
    """Return how much of the question a table's names and values account for."""
    names = set(table.terms).union(*(column.terms for column in table.columns))
    if names.isdisjoint(question.terms):
        return 0.0
    values = [value for column in table.columns for value in named_values(question.text, column)]
    numbers = {term for term in question.terms if term[-1].isdigit()}
    return question.share(names | numbers | set(question.analyse(" ".join([CALCULATING, *values]))))
