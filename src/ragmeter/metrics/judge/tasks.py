"""What the judge is asked for each metric, and how its verdicts become a score.

Each function takes a case's material. It returns a Task, or a Score when no judge is needed.
Raise PROMPT_VERSION when a wording here or in prompt.py changes.
"""

from collections.abc import Callable
from statistics import fmean
from typing import Any, NamedTuple

from ragmeter.config.provider import Rubric
from ragmeter.metrics.citations import citation_validity
from ragmeter.metrics.judge.material import Material
from ragmeter.records.score import Score

PROMPT_VERSION = 1
GRADE = "grade"
OWN_KNOWLEDGE = "judge_correctness rests on the judge's own knowledge where there is no reference"

Verdicts = dict[str, int]
Scored = tuple[float, dict[str, Any]]

_REFUSAL = Score(0.0, "the answer is a refusal")
_NOTHING_CLAIMED = Score(None, "a refusal makes no claim")
_NO_CONTEXT = Score(0.0, "no context was retrieved")
_NO_TEXT = Score(None, "the contexts have no text")


class Task(NamedTuple):
    """One question to the judge, about the parts of the material in `shows`.

    It is answered with true or false for each of `ids`, or else with a grade from 0 to `top`.
    `score` gives the value and its details. `caveat` goes into the reason and the report.
    """

    instruction: str
    shows: tuple[str, ...]
    score: Callable[[Verdicts], Scored]
    ids: tuple[str, ...] = ()
    top: int = 0
    caveat: str | None = None


Pose = Callable[[Material], Task | Score]


def faithfulness(material: Material) -> Task | Score:
    if material.refused:
        return _NOTHING_CLAIMED
    return _without_contexts(material) or _per_claim(
        "for each claim, true only if the contexts state or imply all of it. Read it as part of "
        "the answer to the question. Use no other knowledge.",
        material,
        tuple(material.claims),
    )


def citation_support(material: Material) -> Task | Score:
    """A citation of something that was not retrieved scores 0, and the judge is not asked."""
    if material.refused:
        return _NOTHING_CLAIMED
    validity = citation_validity(material.case, material.response)
    if isinstance(validity, Score) and validity.value is not None and validity.value < 1:
        return Score(0.0, validity.reason)
    if not (cited := material.citations()):
        return Score(None, "no claim has a citation")
    return _without_contexts(material) or _per_claim(
        "for each claim in citations, true only if the contexts listed for it there support all "
        "of it. Ignore the other contexts.",
        material,
        tuple(cited),
        "citations",
    )


def context_precision(material: Material) -> Task | Score:
    def score(verdicts: Verdicts) -> Scored:
        ranks = [rank for rank, useful in enumerate(verdicts.values(), 1) if useful]
        precisions = [found / rank for found, rank in enumerate(ranks, 1)]
        return fmean(precisions or [0]), {"relevant_ranks": ranks}

    return _without_contexts(material) or Task(
        "for each context, true if it holds information that helps to answer the question.",
        ("contexts", "references") if material.references else ("contexts",),
        score,
        tuple(material.contexts),
    )


def context_recall(material: Material) -> Task | Score:
    if not material.references:
        return Score(None, "the case has no references")
    return _without_contexts(material) or _per_reference_sentence(
        "for each reference sentence, true if the contexts support it.", material, "contexts"
    )


def relevance(material: Material) -> Task | Score:
    if material.refused:
        return _REFUSAL
    levels = ["no", "partly", "yes, but padded", "yes, directly"]
    return _graded("does the answer address the question, be it right or wrong?", levels)


def correctness(material: Material) -> Task | Score:
    levels = ["wrong", "mostly wrong", "right but for a minor flaw", "right"]
    if settled := _without_answer(material):
        return settled
    if material.references:
        question = "does the answer agree with any one reference, in any wording?"
        return _graded(question, levels, "references")
    return _graded("is the answer right, by your own knowledge?", levels)._replace(
        caveat=OWN_KNOWLEDGE
    )


def completeness(material: Material) -> Task | Score:
    if settled := _without_answer(material):
        return settled
    if material.references:
        instruction = "for each reference sentence, true if the answer conveys it."
        return _per_reference_sentence(instruction, material, "answer")
    levels = ["none", "less than half", "most", "all"]
    return _graded("how much of what the question asks for does the answer cover?", levels)


def of_rubric(rubric: Rubric) -> Pose:
    return lambda _material: _graded(rubric.criteria.strip(), rubric.levels, *rubric.shows)


def _without_contexts(material: Material) -> Score | None:
    if not material.contexts:
        return _NO_CONTEXT
    return None if any(map(str.strip, material.contexts.values())) else _NO_TEXT


def _without_answer(material: Material) -> Score | None:
    if material.case.expected_status == "not_in_docs":
        return Score(None, "the case expects a refusal")
    return _REFUSAL if material.refused else None


def _graded(question: str, levels: list[str], *shows: str) -> Task:
    top = len(levels) - 1
    scale = "; ".join(f"{grade} = {level}" for grade, level in enumerate(levels))
    return Task(
        f'{question} Give "{GRADE}": {scale}.',
        ("answer", *shows),
        lambda verdicts: (verdicts[GRADE] / top, {GRADE: verdicts[GRADE]}),
        top=top,
    )


def _per_claim(
    instruction: str, material: Material, ids: tuple[str, ...], *shows: str
) -> Task | Score:
    def score(verdicts: Verdicts) -> Scored:
        claims = [material.ruling(name, bool(verdict)) for name, verdict in verdicts.items()]
        return fmean(verdicts.values()), {"claims": claims}

    if not ids:
        return Score(None, "the answer makes no claim")
    return Task(instruction, ("contexts", "answer", "claims", *shows), score, ids)


def _per_reference_sentence(instruction: str, material: Material, against: str) -> Task:
    """References are alternatives, so the best covered one counts."""

    def score(verdicts: Verdicts) -> Scored:
        def share(reference: dict[str, str]) -> float:
            return fmean([verdicts[name] for name in reference])

        best = max(material.references, key=share)
        return share(best), {"missing": [text for name, text in best.items() if not verdicts[name]]}

    ids = tuple(name for reference in material.references for name in reference)
    return Task(instruction, (against, "references"), score, ids)
