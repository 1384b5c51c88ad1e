"""What a run's report says, as blocks. The short form fits one screen."""

from collections.abc import Iterator
from typing import get_args

from ragmeter.records.comparison import GateResult
from ragmeter.records.run import Run
from ragmeter.records.score import Stage
from ragmeter.records.summary import ReviewCounts, Slice, Summary, Table
from ragmeter.reports.blocks import Block, Heading, cell_text, interval_cell, number
from ragmeter.reports.spending import spending_lines, timing_table
from ragmeter.text.safe import counted, one_line

_WORST_IN_SHORT = 3
_METRICS_PER_SLICE = 3
_PAID_FOR = ("robustness", "abstention")  # twins cost calls, and show nowhere else


def run_blocks(run: Run, gate: GateResult | None = None, *, full: bool = False) -> list[Block]:
    """Return the report. `full` adds the slices, the stages' times and all the worst cases."""
    summary = run.summary
    blocks: list[Block | None] = [
        Heading(_title(run)),
        _outcome_line(summary),
        _metric_table(run),
        "\n".join(_failure_lines(summary, full)),
        _worst_table(summary) if full else None,
        *(_slice_tables(summary) if full else ()),
        *(
            table
            for name, table in summary.sections.items()
            if full or run.info.level or name in _PAID_FOR
        ),
        timing_table(summary) if full else None,
        "\n".join([*spending_lines(summary), *_remarks(run, full)]),
    ]
    if gate is not None:
        from ragmeter.reports.comparison_tables import gate_tables

        blocks += gate_tables(gate)
    return [block for block in blocks if block]


def _title(run: Run) -> str:
    summary, info = run.summary, run.info
    size = counted(summary.cases, "case") + (f" ({info.cases_name})" if info.cases_name else "")
    if summary.trials > 1:
        size += f", {summary.trials} trials each"
    if 0 < summary.pass_rate.units < summary.pass_rate.scored:
        size += f", checked as {counted(summary.pass_rate.units, 'group')}"
    name = summary.name or (run.path and run.path.name)
    return one_line(f"{name}: {size}" if name else size)


def _outcome_line(summary: Summary) -> str:
    counts = summary.outcomes.items()
    line = ", ".join(f"{n:,} {name}" for name, n in counts if n or name in ("passed", "failed"))
    if summary.pass_rate.mean is None:
        return f"{summary.outcomes['unchecked']:,} unchecked: no check applies to these cases."
    return f"{line}. Pass rate {cell_text(interval_cell(summary.pass_rate))}."


def _metric_table(run: Run) -> Table | None:
    metrics, infos = run.summary.metrics, run.info.metrics
    optional = [
        key
        for key in ("skipped", "share_passing")
        if any(getattr(m, key) for m in metrics.values())
    ]
    rows = []
    for stage in get_args(Stage):
        for at, name in enumerate(name for name in metrics if infos[name].stage == stage):
            metric = metrics[name]
            span = None if metric.mean is None else f"{number(metric.low)} to {number(metric.high)}"
            rows.append(
                {
                    "stage": "" if at else stage,
                    "metric": name,
                    "mean": metric.mean,
                    "95% interval": span,
                    "scored": metric.scored,
                    "n/a": metric.not_applicable,
                    "errors": metric.errors,
                    **{key.replace("_", " "): getattr(metric, key) for key in optional},
                }
            )
    return Table("", rows) if rows else None


def _failure_lines(summary: Summary, full: bool) -> Iterator[str]:
    if summary.diagnoses:
        counts = ", ".join(f"{name} {n:,}" for name, n in summary.diagnoses.items())
        yield f"Why cases did not pass: {counts}."
        yield f"For {next(iter(summary.diagnoses))}: {summary.advice}"
    for cause, times in list(summary.error_causes.items())[: None if full else _WORST_IN_SHORT]:
        yield f"  {counted(times, 'error')}: {one_line(cause)}"
    for failure in () if full else summary.worst[:_WORST_IN_SHORT]:
        cause = failure.diagnosis or failure.outcome
        yield "  " + one_line(f"{failure.id} ({cause}): {failure.reason}", 98)


def _worst_table(summary: Summary) -> Table | None:
    rows = [
        {
            "case": failure.id,
            "question": one_line(failure.question, 120),
            "diagnosis": failure.diagnosis or failure.outcome,
            "reason": failure.reason,
        }
        for failure in summary.worst
    ]
    return Table("Worst cases", rows) if rows else None


def _slice_tables(summary: Summary) -> Iterator[Table]:
    for field, slices in summary.slices.items():
        if len(slices) > 1:
            yield slice_table(field, slices, _METRICS_PER_SLICE - 1)


def slice_table(field: str, slices: dict[str, Slice], most: int | None = None) -> Table:
    """Return a field's slices, with the pass rate and the first metrics."""
    first = next(iter(slices.values()))
    names = [name for name in first.metrics if name != "pass_rate"][:most]
    rows = [
        {
            f"{field} ": value,
            "cases": part.cases,
            "pass rate": interval_cell(part.pass_rate),
            **{name: interval_cell(part.metrics[name]) for name in names},
        }
        for value, part in slices.items()
    ]
    return Table(f"By {field}", rows)


def review_line(counts: ReviewCounts) -> str:
    if counts.total is None:
        return "Human reviews: unknown, because the review file cannot be read."
    if not counts.total:
        return "Human reviews: 0 pending, 0 done. `ragmeter review` draws a sample."
    partly = f" ({counts.partial:,} in part)" if counts.partial else ""
    return f"Human reviews: {counts.pending:,} pending, {counts.reviewed:,} done{partly}."


def _remarks(run: Run, full: bool) -> Iterator[str]:
    summary = run.summary
    by_reason: dict[str, list[str]] = {}
    for name, reason in summary.not_run.items():
        by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        yield one_line(f"{', '.join(names)}: not run: {reason}")
    if summary.interval == "bootstrap":
        yield "Intervals are the percentile bootstrap's, which is too narrow on few cases."
    yield from map(one_line, summary.notes)
    if run.path is not None:
        yield review_line(summary.reviews)
    if full:
        yield from (f"Warning: {one_line(warning)}" for warning in summary.warnings)
