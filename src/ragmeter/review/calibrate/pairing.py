"""Laying a run's scores beside the reviews of its responses."""

import re
from array import array
from collections.abc import Mapping
from dataclasses import dataclass
from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragmeter.records.case import Case
from ragmeter.records.response import Response
from ragmeter.records.review import Review, ReviewSet
from ragmeter.records.run import Run
from ragmeter.records.score import Result
from ragmeter.review.criteria import applies

# What no spreadsheet or encoding changes of an answer.
_PLAIN = re.compile(r"\\[xu][0-9a-f]+|[^A-Za-z0-9]")


class Reviewed(NamedTuple):
    """A review with its response, which is at `row` of the columns."""

    row: int
    review: Review
    case: Case
    response: Response
    result: Result


@dataclass(frozen=True)
class Paired:
    """A run without its twins, as columns. A score is NaN where people could not be asked.

    `unknown` reviews are of no response of the run, and `changed` ones show another answer.
    """

    units: NDArray[np.int64]
    scores: dict[str, NDArray[np.float64]]
    reviewed: list[Reviewed]
    unknown: list[Review]
    changed: list[Review]


def pair(run: Run, reviews: ReviewSet, criteria: Mapping[str, str]) -> Paired:
    """Read the scores of the metrics in `criteria`, which names each one's criterion."""
    waiting = {review.key: review for review in reviews.reviews if not review.pending}
    columns = {metric: array("d") for metric in criteria}
    units, groups = array("q"), dict[str, int]()
    reviewed, changed = [], []
    asked, unit = set(criteria.values()), 0
    for case, record, result in run.trials():
        response, row = record.response, len(units)
        review = waiting.pop((case.id, record.trial), None)
        if case.twin_of is not None:
            continue
        if review is not None and not _same_answer(review.answer, response.answer):
            changed.append(review)
        elif review is not None:
            reviewed.append(Reviewed(row, review, case, response, result))
        if record.trial == 1:
            unit = row if case.group is None else groups.setdefault(case.group, row)
        units.append(unit)
        judged = review.judgments if review else ()
        possible = {name for name in asked if name in judged or applies(name, response)}
        for metric, criterion in criteria.items():
            score = result.scores.get(metric) if criterion in possible else None
            columns[metric].append(nan if score is None else score)
    scores = {metric: np.asarray(column) for metric, column in columns.items()}
    return Paired(np.asarray(units), scores, reviewed, list(waiting.values()), changed)


def _same_answer(seen: str | None, given: str | None) -> bool:
    if not seen or not given:
        return True
    return _PLAIN.sub("", seen)[:2000] == _PLAIN.sub("", given)[:2000]
