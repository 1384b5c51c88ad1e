"""`[gate]`: what fails a build."""

from math import isfinite
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from ragmeter.config.base import Section, Share


class GateConfig(Section, frozen=True, kw_only=True):
    """What fails a build.

    `min` and `max` hold a metric's interval, or its mean if `bound` says so, to a threshold; `max`
    also takes latency, tokens and cost. `metrics` narrows the rule to some metrics. `warn_drop`,
    `fail_drop` and `tolerance` are shares of the baseline's mean. `detect` is a drop in the
    metric's own units, for which the report gives the number of cases needed.
    """

    min: dict[str, float] = {}
    max: dict[str, float] = {}
    bound: Literal["interval", "mean"] = "interval"
    min_scored_share: Share | dict[str, Share] | None = None
    baseline: Path | None = None
    window: Annotated[int, Meta(ge=1, le=100)] | None = None
    common_cases: bool = False
    metrics: Annotated[list[str], Meta(min_length=1)] | None = None
    rule: Literal["significant", "drop"] = "significant"
    alpha: Annotated[float, Meta(ge=0.001, le=0.25)] = 0.05
    tolerance: Share = 0.0
    warn_drop: Share = 0.03
    fail_drop: Share = 0.05
    detect: Annotated[float, Meta(ge=1e-6, le=1e15)] = 0.05

    def __post_init__(self) -> None:
        for name, value in (*self.min.items(), *self.max.items()):
            if not isfinite(value):
                raise ValueError(f"the threshold of {name} must be a finite number")
        for name, floor in self.min.items():
            if floor > self.max.get(name, floor):
                raise ValueError(f"the min of {name} is above its max, so nothing could pass")
