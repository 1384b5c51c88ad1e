"""`[judge]`: the LLM judge."""

import re
from typing import Annotated, Literal

from msgspec import Meta, field

from ragmeter.config.base import Count, CountOrZero, Positive, Section, Share
from ragmeter.config.provider import ProviderConfig

_RUBRIC_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")
Text = Annotated[str, Meta(pattern=r"\S")]


class Rubric(Section, frozen=True, kw_only=True):
    """A question of your own about the answer.

    `levels` describes its grades from worst to best, and `shows` what the judge sees beside the
    question and the answer.
    """

    criteria: Text
    levels: Annotated[list[Text], Meta(min_length=2, max_length=11)] = field(
        default_factory=lambda: ["no", "yes"]
    )
    shows: list[Literal["contexts", "references"]] = []


class JudgeConfig(ProviderConfig, frozen=True, kw_only=True):
    """The LLM judge.

    A cascade asks it only where the local model's probability lies within `unsure`. The rubric
    NAME is the metric judge_NAME.
    """

    repeats: Annotated[int, Meta(ge=1, le=100)] = 1
    sample: Count | None = None
    unsure: tuple[Share, Share] = (0.2, 0.8)
    max_calls: CountOrZero | None = None
    max_cost: Positive | None = None
    rubrics: dict[str, Rubric] = {}

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_cost is not None and self.prices is None:
            raise ValueError("max_cost needs prices, such as prices = { input = 0.25, output = 2 }")
        if self.unsure[0] > self.unsure[1]:
            raise ValueError("unsure must go from low to high, such as [0.2, 0.8]")
        for name in self.rubrics:
            if not _RUBRIC_NAME.fullmatch(name):
                raise ValueError(f"the rubric {name!r} needs a name such as polite_tone")
