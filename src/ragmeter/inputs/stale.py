"""Warnings about labels that the corpus has outgrown, and about leaks between the splits."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache, lru_cache

from ragmeter.inputs.near import NearDuplicates
from ragmeter.records.case import Case
from ragmeter.text.safe import counted, one_line
from ragmeter.text.tokens import has_phrase, token_line, word_pairs

_EXAMPLES = 3


def stale_warnings(
    cases: Callable[[], Iterable[Case]],
    documents: Mapping[str, str] | None = None,
    chunk_ids: Collection[str] | None = None,
) -> list[str]:
    """Return one warning for each kind of problem, with its count and the first few cases.

    `cases` streams both splits. `documents` maps each source to its text, and `chunk_ids` holds
    the ids that the target can return; each is None when the target does not show them.
    """

    def originals() -> Iterator[Case]:
        return (case for case in cases() if not case.twin_of)

    problems = {}
    if documents is not None:
        problems["a source that is not in the corpus"] = _unknown(
            ((case.id, case.relevant_sources) for case in originals()), documents
        )
        problems["evidence that is not in the corpus"] = _lost_evidence(originals(), documents)
    if chunk_ids is not None:
        problems["a chunk id that is not in the index (evidence survives re-chunking)"] = _unknown(
            ((case.id, case.relevant) for case in originals()), chunk_ids
        )
    problems["nearly the question of a held-out case, outside that split"] = _leaks(originals)
    return [warning for what, found in problems.items() if (warning := _warning(what, found))]


def _warning(what: str, found: Iterator[tuple[str, str]]) -> str | None:
    examples, count = [], 0
    for count, (case_id, label) in enumerate(found, 1):
        if count <= _EXAMPLES:
            examples.append(f'{one_line(case_id, 60)} ("{one_line(label, 60)}")')
    if not count:
        return None
    more = f" and {count - _EXAMPLES:,} more" if count > _EXAMPLES else ""
    verb = "has" if count == 1 else "have"
    return f"{counted(count, 'case')} {verb} {what}: {', '.join(examples)}{more}."


def _unknown(
    labelled: Iterable[tuple[str, Mapping[str, float]]], known: Collection[str]
) -> Iterator[tuple[str, str]]:
    for case_id, grades in labelled:
        if gone := [name for name, grade in grades.items() if grade > 0 and name not in known]:
            yield case_id, gone[0]


def _lost_evidence(
    cases: Iterable[Case], documents: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    line_of = cache(lambda source: token_line(documents[source]))

    @lru_cache(maxsize=65_536)
    def anywhere(phrase: str) -> bool:
        wanted = token_line(phrase)
        if wanted.isspace():
            return any(has_phrase(text, phrase) for text in documents.values())
        return any(wanted in line_of(source) for source in documents)

    pairs = cache(lambda: set().union(*map(word_pairs, documents.values())))

    def present(case: Case, phrase: str) -> bool:
        # Its own sources nearly always hold it, which spares a search of the whole corpus.
        if any(phrase in documents.get(source, "") for source in case.relevant_sources):
            return True
        if case.evidence_match == "overlap":
            own = word_pairs(phrase)
            return 2 * len(own & pairs()) >= len(own)
        return anywhere(phrase)

    for case in cases:
        if lost := [phrase for phrase in case.evidence if not present(case, phrase)]:
            yield case.id, lost[0]


def _leaks(cases: Callable[[], Iterable[Case]]) -> Iterator[tuple[str, str]]:
    held_out, any_held_out = NearDuplicates(), False
    for case in cases():
        if case.split == "held_out":
            held_out.add(case.id, _asked(case))
            any_held_out = True
    for case in cases() if any_held_out else ():
        if case.split != "held_out" and (other := held_out.find(_asked(case))):
            yield case.id, other


def _asked(case: Case) -> str:
    """A follow-up such as "And the price?" means something else in each conversation."""
    return " ".join([*(turn.content for turn in case.history), case.question])
