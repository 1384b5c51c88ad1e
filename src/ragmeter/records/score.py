"""Scores, and the verdict on one case."""

from typing import Any, Literal

from msgspec import Struct

from ragmeter.records.response import Usage

Stage = Literal["retrieval", "reply", "answer"]
Direction = Literal["higher", "lower"]
Outcome = Literal["passed", "failed", "incomplete", "error", "unchecked"]
Diagnosis = Literal[
    "error",
    "incomplete",
    "bad_format",
    "missed_refusal",
    "retrieval_miss",
    "over_refusal",
    "unsupported_claim",
    "wrong_answer",
    "bad_citation",
    "unknown",
]


class Score(Struct, frozen=True, gc=False):
    """A metric's value for one response, with an optional reason and JSON-ready details.

    A value of None means not applicable, unless `missing` says "error" or "skipped".
    """

    value: float | None
    reason: str | None = None
    details: dict[str, Any] | None = None
    missing: Literal["error", "skipped"] | None = None


class MetricInfo(Struct, frozen=True):
    """What a run saves about a metric, so that reading its scores needs none of its code.

    `parent` names the metric that returned this one among several scores. When the parent fails
    on a case, the result lists the error under the parent's name.
    """

    version: int = 1
    stage: Stage = "answer"
    range: tuple[float, float] | None = (0.0, 1.0)
    direction: Direction | None = "higher"
    parent: str | None = None


class Result(Struct, frozen=True, omit_defaults=True, gc=False):
    """Everything that was concluded about one case and trial.

    A None in `scores` is an error if its name is in `errors`, skipped if in `skipped`, and
    otherwise not applicable; `reasons` says why. `checks` holds the checks that applied. The last
    fields repeat the case and the record, so that comparing runs reads one file.
    """

    id: str
    trial: int
    outcome: Outcome
    diagnosis: Diagnosis | None
    scores: dict[str, float | None]
    reason: str | None = None
    reasons: dict[str, str] = {}
    errors: list[str] = []
    skipped: list[str] = []
    details: dict[str, dict[str, Any]] = {}
    checks: dict[str, bool] = {}
    group: str | None = None
    category: str | None = None
    critical: bool = False
    twin_of: str | None = None
    latency_ms: float | None = None
    usage: Usage | None = None
    cost: float | None = None
    cached: bool = False
