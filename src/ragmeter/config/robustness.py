"""`[robustness]`: harder twins of the cases."""

from typing import Annotated, Literal, get_args

from msgspec import Meta

from ragmeter.config.base import Section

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
