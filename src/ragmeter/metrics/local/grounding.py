"""Metrics that check an answer's claims against its contexts."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ragmeter.metrics.base import REPLIED, Floor, Sample, ScoringContext, Value, shared
from ragmeter.metrics.declare import metric
from ragmeter.metrics.local.loading import embedder, entailment, in_steps, warn_of_languages
from ragmeter.metrics.reply_kind import only_refused
from ragmeter.records.response import Response
from ragmeter.records.score import CheckedClaim, EvidenceSpan, Score, claim_details
from ragmeter.text.citations import named_contexts
from ragmeter.text.claims import Claim, claims, whole_claims
from ragmeter.text.safe import one_line

if TYPE_CHECKING:
    from ragmeter.local.checker import Checker, Support

_QUOTED = 120  # characters of a claim in a reason
_STAY_WITH_THE_CONTEXTS = (
    "Read the failing claims. If their facts are in no context, improve retrieval; otherwise tell "
    "the generator to use only the contexts, and to decline when they do not hold the answer."
)


class _Checked(NamedTuple):
    """An answer's claims with their support. `whole` says that none could be extracted."""

    claims: list[tuple[Claim, "Support"]]
    whole: bool = False


def checker(scoring: ScoringContext) -> "Checker":
    from ragmeter.local.checker import Checker

    return Checker(entailment(scoring), embedder(scoring))


def unchecked(sample: Sample) -> Score | None:
    """Return why a response cannot be checked against its contexts, if it cannot."""
    response = sample.response
    if only_refused(response, sample.case.question):
        return Score(None, "the answer is a refusal")
    if response.answer is None:
        return Score(None, "the response has no answer")
    if response.contexts and not any(context.text for context in response.contexts):
        return Score(None, "the contexts have no text")
    return None


@metric(
    "faithfulness",
    version=2,
    needs=(REPLIED, "response.contexts"),
    diagnosis="unsupported_claim",
    criterion="grounded",
    advice=_STAY_WITH_THE_CONTEXTS,
    default=True,
    aliases=("faithfulness_with_hhem",),
    takes_samples=True,
    prepare=checker,
    floor=Floor("answers", 0.8),
)
def faithfulness(samples: Sequence[Sample], scoring: ScoringContext) -> Iterator[Value]:
    """Share of the answer's claims that the contexts support."""
    for sample, checked in zip(samples, _against_all(samples, scoring), strict=True):
        if isinstance(checked, Score):
            yield checked
        elif checked.whole:
            yield Score(None, "the answer makes no claim")
        else:
            yield _score(_share_supported(checked), checked, sample, "the contexts")


@metric(
    "grounded",
    version=2,
    needs=(REPLIED, "response.contexts"),
    check=0.5,
    diagnosis="unsupported_claim",
    criterion="grounded",
    priority=1,
    advice=_STAY_WITH_THE_CONTEXTS,
    default=True,
    takes_samples=True,
    prepare=checker,
    floor=Floor("answers", 0.8, rank=2),
)
def grounded(samples: Sequence[Sample], scoring: ScoringContext) -> Iterator[Value]:
    """Probability that the contexts support the whole answer; 0.5 is the verdict."""
    for sample, checked in zip(samples, _against_all(samples, scoring), strict=True):
        if isinstance(checked, Score):
            yield checked
        else:
            weakest = min(support.score for _, support in checked.claims)
            yield _score(weakest, checked, sample, "the contexts")


@metric(
    "citation_support",
    version=2,
    needs=("response.answer", "response.contexts"),
    diagnosis="bad_citation",
    criterion="cited",
    advice="If faithfulness is high, the facts are right and the ids are mixed up: put each "
    "id right beside its passage in the prompt.",
    default=True,
    takes_samples=True,
    prepare=checker,
)
def citation_support(samples: Sequence[Sample], scoring: ScoringContext) -> Iterator[Value]:
    """Share of the cited claims that the passages they cite support."""
    from ragmeter.local.support import Check

    for step in in_steps(samples, scoring):
        skips = [unchecked(sample) for sample in step]
        cited = [
            [] if skip else _cited_claims(s.response) for s, skip in zip(step, skips, strict=True)
        ]
        checks = [
            Check([claim.statement], texts, sample.case.question)
            for sample, each in zip(step, cited, strict=True)
            for claim, texts in each
        ]
        supports = iter(checker(scoring).supports(checks))
        warn_of_languages(step, scoring, "entailment")
        for sample, skip, each in zip(step, skips, cited, strict=True):
            checked = _Checked([(claim, next(supports)[0]) for claim, _ in each])
            if each:
                yield _score(_share_supported(checked), checked, sample, "what it cites")
            else:
                yield skip or Score(None, "no claim has a citation")


def _cited_claims(response: Response) -> list[tuple[Claim, list[str]]]:
    """Pair each cited claim with the contexts' texts, blank where it does not cite them.

    In an answer without markers, `source_ids` stands behind every claim.
    """
    contexts = response.contexts or []
    found = [each for each in claims(response.answer or "", contexts) if each.kind != "code"]
    named = [{place for cited in claim.citations for place in cited.contexts} for claim in found]
    pairs = [pair for pair in zip(found, named, strict=True) if pair[0].citations]
    if not pairs and response.source_ids:
        listed = {
            place for cited in response.source_ids for place in named_contexts(cited, contexts)
        }
        pairs = [(claim, listed) for claim in found]
    return [
        (claim, [context.text if place in places else "" for place, context in enumerate(contexts)])
        for claim, places in pairs
    ]


def _against_all(samples: Sequence[Sample], scoring: ScoringContext) -> list[_Checked | Score]:
    def compute(new: list[Sample]) -> Iterator[_Checked | Score]:
        for step in in_steps(new, scoring):
            skips = [unchecked(sample) for sample in step]
            checked = _check([s for s, skip in zip(step, skips, strict=True) if not skip], scoring)
            yield from (skip or next(checked) for skip in skips)

    return shared(samples, "claims", compute)


def _check(samples: Sequence[Sample], scoring: ScoringContext) -> Iterator[_Checked]:
    from ragmeter.local.support import Check

    checks, found = [], []
    for sample in samples:
        answer, contexts = sample.response.answer or "", sample.response.contexts or []
        extracted = [claim for claim in claims(answer, contexts) if claim.kind != "code"]
        each = extracted or whole_claims(answer, contexts)
        found.append((each, not extracted))
        texts = [context.text for context in contexts]
        checks.append(Check([claim.statement for claim in each], texts, sample.case.question))
    supports = checker(scoring).supports(checks)
    warn_of_languages(samples, scoring, "entailment")
    for (each, whole), support in zip(found, supports, strict=True):
        yield _Checked(list(zip(each, support, strict=True)), whole)


def _share_supported(checked: _Checked) -> float:
    return sum(s.verdict == "supported" for _, s in checked.claims) / len(checked.claims)


def _score(value: float, checked: _Checked, sample: Sample, against: str) -> Score:
    answer = sample.response.answer or ""
    details = claim_details(_saved(answer, claim, support) for claim, support in checked.claims)
    failing = [pair for pair in checked.claims if pair[1].verdict != "supported"]
    if not failing:
        return Score(value, None, details)
    claim, support = min(failing, key=lambda pair: pair[1].score)
    verb = "contradicted by" if support.verdict == "contradicted" else "not supported by"
    reason = f'"{one_line(claim.statement, _QUOTED)}" is {verb} {against}'
    if len(failing) > 1:
        reason += f" ({len(failing)} of {len(checked.claims)} claims fail)"
    return Score(value, reason, details)


def _saved(answer: str, claim: Claim, support: "Support") -> CheckedClaim:
    return CheckedClaim(
        text=answer[claim.start : claim.end],
        start=claim.start,
        end=claim.end,
        verdict=support.verdict,
        score=round(support.score, 4),
        evidence=[EvidenceSpan(each.context, each.start, each.end) for each in support.evidence],
    )
