"""`[levels]`: what each level runs."""

from typing import Literal, get_args

from ragmeter.config.base import Count, Section

Level = Literal["quick", "standard", "deep"]
LEVELS: tuple[Level, ...] = get_args(Level)


class LevelsConfig(Section, frozen=True, kw_only=True):
    """Quick's size and the metrics it leaves out, Deep's sample, and the checklist's thresholds."""

    quick_cases: Count = 20
    quick_skips: list[str] = []
    judge_sample: Count = 30
    thresholds: dict[str, float] = {}
