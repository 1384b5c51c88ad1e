"""The ledger: every request and raw reply of a run, written as they happen."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from ragmeter.data.response import Record
from ragmeter.errors import InputError
from ragmeter.store.journal import read_journal
from ragmeter.store.run_folder import LEDGER


class Entry(Struct, omit_defaults=True):
    """One line of the ledger. `index` is the call's place in the plan, and `at` is Unix time.

    "request" is written before a call is sent, and "reply" when it ends. "cached" and "reused"
    stand for calls that were not needed. The entry that settles a call carries its `record`.
    """

    event: Literal["request", "reply", "cached", "reused"]
    index: int
    id: str
    trial: int
    at: float
    attempt: int = 1
    resend: bool = False
    request: Any = None
    raw: Any = None
    error: str | None = None
    record: Record | None = None


def read_ledger(folder: Path) -> Iterator[Entry]:
    """Stream the entries of a run, finished or not."""
    return (entry for _, _, entry in read_journal(folder / LEDGER, Entry))


@dataclass
class Progress:
    """What an unfinished run's ledger holds, in a few bytes per call.

    `open_attempts` maps a call without an outcome to the attempt that is due, and `in_flight`
    holds those whose last request has no reply.
    """

    starts: "array[int]"
    ends: "array[int]"
    open_attempts: dict[int, int] = field(default_factory=dict)
    in_flight: set[int] = field(default_factory=set)

    @classmethod
    def empty(cls, calls: int) -> "Progress":
        return cls(array("q", bytes(8 * calls)), array("q", bytes(8 * calls)))

    def replay(self, folder: Path) -> Iterator[Entry]:
        """Take in the ledger, yielding each entry."""
        for start, end, entry in read_journal(folder / LEDGER, Entry):
            if not 0 <= entry.index < len(self.starts):
                raise InputError(folder / LEDGER, None, "holds a call that the plan does not.")
            if entry.event == "request":
                self.open_attempts[entry.index] = entry.attempt
                self.in_flight.add(entry.index)
            else:
                self.in_flight.discard(entry.index)
                self.open_attempts[entry.index] = entry.attempt + 1
            if entry.record is not None:
                self.starts[entry.index], self.ends[entry.index] = start, end
                del self.open_attempts[entry.index]
            yield entry
