"""The cases that pass in one run and not in the other, and the stage to blame for them."""

from collections import Counter
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace

from ragmeter.data.case import Case
from ragmeter.data.comparison import Blame, BlamedStage, Comparison, Flip, Flips
from ragmeter.data.response import Response
from ragmeter.data.run import Run
from ragmeter.data.score import Diagnosis
from ragmeter.gating.columns import PASS_RATE, Columns, Index

C = TypeVar("C", bound=Comparison)

LISTED_FLIPS = 200
STAGES: dict[BlamedStage, tuple[Diagnosis, ...]] = {
    "serving": ("error", "incomplete", "bad_format"),
    "retrieval": ("retrieval_miss",),
    "refusing": ("over_refusal", "missed_refusal"),
    "answering": ("wrong_answer", "unsupported_claim"),
    "citing": ("bad_citation",),
}


def find_flips(base: Columns, candidate: Columns, positions: Index) -> tuple[Flips, Flips]:
    """Return the cases that broke and those that were fixed.

    With trials, a case passes when most of them do. A failing case that merely became unchecked
    was not fixed.
    """
    before = base.metrics[PASS_RATE].at(positions).means
    after = candidate.metrics[PASS_RATE].means
    broke = np.flatnonzero((positions >= 0) & ~(before <= 0.5) & (after <= 0.5))
    fixed = np.flatnonzero((before <= 0.5) & (after > 0.5))

    def collect(cases: Index, diagnoses: list[Diagnosis]) -> Flips:
        categories = Counter(candidate.category(case) or "(none)" for case in cases)
        listed = cases[np.argsort(~candidate.critical[cases], kind="stable")[:LISTED_FLIPS]]
        return Flips(
            len(cases),
            dict(Counter(diagnoses).most_common()),
            dict(categories.most_common()),
            [
                Flip(
                    candidate.ids[case],
                    base.side(positions[case]),
                    candidate.side(case),
                    candidate.category(case),
                    bool(candidate.critical[case]),
                )
                for case in listed
            ],
        )

    return (
        collect(broke, [candidate.diagnosis(case) for case in broke.tolist()]),
        collect(fixed, [base.diagnosis(case) for case in positions[fixed].tolist()]),
    )


def blame(broke: Flips, fixed: Flips) -> Blame | None:
    """Name the stage that lost the most cases, net: a noisy stage flips as many each way."""

    def cases(flips: Flips, stage: BlamedStage) -> int:
        return sum(flips.by_diagnosis.get(diagnosis, 0) for diagnosis in STAGES[stage])

    losses = {stage: cases(broke, stage) - cases(fixed, stage) for stage in STAGES}
    stage = max(losses, key=losses.__getitem__)
    if losses[stage] <= 0 or broke.count <= fixed.count:
        return None
    usual = max(STAGES[stage], key=lambda diagnosis: broke.by_diagnosis.get(diagnosis, 0))
    return Blame(stage, usual, cases(broke, stage))


class _Text(NamedTuple):
    case: Case
    response: Response


def with_texts(comparison: C, base: Run, candidate: Run) -> C:
    """Add the question and both responses to each listed flip, which reads both runs again."""
    listed = [*comparison.broke.cases, *comparison.fixed.cases]
    before = _texts(base, {flip.id: flip.base.outcome for flip in listed})
    after = _texts(candidate, {flip.id: flip.candidate.outcome for flip in listed})

    def fill(flips: Flips) -> Flips:
        cases = [
            replace(
                flip,
                question=after[flip.id].case.question,
                references=after[flip.id].case.references,
                base=replace(flip.base, response=before[flip.id].response),
                candidate=replace(flip.candidate, response=after[flip.id].response),
            )
            for flip in flips.cases
        ]
        return replace(flips, cases=cases)

    return replace(comparison, broke=fill(comparison.broke), fixed=fill(comparison.fixed))


def _texts(run: Run, outcomes: dict[str, str]) -> dict[str, _Text]:
    """Find each case's first trial with the given outcome, or failing that its last."""
    found = {}
    for case, record, result in run.trials() if outcomes else ():
        if case.id in outcomes:
            found[case.id] = _Text(case, record.response)
            if outcomes[case.id] == result.outcome:
                del outcomes[case.id]
                if not outcomes:
                    break
    return found
