"""The ledger: every request and raw reply of a run, written as they happen."""

from array import array
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, json

from ragmeter.errors import InputError
from ragmeter.records.response import Record
from ragmeter.store.journal import read_journal
from ragmeter.store.run_folder import LEDGER


class LedgerEntry(Struct, omit_defaults=True):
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


class LedgerState:
    """What a ledger already holds, in a few bytes per call.

    `open_attempts` maps a call without an outcome to the attempt that is due, and `in_flight`
    holds those whose last request has no reply. `each` is shown every entry.
    """

    def __init__(
        self, folder: Path | None, calls: int, each: Callable[[LedgerEntry], None] | None = None
    ) -> None:
        self.open_attempts: dict[int, int] = {}
        self.in_flight: set[int] = set()
        self._path = folder and folder / LEDGER
        self._starts = array("q", [-1]) * calls
        for start, _, entry in read_journal(self._path, LedgerEntry) if self._path else ():
            self._take(entry, start)
            if each is not None:
                each(entry)

    def _take(self, entry: LedgerEntry, start: int) -> None:
        if not 0 <= entry.index < len(self._starts):
            raise InputError(str(self._path), None, "holds a call that the plan does not.")
        if entry.event == "request":
            self.open_attempts[entry.index] = entry.attempt
            self.in_flight.add(entry.index)
            self._starts[entry.index] = -1  # a turn of a conversation that started again
            return
        self.in_flight.discard(entry.index)
        self.open_attempts[entry.index] = entry.attempt + 1
        if entry.record is not None:
            self._starts[entry.index] = start
            del self.open_attempts[entry.index]

    def record(self, index: int) -> Record | None:
        """Return the saved outcome of a call."""
        if self._path is None or self._starts[index] < 0:
            return None
        with self._path.open("rb") as file:
            file.seek(self._starts[index])
            return json.decode(file.readline(), type=LedgerEntry).record
