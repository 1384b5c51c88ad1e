"""Following a run that is not finished, by reading what its files have gained."""

from collections import Counter, deque
from collections.abc import Iterator
from pathlib import Path
from threading import Lock
from time import time
from typing import Any

import msgspec

from ragmeter.records.run import RunInfo
from ragmeter.records.score import Outcome
from ragmeter.store.ledger import Entry
from ragmeter.store.run_folder import CASES, INFO, LEDGER, SCORES, read_json
from ragmeter.text.safe import one_line

_RECENT = 8
_PACE_CALLS = 200
_SHOWN_CHARACTERS = 240


class _Scored(msgspec.Struct):
    outcome: Outcome


class _Tail:
    """The whole lines that a growing file has gained since it was last read."""

    def __init__(self, path: Path) -> None:
        self.path, self._done = path, 0

    def new_lines(self) -> Iterator[bytes]:
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self._done)
            while (line := file.readline()).endswith(b"\n"):
                self._done += len(line)
                yield line


class Follower:
    """Make a new one when the run is resumed, which writes its scores afresh."""

    def __init__(self, folder: Path) -> None:
        self._info = read_json(folder / INFO, RunInfo)
        self._total = sum(1 for _ in _Tail(folder / CASES).new_lines()) * self._info.trials
        self._ledger, self._scores = _Tail(folder / LEDGER), _Tail(folder / SCORES)
        self._files = [folder / name for name in (INFO, LEDGER, SCORES)]
        self._lock = Lock()
        self._recorded = self._errors = 0
        self._outcomes: Counter[str] = Counter()
        self._recent: deque[dict[str, Any]] = deque(maxlen=_RECENT)
        self._times: deque[float] = deque(maxlen=_PACE_CALLS)

    def document(self) -> dict[str, Any]:
        """Return how far the run is. `idle_s` is the time since it last wrote anything."""
        with self._lock:
            self._catch_up()
            spent = self._times[-1] - self._times[0] if self._times else 0
            written = max(path.stat().st_mtime for path in self._files if path.exists())
            return {
                "kind": "progress",
                "name": self._info.name,
                "created": self._info.created,
                "total": self._total,
                "recorded": self._recorded if self._info.kind == "run" else None,
                "errors": self._errors,
                "outcomes": dict(self._outcomes),
                "recent": list(self._recent),
                "calls_per_s": (len(self._times) - 1) / spent if spent > 0 else None,
                "idle_s": max(time() - written, 0),
            }

    def _catch_up(self) -> None:
        for line in self._scores.new_lines():
            self._outcomes[msgspec.json.decode(line, type=_Scored).outcome] += 1
        for line in self._ledger.new_lines():
            entry = msgspec.json.decode(line, type=Entry)
            if (record := entry.record) is None:
                continue
            failed = record.response.error is not None
            self._recorded += 1
            self._errors += failed
            self._times.append(entry.at)
            text = (record.response.error or record.response.answer or "")[: _SHOWN_CHARACTERS + 1]
            brief = {"id": record.id, "latency_ms": record.latency_ms, "failed": failed}
            self._recent.appendleft(brief | {"text": one_line(text, _SHOWN_CHARACTERS)})
