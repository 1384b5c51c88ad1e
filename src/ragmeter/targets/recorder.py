"""Recording a whole run: calls go out side by side, and records come back in the cases' order."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from time import monotonic

from ragmeter.config.root import Config
from ragmeter.records.response import NOT_ASKED, Record, Response
from ragmeter.records.target import Ask
from ragmeter.store.rows import RowFile
from ragmeter.targets.accounts import Accounts
from ragmeter.targets.caller import Caller
from ragmeter.targets.response_cache import ResponseCache

# The run stops when this many first calls all fail and none has succeeded.
DEAD_AFTER = 10
# After Ctrl-C, calls under way are paid for, so they get this long to end and be saved.
GRACE_S = 3.0
# How many finished records may wait in memory behind one slow call.
_MOST_WAITING = 20_000
_TICK_S = 0.05
_SYNC_EVERY_S = 1.0


@dataclass
class Recorder:
    """Settles every call once: from the ledger, from an earlier run, from the cache, or by asking.

    `reusable` gives, for each call in order, an earlier run's record or None.
    """

    config: Config
    caller: Caller
    accounts: Accounts
    out: RowFile[Record]
    cache: ResponseCache | None = None
    reusable: Iterator[Record | None] | None = None
    on_progress: Callable[[int], None] = lambda _done: None
    _waiting: dict[int, Record] = field(default_factory=dict)
    _unsettled: dict[int, Ask] = field(default_factory=dict)
    _written: int = 0
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    _first_errors: dict[int, str | None] = field(default_factory=dict)

    async def record(self, asks: Iterable[Ask]) -> str | None:
        """Fill `out` with one record per call. Return why the run stopped early, if it did."""
        assert self.config.target is not None
        jobs = enumerate(asks)
        workers = [
            asyncio.create_task(self._work(jobs)) for _ in range(self.config.target.concurrency)
        ]
        try:
            await self._watch(workers)
        except asyncio.CancelledError:
            self.caller.stop("interrupted")
            await asyncio.wait(workers, timeout=GRACE_S)
            raise
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
        return self._give_up(jobs)

    async def _watch(self, workers: list["asyncio.Task[None]"]) -> None:
        """Until the workers end: show progress, hand records on, and keep the wall limit."""
        started = synced = monotonic()
        running = set(workers)
        while running:
            ended, running = await asyncio.wait(
                running, timeout=_TICK_S, return_when=asyncio.FIRST_EXCEPTION
            )
            for worker in ended:
                worker.result()
            self.out.flush()
            self.on_progress(self._written + len(self._waiting))
            if running and monotonic() - started > self.config.max_wall_s:
                self.caller.stop(
                    f"the wall limit of {self.config.max_wall_s:g} s passed (max_wall_s)"
                )
                return
            if monotonic() - synced > _SYNC_EVERY_S:
                await asyncio.to_thread(self.accounts.sync)
                synced = monotonic()

    async def _work(self, jobs: Iterator[tuple[int, Ask]]) -> None:
        while True:
            # One call starts per turn of the loop. Otherwise the workers move in lockstep, and each
            # call's clock runs while the others are built.
            async with self._turn:
                await asyncio.sleep(0)
            if self.caller.stopped or (job := next(jobs, None)) is None:
                return
            index, ask = job
            self._unsettled[index] = ask
            if record := self._known(index, ask) or await self._ask(index, ask):
                self._settle(index, record)
            while len(self._waiting) > _MOST_WAITING and not self.caller.stopped:
                await asyncio.sleep(_TICK_S)

    def _known(self, index: int, ask: Ask) -> Record | None:
        reusable = next(self.reusable) if self.reusable else None
        if saved := self.accounts.earlier.record(index):
            return saved
        if reusable:
            self.accounts.log("reused", index, ask, record=reusable)
            return reusable
        if self.cache and (response := self.cache.get(ask)):
            record = Record(ask.id, response, ask.trial, attempts=0, cached=True)
            self.accounts.log("cached", index, ask, record=record)
            return record
        return None

    async def _ask(self, index: int, ask: Ask) -> Record | None:
        if len(self._first_errors) < DEAD_AFTER:
            self._first_errors[index] = None
        record = await self.caller.call(index, ask)
        if record is None:
            return None
        if record.response.error is None:
            if self.cache:
                self.cache.put(ask, record.response)
        elif index in self._first_errors and not self.accounts.answered:
            self._first_errors[index] = record.response.error
            if sum(map(bool, self._first_errors.values())) == DEAD_AFTER:
                self.caller.stop(f"the first {DEAD_AFTER} calls all failed")
        return record

    def _settle(self, index: int, record: Record) -> None:
        self._unsettled.pop(index, None)
        self._waiting[index] = record
        while self._written in self._waiting:
            self.out.add(self._waiting.pop(self._written))
            self._written += 1

    def _give_up(self, jobs: Iterator[tuple[int, Ask]]) -> str | None:
        """Count the calls without an outcome as errors. In the ledger they stay open."""
        missing = Response(error=NOT_ASKED)
        stopped = None
        for jobs_left in (list(self._unsettled.items()), jobs):
            for index, ask in jobs_left:
                saved = self.accounts.earlier.record(index)
                stopped = stopped if saved else self.caller.stopped
                self._settle(index, saved or Record(ask.id, missing, ask.trial, attempts=0))
        return stopped
