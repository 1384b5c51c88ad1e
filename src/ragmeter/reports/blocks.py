"""The pieces that text and Markdown are drawn from, and how values are written in them."""

from typing import Any

from ragmeter.records.summary import Estimate, Table

MISSING = "-"


class Heading(str):
    """A line that opens a report or one of its parts."""

    __slots__ = ()


# A plain string is a paragraph; each of its lines stays a line.
Block = Heading | str | Table


def number(value: float | None) -> str:
    """Write a number with the digits that matter at its size."""
    if value is None:
        return MISSING
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{value:,.0f}"
    if abs(value) >= 10:
        return f"{value:.1f}"
    return f"{value:.3f}" if abs(value) >= 0.001 or abs(value) < 1e-9 else f"{value:.2g}"


def interval_cell(estimate: Estimate) -> dict[str, float | None]:
    return {"mean": estimate.mean, "low": estimate.low, "high": estimate.high}


def cell_text(value: Any) -> str:
    """Write one cell of a Table."""
    if isinstance(value, dict):
        mean, low, high = (number(value.get(key)) for key in ("mean", "low", "high"))
        return mean if MISSING in (low, high) else f"{mean} ({low} to {high})"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return number(value) if value is None or isinstance(value, int | float) else str(value)


def columns_of(table: Table) -> dict[str, bool]:
    """Return each column's name, and whether it holds only numbers."""
    names = dict.fromkeys(name for row in table.rows for name in row)
    return {
        name: all(type(row.get(name)) in (int, float, type(None)) for row in table.rows)
        for name in names
    }
