"""Counting outcomes and their causes, and keeping the worst cases."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from ragmeter.records.case import Case
from ragmeter.records.response import NOT_ASKED
from ragmeter.records.score import DIAGNOSES, Diagnosis, MetricInfo, Outcome, Result
from ragmeter.records.summary import Failure
from ragmeter.text.safe import one_line

WORST_CASES = 10
_CAUSES_SHOWN = 5
_CAUSES_COUNTED = 1000
_SHARE = ((0.0, 1.0), "higher")


class Failures:
    def __init__(self) -> None:
        self._outcomes = Counter(dict.fromkeys(get_args(Outcome), 0))
        self._diagnoses: Counter[Diagnosis] = Counter()
        self._causes: Counter[str] = Counter()
        self._worst: list[tuple[tuple[bool, bool, float], Failure]] = []

    def add(
        self, cases: Sequence[Case], results: Sequence[Result], infos: Mapping[str, MetricInfo]
    ) -> None:
        self._outcomes.update([result.outcome for result in results])
        self._diagnoses.update([result.diagnosis for result in results if result.diagnosis])
        names = [name for name, info in infos.items() if (info.range, info.direction) == _SHARE]
        for case, result in zip(cases, results, strict=True):
            if result.outcome == "error":
                known = result.reason in self._causes or len(self._causes) < _CAUSES_COUNTED
                if known and result.reason != NOT_ASKED:
                    self._causes[result.reason or ""] += 1
            elif result.outcome != "passed":
                self._consider(case, result, names)

    def _consider(self, case: Case, result: Result, names: list[str]) -> None:
        """Rank critical cases first, then failed ones by their mean score. It is never shown."""
        scored = [(value, name) for name in names if (value := result.scores.get(name)) is not None]
        mean = sum([value for value, _ in scored]) / len(scored) if scored else 0.0
        unchecked = result.outcome == "unchecked"
        rank = (unchecked, not case.critical, mean)
        if len(self._worst) == WORST_CASES and rank >= self._worst[-1][0]:
            return
        if (unchecked and (not scored or mean == 1)) or any(
            f.id == case.id for _, f in self._worst
        ):
            return
        reason = result.reason or f"{min(scored)[1]} is {min(scored)[0]:.2f}"
        question = one_line(case.question, 300)
        failure = Failure(case.id, result.trial, question, result.outcome, result.diagnosis, reason)
        self._worst = sorted([*self._worst, (rank, failure)], key=lambda kept: kept[0])[
            :WORST_CASES
        ]

    def fields(self) -> dict[str, Any]:
        """Return the summary's fields on outcomes."""
        diagnoses = dict(self._diagnoses.most_common())
        return {
            "outcomes": dict(self._outcomes),
            "diagnoses": diagnoses,
            "advice": DIAGNOSES[self._diagnoses.most_common(1)[0][0]].advice if diagnoses else None,
            "error_causes": dict(self._causes.most_common(_CAUSES_SHOWN)),
            "worst": [failure for _, failure in self._worst],
        }
