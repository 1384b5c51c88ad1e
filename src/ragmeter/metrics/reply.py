"""Checks on the form of a reply: its status, its citations and its labels."""

from collections.abc import Sequence
from dataclasses import replace

from ragmeter.metrics.base import Metric, Sample, Session, Value, each
from ragmeter.metrics.reply_kind import refused
from ragmeter.records.case import Case, Status
from ragmeter.records.response import Response
from ragmeter.records.score import Score

PASS_RATE = "pass_rate"
REPLIED = "response.answer|response.status"


def expected_status_of(case: Case) -> Status | None:
    """Return the case's own expectation, or the one that its labels imply."""
    if case.expected_status:
        return case.expected_status
    if case.references or case.evidence or case.reference_sql or case.expected_value is not None:
        return "answered"
    grades = (*case.relevant.values(), *case.relevant_sources.values())
    return "answered" if any(grade > 0 for grade in grades) else None


def _reply_contract(_case: Case, response: Response) -> Value:
    cited = response.source_ids
    if response.status == "not_in_docs":
        return Score(0.0, f"the status is not_in_docs, yet it cites {cited[0]}") if cited else 1.0
    if response.status != "answered":
        return Score(0.0, f'the status "{response.status}" is neither answered nor not_in_docs')
    if not (response.answer or response.sql or "").strip():
        return Score(0.0, "the status is answered, but there is no answer")
    if cited == []:
        return Score(0.0, "the status is answered, but it cites no source")
    if cited and response.contexts is not None:
        known = {key for context in response.contexts for key in (context.id, context.source)}
        if unknown := [key for key in cited if key not in known]:
            return Score(0.0, f"it cites {unknown[0]}, which is not among its contexts")
    return 1.0


def _expected_status(case: Case, response: Response) -> Value:
    expected = expected_status_of(case)
    if expected is None:
        return Score(None, "the case expects no status")
    if refused(response):
        return 1.0 if expected == "not_in_docs" else Score(0.0, "it declined to answer")
    return 1.0 if expected == "answered" else Score(0.0, "it answered an unanswerable question")


def _target_source(case: Case, response: Response) -> Value:
    labels = (*case.relevant.items(), *case.relevant_sources.items())
    relevant = {key for key, grade in labels if grade > 0}
    if not relevant:
        return Score(None, "nothing is labelled relevant")
    cited = response.source_ids or []
    names: set[str | None] = set(cited)
    for context in response.contexts or ():
        if context.id in cited or context.source in cited:
            names.update((context.id, context.source))
    if relevant & names:
        return 1.0
    return Score(0.0, f"it cites {', '.join(cited[:3]) or 'nothing'}, not {min(relevant)}")


def _filled_in_by_the_scorer(samples: Sequence[Sample], _session: Session) -> list[Value]:
    return [None] * len(samples)


def label_accuracy(label: str) -> Metric:
    def score(case: Case, response: Response) -> Value:
        accepted, given = case.expected_labels.get(label), response.labels.get(label)
        if not accepted or given is None:
            return Score(None, f"the {'response' if accepted else 'case'} has no {label} label")
        if given.casefold() in (value.casefold() for value in accepted):
            return 1.0
        return Score(0.0, f"the {label} is {given}, not {' or '.join(accepted)}")

    return Metric(
        f"{label}_accuracy",
        each(score),
        f"1 when the response's {label} label is one of the expected values, in any case.",
        "Read the confusion table, and add examples of the confused kinds to the planner.",
        needs=("case.expected_labels", "response.labels"),
        stage="reply",
        default=True,
    )


def find(name: str) -> Metric | None:
    label = name.removesuffix("_accuracy")
    return label_accuracy(label) if label and label != name else None


METRICS = [
    Metric(
        "reply_contract",
        each(_reply_contract),
        "1 when `answered` has text and cites only its own contexts, or `not_in_docs` cites none.",
        "Ask for structured output, and check the cited ids before replying.",
        needs=("response.status",),
        stage="reply",
        default=True,
    ),
    Metric(
        "expected_status",
        each(_expected_status),
        "1 when it answers what the documents can answer, and declines the rest.",
        "See whether the diagnosis is over_refusal or missed_refusal, and move the threshold.",
        needs=(
            "case.expected_status|case.references|case.relevant|case.relevant_sources"
            "|case.evidence|case.expected_value|case.reference_sql",
            REPLIED,
        ),
        stage="reply",
        default=True,
    ),
    Metric(
        "target_source",
        each(_target_source),
        "1 when some cited id or source is labelled relevant. It says nothing of faithfulness.",
        "If hit@k is high, show the ids next to the passages in the prompt.",
        needs=("case.relevant|case.relevant_sources", "response.source_ids"),
        stage="reply",
        default=True,
    ),
    Metric(
        "refusal_rate",
        each(lambda _case, response: float(refused(response))),
        "Share of replies that decline. Neither direction is better in itself.",
        "Read it beside expected_status.",
        needs=(REPLIED,),
        stage="reply",
        direction=None,
        default=True,
    ),
    Metric(
        PASS_RATE,
        _filled_in_by_the_scorer,
        "Share of cases that pass every check. Errors and incomplete replies do not pass.",
        "Start with the largest diagnosis.",
        stage="reply",
        default=True,
    ),
]

PATTERNS = [replace(label_accuracy("<label>"), default=False)]
