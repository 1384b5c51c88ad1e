"""Several variants of a target on the same cases, and which of them earn their cost."""

from typing import Any, Literal

from msgspec import Struct, to_builtins

from ragmeter.records.run import RUN_FORMAT
from ragmeter.records.score import Direction
from ragmeter.records.summary import ContextSize, Estimate, Timing

CostAxis = Literal["money", "tokens", "context", "latency"]


class Contrast(Struct, frozen=True):
    """A paired difference from the baseline, with its 95% interval.

    `p_value` is two-sided, and corrected for the number of variants.
    """

    mean: float | None
    low: float | None
    high: float | None
    p_value: float
    verdict: Literal["better", "worse", "inconclusive"]


class Variant(Struct, frozen=True, kw_only=True):
    """One variant's run, which is in the folder `run` within the sweep's.

    `settings` is what it changes in the target, and `quality` its estimate of the sweep's metric.
    `tokens`, `money` and `context` are per case; `cost` repeats the one on the sweep's cost axis.
    `efficient` says that no variant is as good on quality and cost and better on one, and `tied`
    that it cannot be told from the best. One that is not `ranked` had too many errors for either.
    """

    name: str
    run: str
    settings: dict[str, Any]
    quality: Estimate
    difference: Contrast | None
    metrics: dict[str, Estimate]
    context: ContextSize
    latency_ms: Timing
    setup_ms: dict[str, float]
    tokens: float | None
    money: float | None
    cost: float | None
    error_cases: int
    ranked: bool
    efficient: bool = False
    tied: bool = False


class Confirmation(Struct, frozen=True, kw_only=True):
    """The winner on the held-out cases, beside the baseline unless it is the baseline.

    It is not `measured` when either run had too many errors.
    """

    variant: str
    run: str
    cases: int
    measured: bool
    quality: Estimate
    baseline: Estimate | None = None
    difference: Contrast | None = None


class Sweep(Struct, frozen=True, kw_only=True):
    """The variants in the order of the config, measured on `cases` development cases.

    `best` has the best mean, and `cheapest_tied` costs least of those that cannot be told from it.
    Both are None when no variant could be ranked.
    """

    format: int = RUN_FORMAT
    name: str | None = None
    created: str
    cases: int
    metric: str
    direction: Direction
    cost: CostAxis
    baseline: str
    best: str | None
    cheapest_tied: str | None
    variants: list[Variant]
    confirmation: Confirmation | None = None
    warnings: list[str] = []

    @property
    def measured(self) -> bool:
        """Whether there is a winner, and no run had more errors than the config allows."""
        held = self.confirmation
        failed = any(variant.error_cases and not variant.ranked for variant in self.variants)
        return self.best is not None and not failed and (held is None or held.measured)

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return dict(to_builtins(self))
