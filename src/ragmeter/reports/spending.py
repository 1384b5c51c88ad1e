"""Latency, tokens, cost and calls, in words."""

from collections.abc import Iterator

from ragmeter.records.summary import JudgeSpend, Summary, Table, Timing, Tokens
from ragmeter.reports.blocks import number
from ragmeter.text.safe import counted

_TOO_FEW = "* too few calls to tell"


def duration(milliseconds: float) -> str:
    if milliseconds >= 10_000:
        return f"{milliseconds / 1000:,.1f} s"
    return f"{milliseconds:,.0f} ms" if milliseconds >= 10 else f"{milliseconds:.2g} ms"


def _figures(timing: Timing) -> dict[str, str]:
    return {
        name: duration(getattr(timing, name)) + "*" * (name in timing.unsupported)
        for name in ("mean", "p50", "p95", "p99")
    }


def _latency(timing: Timing) -> str:
    figures = ", ".join(f"{name} {text}" for name, text in _figures(timing).items())
    return figures + f" ({_TOO_FEW})" * bool(timing.unsupported)


def _tokens(tokens: Tokens) -> str:
    counts = {
        "in": tokens.input_tokens,
        "out": tokens.output_tokens,
        "reasoning": tokens.reasoning_tokens,
    }
    return ", ".join(f"{n:,.0f} {name}" for name, n in counts.items() if n is not None)


def spending_lines(summary: Summary) -> Iterator[str]:
    """Yield a line for each figure that the run has."""
    if summary.latency_ms.count:
        yield f"Latency: {_latency(summary.latency_ms)}."
    if tokens := _tokens(summary.usage):
        yield f"Tokens: {tokens}; per case {_tokens(summary.usage_per_case)}."
    if summary.cost.total is not None:
        yield f"Cost: {number(summary.cost.total)}; per case {number(summary.cost.per_case)}."
    if summary.context.chunks is not None and summary.context.characters:
        size = summary.context
        yield f"Context per case: {size.chunks:.1f} chunks, {size.characters:,.0f} characters."
    if calls := summary.calls:
        kinds = {name: getattr(calls, name) for name in ("retries", "resends", "cached", "reused")}
        parts = [f"{calls.sent:,} sent in {duration(summary.wall_ms or 0)}"]
        parts += [f"{n:,} {name}" for name, n in kinds.items() if n]
        parts += [f"{duration(calls.wait_ms)} of waiting"] * (calls.wait_ms >= 1)
        parts += [
            f"{name} {duration(spent)}" for name, spent in summary.setup_ms.items() if spent >= 10
        ]
        yield f"Calls: {', '.join(parts)}."
    if summary.judge:
        yield _judge_line(summary.judge)


def _judge_line(judge: JudgeSpend) -> str:
    parts = [f"{counted(judge.calls, 'call')} in {duration(judge.wall_ms)}"]
    parts += [f"{judge.cached:,} cached"] * bool(judge.cached)
    parts += [f"{judge.calls_saved:,} saved by the cascade"] * bool(judge.calls_saved)
    parts += [f"{duration(judge.wait_ms)} of waiting"] * (judge.wait_ms >= 1)
    if tokens := _tokens(judge.usage):
        parts.append(f"tokens {tokens}")
    if judge.cost is not None:
        parts.append(f"cost {number(judge.cost)}")
    if judge.latency_ms.count:
        parts.append(f"latency {_latency(judge.latency_ms)}")
    return f"Judge: {'; '.join(parts)}."


def timing_table(summary: Summary) -> Table | None:
    """Return the time of each stage, as the target reported it."""
    timings = summary.timings_ms
    rows = [
        {"stage": name, **_figures(each), "calls": each.count} for name, each in timings.items()
    ]
    marked = any(each.unsupported for each in timings.values())
    return Table("Time per stage", rows, _TOO_FEW if marked else None) if rows else None
