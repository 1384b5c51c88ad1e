"""Saved runs and their trends as blocks, for text and Markdown."""

from typing import Any

from ragmeter.records.history import History, PastRun, Trend
from ragmeter.records.summary import Table
from ragmeter.reports.blocks import MISSING, Block, Heading, interval_cell, number
from ragmeter.text.safe import counted, one_line

_BARS = "▁▂▃▄▅▆▇█"
_DRAWN_RUNS = 20
# A line spans at least this share of its mean, so that a wobble does not look like a cliff.
_LEAST_SPAN = 0.1


def history_tables(history: History) -> list[Block]:
    """Return a row per run, oldest first, and a row per metric of the newest."""
    title = Heading(f"{counted(len(history.runs), 'run')} in {one_line(history.folder)}")
    if not history.runs:
        return [title]
    rows = [_run(run) for run in history.runs]
    unused = {column for column in rows[0] if all(row[column] is None for row in rows)}
    rows = [{column: cell for column, cell in row.items() if column not in unused} for row in rows]
    newest = history.runs[-1]
    trends = [_trend(name, trend, newest) for name, trend in history.trends.items()]
    note = (
        f"Over the runs with the newest's cases. Change is from the mean of up to {history.window} "
        "runs before it; `ragmeter gate --window` tells whether it is more than chance."
    )
    return [title, Table("", rows), *([Table("Trends", trends, note)] if trends else [])]


def _run(run: PastRun) -> dict[str, Any]:
    return {
        "run": f"{run.folder} ({run.name})" if run.name else run.folder,
        "made (UTC)": run.created[:16].replace("T", " "),
        "commit": run.git_commit and run.git_commit[:7],
        "cases": run.cases,
        "errors": run.error_cases or None,
        "pass rate": interval_cell(run.metrics["pass_rate"]),
        "p95 ms": run.latency_p95_ms,
        "cost per case": run.cost_per_case,
    }


def _trend(name: str, trend: Trend, newest: PastRun) -> dict[str, Any]:
    change = trend.change
    return {
        "metric": name,
        "runs": len(trend.means),
        "trend": _sparkline(trend.means[-_DRAWN_RUNS:]),
        "before": trend.rolling,
        "newest": interval_cell(newest.metrics[name]),
        "change": MISSING if change is None else "+" * (change > 0) + number(change),
    }


def _sparkline(means: list[float]) -> str:
    middle = (max(means) + min(means)) / 2
    span = max(max(means) - min(means), _LEAST_SPAN * abs(middle)) or 1.0
    return "".join(_BARS[round(((mean - middle) / span + 0.5) * 7)] for mean in means)
