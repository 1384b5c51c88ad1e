"""kill -9 at random moments across six jobs, each then resumed and checked.

    python benchmarks/kills.py [KILLS] [SEED]

It exits with 1 on any fault, and then keeps the folders that it names.
"""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import mkdtemp

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.kill_jobs import JOBS
from support.kills import kill_and_resume

PHASES = ("start-up", "mid-work", "ending")
COLUMNS = ("kills", *PHASES, "saved", "under way", "finished", "faults")


def show(name: str, cells) -> None:
    print(f"{name:10}", *(f"{cell:>10}" for cell in cells), flush=True)


def main(kills: int = 200, seed: int = 0) -> None:
    root, rows, faults = Path(mkdtemp(prefix="ragmeter-kills-")), [], []

    def disturb(job):
        share = len(range(JOBS.index(job), kills, len(JOBS)))
        return kill_and_resume(job, root / job.name, seed, kills=share)

    with ThreadPoolExecutor(len(JOBS)) as pool:
        tallies = list(pool.map(disturb, JOBS))
    show("", COLUMNS)
    for job, tally in zip(JOBS, tallies, strict=True):
        landed = [tally.landed[phase] for phase in PHASES]
        counts = [tally.saved, tally.under_way, tally.finished, len(tally.faults)]
        rows.append([sum(landed), *landed, *counts])
        faults += tally.faults
        show(job.name, rows[-1])
    show("all", map(sum, zip(*rows, strict=True)))
    if faults:
        sys.exit("\n".join(faults))
    shutil.rmtree(root)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]))
