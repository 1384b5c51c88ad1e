"""The config's small tables: read, models, sql, gate, sweep, robustness and levels."""

from collections.abc import Iterator
from math import isfinite, prod
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta

from ragmeter.config.base import Amount, Count, Section, Share

_NonEmpty = Annotated[str, Meta(min_length=1)]


class ReadOptions(Section, frozen=True, kw_only=True):
    """How to read the cases when the file itself does not say.

    `list_separator` splits a plain cell into a list; "none" makes each such cell one item.
    `sheet` names a workbook's sheet, or a split of a BEIR folder or a Hugging Face data set.
    `responses` is a second file that holds the answers to the cases.
    """

    encoding: _NonEmpty | None = None
    delimiter: _NonEmpty | None = None
    list_separator: _NonEmpty | None = None
    sheet: _NonEmpty | None = None
    responses: Path | None = None

    def __post_init__(self) -> None:
        try:
            b"text".decode(self.encoding or "ascii", "ignore")
        except (LookupError, ValueError):
            raise ValueError(
                f'encoding "{self.encoding}" is unknown. Try one such as cp1251'
            ) from None
        if self.delimiter and (len(unescaped(self.delimiter)) > 1 or self.delimiter in '"\r\n'):
            raise ValueError('delimiter must be one character other than a quote, or "tab"')


def unescaped(separator: str) -> str:
    """Return a separator that is hard to type as the character that it stands for."""
    return {"tab": "\t", "\\t": "\t", "newline": "\n", "\\n": "\n"}.get(separator, separator)


ModelName = Annotated[str, Meta(min_length=1)]


class ModelsConfig(Section, frozen=True, kw_only=True):
    """Each model is a name on the Hugging Face hub, or a folder relative to the config.

    `checker` replaces the built-in one with a folder that `calibrate --fit` wrote, or an object.
    """

    entailment: ModelName = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    embedding: ModelName = "Xenova/all-MiniLM-L6-v2"
    reranker: ModelName = "cross-encoder/ms-marco-MiniLM-L6-v2"
    checker: ModelName | None = None


class SqlConfig(Section, frozen=True, kw_only=True):
    """The tables by name, the limits of one query, and how far two equal numbers may differ."""

    tables: Annotated[dict[str, Path], Meta(min_length=1)]
    timeout_s: Annotated[float, Meta(gt=0, le=86_400)] = 10.0
    memory_mb: Annotated[int, Meta(ge=64, le=2**24)] = 1024
    max_rows: Count = 100_000
    tolerance: Amount = 1e-6
    relative_tolerance: Share = 1e-9


class GateConfig(Section, frozen=True, kw_only=True):
    """What fails a build.

    `min` and `max` hold a metric's interval, or its mean if `bound` says so, to a threshold; `max`
    also takes latency, tokens and cost. `metrics` narrows the rule to some metrics. `warn_drop`,
    `fail_drop` and `tolerance` are shares of the baseline's mean. `detect` is a drop in the
    metric's own units, for which the report gives the number of cases needed. `unpaired` tests
    against a baseline on other questions.
    """

    min: dict[str, float] = {}
    max: dict[str, float] = {}
    bound: Literal["interval", "mean"] = "interval"
    min_scored_share: Share | dict[str, Share] | None = None
    baseline: Path | None = None
    window: Annotated[int, Meta(ge=1, le=100)] | None = None
    common_cases: bool = False
    metrics: Annotated[list[str], Meta(min_length=1)] | None = None
    rule: Literal["significant", "drop"] = "significant"
    alpha: Annotated[float, Meta(ge=0.001, le=0.25)] = 0.05
    tolerance: Share = 0.0
    warn_drop: Share = 0.03
    fail_drop: Share = 0.05
    detect: Annotated[float, Meta(ge=1e-6, le=1e15)] = 0.05
    unpaired: bool = False

    def __post_init__(self) -> None:
        for name, value in (*self.min.items(), *self.max.items()):
            if not isfinite(value):
                raise ValueError(f"the threshold of {name} must be a finite number")
        for name, floor in self.min.items():
            if floor > self.max.get(name, floor):
                raise ValueError(f"the min of {name} is above its max, so nothing could pass")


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


TwinKind = Literal[
    "typos", "casing", "keywords", "preamble", "distractor", "without_sources", "empty_corpus"
]
TWIN_KINDS: tuple[TwinKind, ...] = get_args(TwinKind)
# These hide documents, which only the built-in pipeline can do.
ABSTENTION_KINDS = ("without_sources", "empty_corpus")
# This one needs a provider, so it is written to the cases beforehand and never derived in a run.
PARAPHRASE = "paraphrase"


class RobustnessConfig(Section, frozen=True, kw_only=True):
    """Which twins to derive, for what share of the cases, and the metrics whose drop is shown.

    Left out, `metrics` is the pass rate with the run's first retrieval and first answer metric.
    """

    kinds: tuple[TwinKind, ...] = TWIN_KINDS
    share: Annotated[float, Meta(gt=0, le=1)] = 1.0
    metrics: Annotated[list[str], Meta(min_length=1)] | None = None


Level = Literal["quick", "standard", "deep"]
LEVELS: tuple[Level, ...] = get_args(Level)


class LevelsConfig(Section, frozen=True, kw_only=True):
    """Quick's size and the metrics it leaves out, Deep's sample, and the checklist's thresholds."""

    quick_cases: Count = 20
    quick_skips: list[str] = []
    judge_sample: Count = 30
    thresholds: dict[str, float] = {}
