"""`[judge]`: the LLM judge."""

from ragmeter.config.base import Section


class JudgeConfig(Section, frozen=True, kw_only=True):
    """The LLM judge."""
