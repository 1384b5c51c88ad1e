"""Saved runs over time."""

from typing import Any

from msgspec import Struct, to_builtins

from ragmeter.records.score import Direction
from ragmeter.records.summary import Estimate


class PastRun(Struct, frozen=True, kw_only=True):
    """A saved run in brief. `folder` is relative to the history's; `metrics` has `pass_rate`."""

    folder: str
    name: str | None
    created: str
    git_commit: str | None
    cases: int
    cases_sha256: str
    error_cases: int
    metrics: dict[str, Estimate]
    latency_p50_ms: float | None
    latency_p95_ms: float | None
    cost_per_case: float | None


class Trend(Struct, frozen=True, kw_only=True):
    """A metric over the runs that measured it as the newest run did: same cases, same version.

    `folders` and `means` are oldest first. `rolling` is the mean of the runs just before the
    newest, and `change` the newest less that. Both are None with a single run.
    """

    folders: list[str]
    means: list[float]
    rolling: float | None
    change: float | None
    direction: Direction | None


class History(Struct, frozen=True, kw_only=True):
    """The runs under a folder, oldest first. `unreadable` says why a folder is left out."""

    format: int = 1
    folder: str
    window: int
    runs: list[PastRun] = []
    trends: dict[str, Trend] = {}
    unreadable: dict[str, str] = {}

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return dict(to_builtins(self))
