"""`[levels]`: what each level runs."""

from typing import Literal, get_args

from ragmeter.config.base import Count, Section

Level = Literal["quick", "standard", "deep"]
LEVELS: tuple[Level, ...] = get_args(Level)


class LevelsConfig(Section, frozen=True, kw_only=True):
    """The size of Quick's subset and of Deep's judge sample, and the checklist's own thresholds."""

    quick_cases: Count = 20
    judge_sample: Count = 30
    thresholds: dict[str, float] = {}
