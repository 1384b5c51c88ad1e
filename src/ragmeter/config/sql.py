"""`[sql]`: the tables that Text2SQL answers run on."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from ragmeter.config.base import Amount, Count, Section, Share


class SqlConfig(Section, frozen=True, kw_only=True):
    """The tables by name, the limits of one query, and how far two equal numbers may differ."""

    tables: Annotated[dict[str, Path], Meta(min_length=1)]
    timeout_s: Annotated[float, Meta(gt=0, le=86_400)] = 10.0
    memory_mb: Annotated[int, Meta(ge=64, le=2**24)] = 1024
    max_rows: Count = 100_000
    tolerance: Amount = 1e-6
    relative_tolerance: Share = 1e-9
