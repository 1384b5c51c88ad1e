"""`[sweep]`: the variants of an experiment."""

from collections.abc import Iterator
from math import prod
from typing import Any, Literal

from ragmeter.config.base import Section

MAX_VARIANTS = 256

Axis = tuple[tuple[str, ...], list[Any]]


class SweepConfig(Section, frozen=True, kw_only=True):
    """Changes to `[target]`: named `variants`, a `grid` of values, or each variant over the grid.

    `metric` is the quality that ranks them and `cost` what it is weighed against. Differences are
    from `baseline`, by default the first variant.
    """

    variants: dict[str, dict[str, Any]] = {}
    grid: dict[str, Any] = {}
    metric: str | None = None
    cost: Literal["money", "tokens", "context", "latency"] | None = None
    baseline: str | None = None

    def __post_init__(self) -> None:
        count = max(len(self.variants), 1) * prod(len(values) for _, values in axes(self.grid))
        if count < 2:
            raise ValueError("a sweep needs two or more variants, from `variants` or `grid`")
        if count > MAX_VARIANTS:
            raise ValueError(f"this makes {count:,} variants, and the limit is {MAX_VARIANTS}")


def axes(grid: dict[str, Any], path: tuple[str, ...] = ()) -> Iterator[Axis]:
    """Yield each list in a grid with its keys, such as ("generator", "model")."""
    for key, values in grid.items():
        if isinstance(values, dict):
            yield from axes(values, (*path, key))
        elif isinstance(values, list | tuple) and values:
            yield (*path, key), list(values)
        else:
            raise ValueError(f"grid.{'.'.join((*path, key))} must be a list of the values to try")
