"""`[gate]`: what fails a build."""

from ragmeter.config.base import Section


class GateConfig(Section, frozen=True, kw_only=True):
    """What fails a build."""
