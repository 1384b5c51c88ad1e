"""The checklist that ends a Standard or Deep run: a line per threshold, and never one score."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ragmeter.records.run import Run
from ragmeter.records.summary import Summary

Cell = dict[str, float | None]

# A subsystem's floors, by patterns of metric names. Of alternatives joined by "|", the first that
# the run scored stands for them all.
_FLOORS = {
    "retrieval": {
        "source_hit@*|hit@*|source_recall@*|recall@*|context_recall": 0.8,
        "source_mrr*|mrr*": 0.7,
    },
    "overview": {"source_coverage": 0.5},
    "planner": {"route_accuracy|*_accuracy": 0.9},
    "replies": {"pass_rate": 0.8},
    "answers": {"faithfulness|grounded": 0.8, "correctness|answer_match": 0.7},
    "citations": {"citation_validity": 0.95},
    "Text2SQL": {"sql_match": 0.8},
}
_JUDGE_FLOOR = 0.8
# Figures from the run's other tables, with their subsystem and their ceiling.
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
    measured: Cell | None
    is_ceiling: bool = False

    def row(self) -> dict[str, Any]:
        mean = self.measured["mean"] if self.measured else None
        result = "not run"
        if mean is not None:
            excess = mean - self.threshold if self.is_ceiling else self.threshold - mean
            result = "pass" if excess < 1e-9 else "fail"
        return {
            "subsystem": self.subsystem,
            "check": self.check,
            "threshold": f"{'at most' if self.is_ceiling else 'at least'} {self.threshold:g}",
            "measured": self.measured,
            "result": result,
        }


def checklist_rows(run: Run, thresholds: Mapping[str, float]) -> list[dict[str, Any]]:
    """Return the lines. `thresholds` replaces a default by name, or adds a line for a metric."""
    summary = run.summary
    figures = _figures(summary)
    lines = list(_floors(summary))
    lines += [
        _Line(part, name, most, figures[name], True) for name, (part, most) in CEILINGS.items()
    ]
    judged = [name for name in summary.metrics if name.startswith("judge_")] or ["judge_*"]
    lines += [_Line("judge", name, _JUDGE_FLOOR, _cell(summary, name)) for name in judged]
    for name in sorted(thresholds.keys() - {line.check for line in lines}):
        lower = name in run.info.metrics and run.info.metrics[name].direction == "lower"
        lines.append(_Line("your own", name, thresholds[name], _cell(summary, name), lower))
    return [
        line._replace(threshold=thresholds.get(line.check, line.threshold)).row() for line in lines
    ]


def _floors(summary: Summary) -> Iterator[_Line]:
    scored = [name for name, each in summary.metrics.items() if each.mean is not None]
    for subsystem, floors in _FLOORS.items():
        for alternatives, floor in floors.items():
            patterns = alternatives.split("|")
            matching = (name for each in patterns for name in scored if fnmatchcase(name, each))
            name = next(matching, patterns[0].replace("@*", "@k").rstrip("*"))
            yield _Line(subsystem, name, floor, _cell(summary, name))


def _cell(summary: Summary, name: str) -> Cell | None:
    found = summary.pass_rate if name == "pass_rate" else summary.metrics.get(name)
    if found is None or found.mean is None:
        return None
    return {"mean": found.mean, "low": found.low, "high": found.high}


def _figures(summary: Summary) -> dict[str, Cell | None]:
    """Take the worst row of each table."""

    def column(section: str, name: str) -> list[Cell]:
        rows = summary.sections[section].rows if section in summary.sections else []
        return [
            cell for row in rows for key, cell in row.items() if cell and fnmatchcase(key, name)
        ]

    def worst(cells: list[Cell]) -> Cell | None:
        return max(cells, key=lambda cell: cell["mean"] or 0.0, default=None)

    recalls = column("scale_stress", "recall@*")
    kept = column("ablation_compression", "answer kept")
    return {
        "worst_drop": worst(column("robustness", "drop")),
        "over_refusal": worst(column("abstention", "over_refusal")[:1]),
        "missed_refusal": worst(column("abstention", "missed_refusal")),
        "compression_loss": worst([_below(1.0, cell) for cell in kept]),
        "scale_drop": worst([_below(recalls[0]["mean"] or 0.0, cell) for cell in recalls[1:]]),
    }


def _below(level: float, cell: Cell) -> Cell:
    """Return how far an estimate lies below a level."""
    ends = zip(("mean", "low", "high"), (cell["mean"], cell["high"], cell["low"]), strict=True)
    return {key: None if value is None else level - value for key, value in ends}
