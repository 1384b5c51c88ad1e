"""Naming the first cause of a failure that a case's evidence shows."""

from collections.abc import Sequence

from ragmeter.metrics.base import Metric
from ragmeter.metrics.overlap import has_short_reference
from ragmeter.metrics.relevance import Judged, judge_finest
from ragmeter.metrics.reply import expected_status_of
from ragmeter.metrics.reply_kind import expects_refusal, refused
from ragmeter.records.case import Case
from ragmeter.records.response import Context, Response
from ragmeter.records.score import DIAGNOSES, Diagnosis
from ragmeter.text.safe import counted
from ragmeter.text.tokens import has_phrase

_PASSAGE_LENGTH = 60
# A passage can settle a question without holding these words.
_VERDICTS = frozenset({"yes", "no", "true", "false"})
_ORDER = {name: place for place, name in enumerate(DIAGNOSES)}


def diagnose(
    case: Case, response: Response, failures: Sequence[tuple[Metric, str]]
) -> tuple[Diagnosis, str]:
    """Return the cause and a one-line reason, given each failed check with its own reason.

    Where retrieval plainly missed, that explains every fault that comes after it.
    """
    causes = [(_cause(metric, case), metric.priority, reason) for metric, reason in failures]
    cause, _, reason = min(causes, key=lambda each: (_ORDER[each[0]], -each[1]))
    if _ORDER[cause] >= _ORDER["retrieval_miss"] and (miss := _retrieval_miss(case, response)):
        return "retrieval_miss", miss
    if cause == "over_refusal" and refused(response, case.question):
        return cause, _over_refusal(case, response)
    return cause, reason


def _cause(metric: Metric, case: Case) -> Diagnosis:
    # Declining cannot be the fault where it was wanted, so the check failed the other way.
    if metric.diagnosis == "over_refusal" and expects_refusal(case):
        return "missed_refusal"
    return metric.diagnosis or "unknown"


def _retrieval_miss(case: Case, response: Response) -> str | None:
    contexts = response.ranking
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
    if texts and not held and has_short_reference(case) and refused(response, case.question):
        return "it declined, and no context holds the reference"
    return None


def _wrong_part(case: Case, response: Response, contexts: Sequence[Context]) -> str | None:
    """Source labels cannot tell one chunk of a document from another, but a short reference can."""
    if case.relevant or case.evidence:
        return None
    quotable = {reference.casefold().strip(" .") for reference in case.references} - _VERDICTS
    if not quotable or not has_short_reference(case):
        return None
    # Only a chunk can be the wrong part, and a stub of text proves nothing.
    if not any(each.id != each.source and len(each.text) >= _PASSAGE_LENGTH for each in contexts):
        return None
    texts = [response.answer or "", *(context.text for context in contexts)]
    if any(has_phrase(text, wanted) for text in texts for wanted in case.references):
        return None
    return "the right source was retrieved, but not the part that holds the reference"


def _over_refusal(case: Case, response: Response) -> str:
    judged = judge_finest(case, response.ranking or [])
    if isinstance(judged, Judged) and judged.hits:
        return f"it declined with a relevant passage at rank {judged.hits[0][0]}"
    return "it declined a question that has an answer"
