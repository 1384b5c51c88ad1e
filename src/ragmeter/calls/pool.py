"""A pool of workers for jobs that make calls."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

J = TypeVar("J")

# After Ctrl-C, the calls under way are paid for, so they get this long to end and be saved.
GRACE_S = 5.0
_NO_JOB = object()


@dataclass
class _Batch:
    """`unfinished` counts the jobs under way, and one more while `jobs` may hold others."""

    work: Callable[[Any], Awaitable[object]]
    jobs: Iterator[Any]
    done: "asyncio.Future[None]"
    unfinished: int = 1

    def finish_one(self) -> None:
        self.unfinished -= 1
        if not self.unfinished and not self.done.done():
            self.done.set_result(None)


class Pool:
    """Runs at most `size` jobs at once on one event loop, and starts them in the order given.

    A worker that is free takes the next job of any batch, so a slow job at the end of one batch
    does not hold up the next. A job may make several calls, and these keep their order.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._batches: deque[_Batch] = deque()
        self._workers: set[asyncio.Task[None]] = set()
        self._turn = asyncio.Lock()

    def submit(
        self, work: Callable[[J], Awaitable[object]], jobs: Iterable[J]
    ) -> "asyncio.Future[None]":
        """Queue `work(job)` for each job. `jobs` is read only as workers come free.

        The future is done when all of them have ended. If one raises, the future has that
        exception at once, and no further job of this batch starts.
        """
        batch = _Batch(work, iter(jobs), asyncio.get_running_loop().create_future())
        self._batches.append(batch)
        self._workers = {worker for worker in self._workers if not worker.done()}
        while len(self._workers) < self._size:
            self._workers.add(asyncio.create_task(self._work()))
        return batch.done

    async def close(self, grace_s: float = GRACE_S) -> None:
        """Start no further job, give those under way `grace_s` to end, and cancel the rest."""
        while self._batches:
            self._batches.pop().done.cancel()
        try:
            if self._workers and grace_s:
                await asyncio.wait(self._workers, timeout=grace_s)
        finally:
            for worker in self._workers:
                worker.cancel()
            await asyncio.gather(*self._workers, return_exceptions=True)

    async def _work(self) -> None:
        while self._batches:
            # One job starts per turn of the loop. Otherwise the workers move in lockstep, and each
            # call's clock runs while the others are built.
            async with self._turn:
                await asyncio.sleep(0)
            if not self._batches:
                return
            batch = self._batches[0]
            try:
                job = _NO_JOB if batch.done.done() else next(batch.jobs, _NO_JOB)
                if job is _NO_JOB:
                    self._batches.popleft()
                else:
                    batch.unfinished += 1
                    await batch.work(job)
            except Exception as error:
                if not batch.done.done():
                    batch.done.set_exception(error)
            except asyncio.CancelledError:
                batch.done.cancel()
                raise
            batch.finish_one()
