"""`correctness`: whether the answer agrees with a reference."""

from collections.abc import Iterator, Sequence

from ragmeter.metrics.base import Sample, Session, Value
from ragmeter.metrics.local.loading import checker, in_steps, warn_of_languages
from ragmeter.metrics.reply_kind import refused
from ragmeter.records.score import Score
from ragmeter.text.claims import prose
from ragmeter.text.safe import one_line

_QUOTED = 120  # characters of a reference in a reason


def correctness(samples: Sequence[Sample], session: Session) -> Iterator[Value]:
    from ragmeter.local.agreement import Attempt

    for step in in_steps(samples, session):
        known = [_without_model(sample) for sample in step]
        rest = [sample for sample, score in zip(step, known, strict=True) if score is None]
        attempts = [
            Attempt(
                sample.case.question,
                prose(sample.response.answer or "", sample.response.contexts or ()),
                sample.case.references,
            )
            for sample in rest
        ]
        judged = (_score(*agreement) for agreement in checker(session).agreements(attempts))
        warn_of_languages(rest, session, "entailment")
        yield from (score or next(judged) for score in known)


def _without_model(sample: Sample) -> Score | None:
    if refused(sample.response):
        return Score(0.0, "the answer is a refusal")
    if sample.response.answer is None:
        return Score(None, "the response has no answer")
    return None


def _score(probability: float, reference: str) -> Score:
    if probability >= 0.5:
        return Score(probability)
    return Score(probability, f'the answer does not agree with "{one_line(reference, _QUOTED)}"')
