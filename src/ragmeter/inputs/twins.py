"""Derive harder twins of cases. A twin depends on its case and the seed, and on no other case."""

from collections.abc import Callable, Iterable, Iterator
from random import Random

from msgspec.structs import replace

from ragmeter.config.sections import RobustnessConfig
from ragmeter.inputs.rewording import REWORDINGS
from ragmeter.records.case import Case


def with_twins(
    cases: Callable[[], Iterable[Case]], settings: RobustnessConfig, seed: int, *, can_hide: bool
) -> Iterator[Case]:
    """Stream each case followed by its twins. A twin that the cases already hold is not remade.

    `can_hide` says that the target can answer as if some sources were not indexed.
    """
    given = {case.id for case in cases() if case.twin_of}
    for case in cases():
        yield case
        # A group is in or out as a whole, because it is one unit of the statistics.
        if case.twin_of or Random(f"{seed}/{case.group or case.id}").random() >= settings.share:
            continue
        for kind in dict.fromkeys(settings.kinds):
            if kind in REWORDINGS:
                question = REWORDINGS[kind](case.question, Random(f"{seed}/{kind}/{case.id}"))
                twin = reworded(case, kind, question)
            else:
                twin = _unanswerable(case, kind) if can_hide else None
            if twin is not None and twin.id not in given:
                yield twin


def reworded(case: Case, kind: str, question: str) -> Case | None:
    """Return the twin that asks `question`, or None if that is no other question.

    It is never critical: that would let a twin fail the gate.
    """
    if not question.strip() or question == case.question:
        return None
    names = {"id": f"{case.id}~{kind}", "twin_of": case.id, "twin_kind": kind}
    return replace(case, question=question, critical=False, **names)


def _unanswerable(case: Case, kind: str) -> Case | None:
    """Return the same question with its documents taken away, so that refusing is right."""
    asks_tables = case.reference_sql or case.expected_value is not None
    if case.expected_status == "not_in_docs" or asks_tables:
        return None
    hidden = "*" if kind == "empty_corpus" else sources_of(case)
    if not hidden:
        return None
    return Case(
        case.question,
        f"{case.id}~{kind}",
        history=case.history,
        split=case.split,
        group=case.group,
        category=case.category,
        expected_status="not_in_docs",
        twin_of=case.id,
        twin_kind=kind,
        metadata={**case.metadata, "without_sources": hidden},
    )


def sources_of(case: Case) -> list[str]:
    """Return the relevant sources. The built-in pipeline's chunk ids are SOURCE#HASH."""
    sources = {source for source, grade in case.relevant_sources.items() if grade > 0}
    sources |= {chunk.rpartition("#")[0] for chunk, grade in case.relevant.items() if grade > 0}
    return sorted(sources - {""})
