"""The checklist that ends a Standard or Deep run: a line per threshold, and never one score."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, get_args

from ragmeter.gating.columns import estimates, metric_info
from ragmeter.metrics import ranking, reply
from ragmeter.metrics.base import Metric, Subsystem
from ragmeter.metrics.registry import BUILT_IN, find_built_in
from ragmeter.records.run import Run
from ragmeter.records.summary import Estimate, Interval

_JUDGE_FLOOR = 0.8
# The figures that the run's tables carry, with their subsystem and their ceiling.
CEILINGS = {
    "worst_drop": ("robustness", 0.1),
    "over_refusal": ("abstention", 0.1),
    "missed_refusal": ("abstention", 0.2),
    "compression_loss": ("ablations", 0.1),
    "scale_drop": ("scale", 0.1),
}


class _Line(NamedTuple):
    subsystem: str
    check: str
    threshold: float
    measured: Estimate | Interval | None
    is_ceiling: bool = False

    def row(self) -> dict[str, Any]:
        found, cell, result = self.measured, None, "not run"
        if found is not None and found.mean is not None:
            cell = {"mean": found.mean, "low": found.low, "high": found.high}
            excess = found.mean - self.threshold if self.is_ceiling else self.threshold - found.mean
            result = "pass" if excess < 1e-9 else "fail"
        return {
            "subsystem": self.subsystem,
            "check": self.check,
            "threshold": f"{'at most' if self.is_ceiling else 'at least'} {self.threshold:g}",
            "measured": cell,
            "result": result,
        }


def checklist_rows(run: Run, thresholds: Mapping[str, float]) -> list[dict[str, Any]]:
    """Return the lines. `thresholds` replaces a default by name, or adds a line for a metric."""
    means = estimates(run)
    figures = {
        name: figure
        for table in run.summary.sections.values()
        for name, figure in table.figures.items()
    }
    lines = _floor_lines(means)
    for name, (subsystem, ceiling) in CEILINGS.items():
        lines.append(_Line(subsystem, name, ceiling, figures.get(name), is_ceiling=True))
    for name in [name for name in means if name.startswith("judge_")] or ["judge_*"]:
        lines.append(_Line("judge", name, _JUDGE_FLOOR, means.get(name)))
    for name in sorted(thresholds.keys() - {line.check for line in lines}):
        is_ceiling = metric_info(run, name).direction == "lower"
        lines.append(_Line("your own", name, thresholds[name], means.get(name), is_ceiling))
    return [
        line._replace(threshold=thresholds.get(line.check, line.threshold)).row() for line in lines
    ]


def _floor_lines(means: Mapping[str, Estimate]) -> list[_Line]:
    """Return a line for each floor that metrics declare, with the best one that was scored."""
    scored = [name for name, estimate in means.items() if estimate.mean is not None]
    shown = _best_per_line([*ranking.PATTERNS, *BUILT_IN.values(), reply.label_accuracy("route")])
    shown |= _best_per_line(find_built_in(name) or reply.find(name) for name in scored)
    lines = [_Line(part, name, floor, means.get(name)) for (part, floor), name in shown.items()]
    order = get_args(Subsystem)
    return sorted(lines, key=lambda line: (order.index(line.subsystem), -line.threshold))


def _best_per_line(metrics: Iterable[Metric | None]) -> dict[tuple[str, float], str]:
    """Return the name of the first metric with the lowest rank, by subsystem and floor."""
    floors = [(each.floor, each.name) for each in metrics if each and each.floor]
    best: dict[tuple[str, float], str] = {}
    for floor, name in sorted(floors, key=lambda pair: pair[0].rank):
        best.setdefault((floor.subsystem, floor.mean), name)
    return best
