"""`[sql]`: the tables that Text2SQL answers run on."""

from ragmeter.config.base import Section


class SqlConfig(Section, frozen=True, kw_only=True):
    """The tables that Text2SQL answers run on."""
