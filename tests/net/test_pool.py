import asyncio

import pytest

from ragmeter.calls.pool import Pool


def test_a_slow_job_does_not_hold_up_the_next_batch():
    async def main():
        pool, ended, second_is_done = Pool(2), [], asyncio.Event()

        async def work(job):
            if job == "slow":
                await second_is_done.wait()
            ended.append(job)

        first = pool.submit(work, ["slow", "a"])
        await pool.submit(work, ["b", "c"])
        second_is_done.set()
        await first
        await pool.submit(work, ["later"])
        await pool.close()
        return ended

    assert asyncio.run(main()) == ["a", "b", "c", "slow", "later"]


def test_an_exception_ends_its_own_batch_alone():
    async def main():
        pool, started = Pool(1), []

        async def work(job):
            started.append(job)
            if job == 0:
                raise ValueError(job)

        first, second = pool.submit(work, [1, 0, 2]), pool.submit(work, [3])
        with pytest.raises(ValueError, match="0"):
            await first
        await second
        await pool.close()
        return started

    assert asyncio.run(main()) == [1, 0, 3]


def test_closing_lets_the_jobs_under_way_end_and_starts_no_other():
    async def main():
        pool, ended, begun = Pool(1), [], asyncio.Event()

        async def work(job):
            begun.set()
            await asyncio.sleep(0.01)
            ended.append(job)

        pool.submit(work, "ab")
        await begun.wait()
        await pool.close()
        return ended

    assert asyncio.run(main()) == ["a"]
