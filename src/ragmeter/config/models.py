"""`[models]`: the local models."""

from ragmeter.config.base import Section


class ModelsConfig(Section, frozen=True, kw_only=True):
    """The local models."""
