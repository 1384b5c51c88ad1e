"""Telling the caller how far a long job is."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
Progress = Callable[[str, int, int], None]  # what is being done, how much is done, and of how much


def tracked(items: Sequence[T], doing: str, progress: Progress) -> Iterator[T]:
    """Yield the items, and report each one once it has been dealt with."""
    for done, item in enumerate(items, 1):
        yield item
        progress(doing, done, len(items))
