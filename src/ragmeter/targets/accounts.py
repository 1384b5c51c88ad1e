"""The books of a recording: what was sent, what it cost, and what is already settled."""

from collections import Counter
from pathlib import Path
from time import time
from typing import Any, Literal

import msgspec

from ragmeter.config.root import Config
from ragmeter.records.response import Response
from ragmeter.records.summary import Calls
from ragmeter.records.target import Ask
from ragmeter.store.journal import Journal
from ragmeter.store.ledger import Entry, Progress
from ragmeter.store.run_folder import LEDGER


class Accounts:
    """Writes the ledger and keeps its totals. It starts from what the folder's ledger holds."""

    def __init__(self, config: Config, folder: Path | None, calls: int) -> None:
        self._secrets = config.secrets
        self._prices = config.target.prices if config.target else None
        self._counts: Counter[str] = Counter()
        self._wait_ms = 0.0
        self.spent, self.priced = 0.0, 0
        self.answered = False
        self.censored = 0
        self.earlier = Progress(folder, calls, self._count)
        self._journal = Journal(folder / LEDGER, Entry) if folder else None

    @property
    def reserved(self) -> int:
        """The calls that count toward the cap: all but the resends after an interruption."""
        return self._counts["sent"] - self._counts["resends"]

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

    def without_secrets(self, response: Response) -> Response:
        if not self._secrets:
            return response
        given = msgspec.to_builtins(response)
        hidden = self._secrets.hide_in(given)
        if hidden == given:
            return response
        self.censored += response.error is None
        return msgspec.convert(hidden, Response)

    def _count(self, entry: Entry) -> None:
        if entry.event == "request":
            self._counts["sent"] += 1
            self._counts["resends"] += entry.resend
            self._counts["retries"] += entry.attempt > 1 and not entry.resend
        elif entry.event != "reply":
            self._counts[entry.event] += 1
        elif entry.record is not None:
            self._wait_ms += entry.record.wait_ms
            self.answered |= entry.record.response.error is None
            cost = self._prices.cost(entry.record.response.usage) if self._prices else None
            if cost is not None:
                self.spent, self.priced = self.spent + cost, self.priced + 1

    def sync(self) -> None:
        if self._journal is not None:
            self._journal.sync()

    def close(self) -> None:
        if self._journal is not None:
            self._journal.close()
