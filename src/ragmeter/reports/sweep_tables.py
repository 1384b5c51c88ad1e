"""A sweep as tables, for every output format."""

from typing import Any

from ragmeter.records.summary import Estimate, Table
from ragmeter.records.sweep import Confirmation, Contrast, Sweep, Variant
from ragmeter.text.safe import counted

COST_NAMES = {
    "money": "cost per case",
    "tokens": "tokens per case",
    "context": "context size",
    "latency": "mean latency",
}


def sweep_tables(sweep: Sweep, *, folded: bool = False) -> list[Table]:
    """Return the table of variants, and the confirmation if there was one.

    `folded` puts the costs under the quality, for a narrow terminal.
    """
    rows = [_row(sweep, variant) for variant in sweep.variants]
    empty = {column for column in rows[0] if all(row[column] is None for row in rows)}
    shown = [{column: cell for column, cell in row.items() if column not in empty} for row in rows]
    title = f"{counted(len(rows), 'variant')} on {counted(sweep.cases, 'development case')}"
    tables = [Table(title, shown, note=conclusion(sweep))]
    if folded:
        names = list(shown[0])
        cut = names.index("verdict") + 1
        upper, lower = (
            [{name: row[name] for name in part} for row in shown]
            for part in (names[:cut], ["variant", *names[cut:]])
        )
        tables = [Table(title, upper), Table("", lower, note=conclusion(sweep))]
    return [*tables, _confirmation(sweep, sweep.confirmation)] if sweep.confirmation else tables


def conclusion(sweep: Sweep) -> str:
    """Say which variant to ship, and what the marks mean."""
    if sweep.best is None:
        return f"No variant could be ranked by {sweep.metric}."
    cost = COST_NAMES[sweep.cost]
    cheaper = sweep.cheapest_tied not in (None, sweep.best)
    return (
        f"Best: {sweep.best}.\n"
        + (f"Lowest {cost} among those tied with it: {sweep.cheapest_tied}.\n" if cheaper else "")
        + f"Differences are paired, from {sweep.baseline}. Tied: these cases cannot tell it from "
        f"the best. Efficient: nothing beats it on both {sweep.metric} and {cost}."
    )


def marks(sweep: Sweep, variant: Variant) -> list[str]:
    if not variant.ranked:
        return ["not ranked"]
    standing = ["best"] if variant.name == sweep.best else ["tied"] * variant.tied
    return standing + ["efficient"] * variant.efficient


def interval(value: Estimate | Contrast | None) -> dict[str, float | None] | None:
    """Return a table's cell for a mean with its interval."""
    if value is None or value.mean is None:
        return None
    return {"mean": value.mean, "low": value.low, "high": value.high}


def _row(sweep: Sweep, variant: Variant) -> dict[str, Any]:
    characters, quality = variant.context.characters, variant.quality
    return {
        "variant": variant.name,
        sweep.metric: interval(quality),
        "scored": quality.scored if _uneven(sweep) else None,
        "errors": variant.error_cases or None,
        "difference": interval(variant.difference),
        "verdict": variant.difference.verdict if variant.difference else "baseline",
        "characters": None if characters is None else round(characters),
        "tokens": None if variant.tokens is None else round(variant.tokens),
        "mean ms": variant.latency_ms.mean,
        "cost": variant.money,
        "marks": ", ".join(marks(sweep, variant)),
    }


def _uneven(sweep: Sweep) -> bool:
    return any(variant.quality.scored != sweep.cases for variant in sweep.variants)


def _confirmation(sweep: Sweep, held: Confirmation) -> Table:
    row: dict[str, Any] = {"variant": held.variant, sweep.metric: interval(held.quality)}
    if held.difference:
        row |= {
            sweep.baseline: interval(held.baseline),
            "difference": interval(held.difference),
            "verdict": held.difference.verdict,
        }
    note = "Quote this figure: the winner's development score was picked as the highest of several."
    if not held.measured:
        note = f"Too many cases had an error to rely on this. See the run {held.run}."
    return Table(f"Confirmation on {counted(held.cases, 'held-out case')}", [row], note=note)
