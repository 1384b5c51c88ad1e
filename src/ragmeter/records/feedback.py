"""What users' votes say about the versions of a system."""

from msgspec import Struct

from ragmeter.records.calibration import Rate


class SystemRating(Struct, frozen=True, kw_only=True):
    """A Glicko-2 rating, with `low` and `high` two deviations from it, and the votes behind it."""

    system: str
    rating: float
    deviation: float
    volatility: float
    low: float
    high: float
    up: int
    down: int
    share_up: Rate | None
    wins: int
    losses: int
    ties: int


class Export(Struct, frozen=True):
    """Thumbs-down questions that were added to a file of cases, or that it had already."""

    path: str
    added: int
    known: int


class Feedback(Struct, frozen=True, kw_only=True):
    """What `feedback` found, best system first.

    `without_vote` counts the rows that had none. The ratings are `comparable` when a chain of votes
    links any two systems.
    """

    format: int = 1
    thumbs: int
    pairs: int
    without_vote: int
    ratings: list[SystemRating]
    comparable: bool
    export: Export | None
    warnings: list[str]
