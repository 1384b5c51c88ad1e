"""Writing a recording's ledger, and counting what was sent, retried and reused."""

from collections import Counter
from pathlib import Path
from time import time
from typing import Any, Literal

from ragmeter.calls.caller import Caller
from ragmeter.records.summary import Calls
from ragmeter.records.target import Ask
from ragmeter.store.journal import Journal
from ragmeter.store.ledger import Entry, Progress
from ragmeter.store.run_folder import LEDGER
from ragmeter.text.safe import Secrets


class LedgerWriter:
    """Appends to a run's ledger, without secrets, and keeps its totals.

    What the folder's ledger already holds is in `earlier`, and is charged to the caller's budget.
    Without a folder, only the totals are kept.
    """

    def __init__(self, folder: Path | None, calls: int, caller: Caller, secrets: Secrets) -> None:
        self._caller, self._secrets = caller, secrets
        self._counts: Counter[str] = Counter()
        self._wait_ms = 0.0
        self.earlier = Progress(folder, calls, self._count_earlier)
        self._journal = Journal(folder / LEDGER, Entry) if folder else None

    def totals(self) -> Calls:
        return Calls(**self._counts, wait_ms=round(self._wait_ms, 3))

    def log(
        self,
        event: Literal["request", "reply", "cached", "reused"],
        index: int,
        ask: Ask,
        **fields: Any,
    ) -> None:
        for name in fields.keys() & ("request", "raw", "error"):
            fields[name] = self._secrets.hide_in(fields[name])
        entry = Entry(event, index, ask.id, ask.trial, round(time(), 3), **fields)
        if self._journal is not None:
            self._journal.append(entry)
        self._count(entry)

    def sync(self) -> None:
        if self._journal is not None:
            self._journal.sync()

    def close(self) -> None:
        if self._journal is not None:
            self._journal.close()

    def _count(self, entry: Entry) -> None:
        if entry.event == "request":
            self._counts["sent"] += 1
            if entry.resend:
                self._counts["resends"] += 1
            elif entry.attempt > 1:
                self._counts["retries"] += 1
        elif entry.event != "reply":
            self._counts[entry.event] += 1
            self._caller.answered = True
        elif entry.record is not None:
            self._wait_ms += entry.record.wait_ms

    def _count_earlier(self, entry: Entry) -> None:
        self._count(entry)
        if entry.event == "request" and not entry.resend:
            self._caller.budget.calls += 1
        elif entry.event == "reply" and entry.record is not None:
            response = entry.record.response
            if response.error is None:
                self._caller.answered = True
            if response.error is None or response.usage is not None:
                self._caller.budget.charge(response.usage)
