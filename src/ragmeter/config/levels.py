"""`[levels]`: what each level runs."""

from ragmeter.config.base import Section


class LevelsConfig(Section, frozen=True, kw_only=True):
    """What each level runs."""
