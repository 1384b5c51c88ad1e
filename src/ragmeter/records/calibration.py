"""How a run's automatic scores compare with people's reviews."""

from msgspec import Struct

from ragmeter.records.summary import ReviewCounts


class Rate(Struct, frozen=True):
    """A mean over `units` (groups, or cases without one) with its 95% interval."""

    mean: float
    low: float
    high: float
    units: int


class Confusion(Struct, frozen=True):
    """The metric's verdicts, where people's count as the truth."""

    true_pass: int
    false_fail: int
    false_pass: int
    true_fail: int


class Disagreement(Struct, frozen=True):
    """A response on which the metric's verdict is not the reviewer's."""

    id: str
    trial: int
    human: bool
    score: float
    question: str
    answer: str | None
    reason: str | None
    note: str


class MetricCalibration(Struct, frozen=True, kw_only=True):
    """One metric against one criterion, on the `reviewed` responses that have both.

    Agreement is None unless people said both yes and no. `automatic` is the metric's own mean.
    `human` is people's rate of yes in the random sample, and `corrected` their estimated rate on
    all that the metric scored, with `weight` on the metric. Both are None without such a sample.
    """

    criterion: str
    threshold: float
    reviewed: int
    unsure: int
    confusion: Confusion
    balanced_accuracy: float | None
    balanced_accuracy_interval: tuple[float, float] | None
    kappa: float | None
    kappa_interval: tuple[float, float] | None
    auc: float | None
    automatic: Rate
    human: Rate | None
    corrected: Rate | None
    weight: float | None
    disagreements: list[Disagreement]


class Calibration(Struct, frozen=True, kw_only=True):
    """What `calibrate` found. `not_calibrated` gives the reason for each metric left out."""

    format: int = 1
    reviews: ReviewCounts
    metrics: dict[str, MetricCalibration]
    not_calibrated: dict[str, str]
    warnings: list[str]
