"""`[robustness]`: harder twins of the cases."""

from ragmeter.config.base import Section


class RobustnessConfig(Section, frozen=True, kw_only=True):
    """Harder twins of the cases."""
