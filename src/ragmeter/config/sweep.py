"""`[sweep]`: the variants of an experiment."""

from ragmeter.config.base import Section


class SweepConfig(Section, frozen=True, kw_only=True):
    """The variants of an experiment."""
