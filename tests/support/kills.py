"""Kill a job with SIGKILL at seeded moments, resume it, and hold it to an undisturbed run.

A moment is a random delay after a random piece of the work was asked for, so kills land mid-work on
a machine of any speed. One in ten is aimed at the start-up instead, and one at the final writes.
"""

import os
import shutil
import signal
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from random import Random
from time import monotonic

from support.command import start_ragmeter
from support.fake_server import FakeServer
from support.kill_jobs import KEY_VARIABLE

_MOST_KILLS_IN_A_ROW = 4
_LONGEST_DELAY_S = 0.02
_HUNG_AFTER_S = 300


@dataclass
class Tally:
    """`landed` counts the kills by phase, and `saved` adds up the replies on disk after each.

    `under_way` counts the pieces that were asked for and not saved. They alone may be asked twice.
    """

    landed: Counter = field(default_factory=Counter)
    saved: int = 0
    under_way: int = 0
    finished: int = 0
    faults: list = field(default_factory=list)


class _Launch:
    """One process, killed `delay_s` after it has asked for `after` pieces. None lets it end."""

    def __init__(self, after=None, delay_s=0.0):
        self.after, self.delay_s = after, delay_s
        self.pieces = []
        self.start_up_s = None
        self._due = threading.Event()

    def asked(self, pieces):
        if pieces and self.start_up_s is None:
            self.start_up_s = monotonic() - self._started
        self.pieces += pieces
        if self.after is not None and len(self.pieces) >= self.after:
            self._due.set()

    def run(self, job, folder, key):
        self._started = monotonic()
        process = start_ragmeter(
            *job.command(folder), cwd=folder, env={KEY_VARIABLE: key}, stdin=subprocess.PIPE
        )
        self.asked([])
        with process, ThreadPoolExecutor(2) as pool:
            out = pool.submit(process.stdout.read)
            err = pool.submit(job.converse, process, self.asked)
            err.add_done_callback(lambda _: self._due.set())
            try:
                self._due.wait(_HUNG_AFTER_S)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_HUNG_AFTER_S if err.done() else self.delay_s)
            finally:
                process.kill()
            self.code, self.out, self.err = process.wait(), out.result(), err.result()


class _Harness:
    def __init__(self, job, seed):
        self.job, self.random, self.tally = job, Random(f"{seed} {job.name}"), Tally()
        self._launches = {}

    def serve(self, request):
        """Each process has its own key, so a dead one's last requests are not put on the next."""
        key = request.headers["Authorization"].removeprefix("Bearer ")
        self._launches[key].asked(self.job.pieces(request))
        return self.job.reply(request)

    def launch(self, folder, *moment):
        key = os.urandom(8).hex()
        launch = self._launches[key] = _Launch(*moment)
        launch.run(self.job, folder, key)
        return launch

    def undisturbed(self, folder):
        launch = self.launch(folder)
        assert launch.code == 0, launch.err
        self.work, self.start_up_s = set(launch.pieces), launch.start_up_s
        self.expected = self.job.result(folder, launch.out)
        assert self.job.saved(folder) == self.work

    def disturbed(self, folder, kills):
        """Kill the job up to `kills` times in one folder, and then let it finish."""
        saved = set()
        for turn in count():
            left = len(self.work - saved)
            moment = self._moment(left) if turn < kills and left else ()
            launch = self.launch(folder, *moment)
            before, saved = saved, self.job.saved(folder)
            asked = set(launch.pieces)
            self._check(folder, "saved replies were asked for again", len(asked & before))
            self._check(folder, "saved replies were lost", len(before - saved))
            self._check(folder, "pieces were asked for twice", len(launch.pieces) - len(asked))
            unsaved = len(asked - saved)
            self._check(folder, "replies were never saved", max(unsaved - self.job.under_way, 0))
            if launch.code != -signal.SIGKILL or not moment:
                break
            phase = "ending" if saved == self.work else "mid-work" if asked else "start-up"
            self.tally.landed[phase] += 1
            self.tally.saved += len(saved)
            self.tally.under_way += unsaved
        self.tally.finished += 1
        if launch.code != 0:
            self.tally.faults.append(f"{folder}: exit {launch.code}: {launch.err[-2000:]}")
        elif self.job.result(folder, launch.out) != self.expected:
            self.tally.faults.append(f"{folder}: the result is not the undisturbed run's")

    def _moment(self, left):
        aim, share = self.random.random(), self.random.random()
        if aim < 0.1:
            return 0, self.start_up_s * (1 + share) / 2  # the first half only imports
        if aim < 0.2:
            return left, 3 * _LONGEST_DELAY_S * share
        return 1 + int(left * self.random.random()), _LONGEST_DELAY_S * share**2

    def _check(self, folder, fault, number):
        if number:
            self.tally.faults.append(f"{folder}: {number} {fault}")


def kill_and_resume(job, root, seed, *, kills=0, mid_work=0):
    """Work under `root` until `kills` have hit a live process, `mid_work` of them in mid-work."""
    harness, template = _Harness(job, seed), root / "template"
    landed = harness.tally.landed
    template.mkdir(parents=True)
    with FakeServer(harness.serve) as server:
        job.prepare(template, server.url)
        harness.undisturbed(shutil.copytree(template, root / "undisturbed"))
        while (wanted := max(kills - landed.total(), mid_work - landed["mid-work"])) > 0:
            folder = shutil.copytree(template, root / str(harness.tally.finished))
            harness.disturbed(folder, min(wanted, harness.random.randint(1, _MOST_KILLS_IN_A_ROW)))
            if harness.tally.faults:
                break
    return harness.tally
