"""Naming the first cause of a failure that a case's evidence shows."""

import re
from collections.abc import Mapping, Sequence

from ragmeter.metrics.relevance import Judged, judge_finest, ranking_of
from ragmeter.metrics.reply import expected_status_of
from ragmeter.metrics.reply_kind import refused
from ragmeter.records.case import Case
from ragmeter.records.response import Context, Response
from ragmeter.records.score import Diagnosis
from ragmeter.text.safe import counted
from ragmeter.text.tokens import has_phrase, token_line

SHORT_REFERENCE_TOKENS = 8
_PLAINLY_SHORT = re.compile(rf"(?:(?:[A-Za-z]++|[0-9]++) ?){{1,{SHORT_REFERENCE_TOKENS}}}")
_PASSAGE_LENGTH = 60
# A passage can settle a question without holding these words.
_VERDICTS = frozenset({"yes", "no", "true", "false"})

# The causes that follow retrieval and refusal, in order, with the checks that show each.
_LATER_CAUSES: tuple[tuple[Diagnosis, tuple[str, ...]], ...] = (
    ("unsupported_claim", ("grounded", "faithfulness", "faithfulness_cosine")),
    (
        "wrong_answer",
        (
            "correctness",
            "sql_match",
            "answer_match",
            "keyword_match",
            "exact_match",
            "token_f1",
            "completeness",
            "relevance",
            "answer_relevance",
            "embedding_similarity",
            "entity_recall",
            "entity_precision",
            "entity_f1",
        ),
    ),
    (
        "bad_citation",
        ("citation_validity", "target_source", "citation_support", "citation_coverage"),
    ),
)


def has_short_reference(case: Case) -> bool:
    """Tell whether a right answer can be expected to hold a reference word for word."""
    for reference in case.references:
        if _PLAINLY_SHORT.fullmatch(reference):
            return True
        if token_line(reference).count(" ") - 1 <= SHORT_REFERENCE_TOKENS:
            return True
    return False


def diagnose(
    case: Case, response: Response, failures: Mapping[str, str], retrieval_checks: set[str]
) -> tuple[Diagnosis, str]:
    """Return the cause and a one-line reason. `failures` maps each failed check to its reason."""
    if "reply_contract" in failures:
        return "bad_format", failures["reply_contract"]
    wrong_status = "expected_status" in failures
    if wrong_status and expected_status_of(case) == "not_in_docs":
        return "missed_refusal", failures["expected_status"]
    if miss := _retrieval_miss(case, response):
        return "retrieval_miss", miss
    if missed := failures.keys() & retrieval_checks:
        return "retrieval_miss", failures[min(missed)]
    if wrong_status:
        return "over_refusal", _over_refusal(case, response)
    for cause, names in _LATER_CAUSES:
        for name in names:
            for prefix in ("", "judge_", "cascade_"):
                if reason := failures.get(prefix + name):
                    return cause, reason
    return "unknown", next(iter(failures.values()))


def _retrieval_miss(case: Case, response: Response) -> str | None:
    contexts = ranking_of(response)
    if contexts is None or response.sql or expected_status_of(case) != "answered":
        return None
    judged = judge_finest(case, contexts)
    if isinstance(judged, Judged):
        if judged.hits:
            return _wrong_part(case, response, contexts)
        full = judge_finest(case, response.retrieved or [])
        if isinstance(full, Judged) and full.hits:
            return f"the relevant passage ranked {full.hits[0][0]}, but was cut from the contexts"
    if not contexts:
        return "nothing was retrieved"
    if isinstance(judged, Judged):
        return f"nothing relevant is in the {counted(len(contexts), 'context')}"
    # Without labels, declining is retrieval's fault only if the answer was plainly not there.
    texts = [context.text for context in contexts if context.text]
    held = any(has_phrase(text, wanted) for text in texts for wanted in case.references)
    if texts and not held and refused(response) and has_short_reference(case):
        return "it declined, and no context holds the reference"
    return None


def _wrong_part(case: Case, response: Response, contexts: Sequence[Context]) -> str | None:
    """Source labels cannot tell one chunk of a document from another, but a short reference can."""
    quotable = {reference.casefold().strip(" .") for reference in case.references} - _VERDICTS
    if case.relevant or case.evidence or not quotable or not has_short_reference(case):
        return None
    # Only a chunk can be the wrong part, and a stub of text proves nothing.
    if not any(each.id != each.source and len(each.text) >= _PASSAGE_LENGTH for each in contexts):
        return None
    texts = [response.answer or "", *(context.text for context in contexts)]
    if any(has_phrase(text, wanted) for text in texts for wanted in case.references):
        return None
    return "the right source was retrieved, but not the part that holds the reference"


def _over_refusal(case: Case, response: Response) -> str:
    judged = judge_finest(case, ranking_of(response) or [])
    if isinstance(judged, Judged) and judged.hits:
        return f"it declined with a relevant passage at rank {judged.hits[0][0]}"
    return "it declined a question that has an answer"
