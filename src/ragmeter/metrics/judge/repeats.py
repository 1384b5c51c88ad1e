"""Averaging a case's repeated verdicts, and reporting how far they differed."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from ragmeter.records.score import Score
from ragmeter.records.summary import Table


def averaged(repeats: Sequence[Score]) -> Score:
    """Return the mean, with the reason and the details of the repeat that is nearest to it."""
    values = [score.value for score in repeats if score.value is not None]
    if len(values) < 2:
        return repeats[0]
    mean = fmean(values)
    nearest = min(repeats, key=lambda score: abs((score.value or 0) - mean))
    spread = {"repeats": values, "spread": max(values) - min(values)}
    return Score(mean, nearest.reason, {**(nearest.details or {}), **spread})


@dataclass
class Spread:
    """How far the repeats of one metric differed, over its judged cases."""

    cases: int = 0
    differing: int = 0
    total: float = 0.0
    largest: float = 0.0

    def add(self, spread: float) -> None:
        self.cases += 1
        self.differing += spread > 0
        self.total += spread
        self.largest = max(self.largest, spread)


def spread_table(spreads: dict[str, Spread], repeats: int) -> Table:
    rows = [
        {
            "metric": name,
            "cases": spread.cases,
            "cases that differ": spread.differing,
            "mean spread": round(spread.total / spread.cases, 6),
            "largest": spread.largest,
        }
        for name, spread in sorted(spreads.items())
    ]
    note = f"A case's spread is the highest of its {repeats} scores less the lowest."
    return Table("Judge repeats", rows, note)
