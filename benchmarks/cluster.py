"""The efficiency of scoring `faithfulness` on two Dask workers, each held to one core (Linux).

    python benchmarks/cluster.py DATA [--cases 256]

DATA holds xquad/corpus.jsonl. Two plain processes, each with half of the cases, show what this
machine's two cores can give at best.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import RAGMETER, measure
from typical_cases import typical_cases

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
SCORE = [*RAGMETER, "score", "--metrics", "faithfulness", "--json"]
WARM_CASES = 128  # enough tasks that every worker gets one, and loads the models


def on_core(number: int) -> list[str]:
    return ["taskset", "--cpu-list", str(number)]


@contextmanager
def cluster(folder: Path, workers: int) -> Iterator[str]:
    file = folder / f"scheduler-{workers}.json"
    flags = [*LOOPBACK, "--scheduler-file", file]
    scheduler = [sys.executable, "-m", "distributed.cli.dask_scheduler", *flags, "--port", "0"]
    worker = [sys.executable, "-m", "distributed.cli.dask_worker", *flags, "--nthreads", "1"]
    commands = [scheduler, *([*on_core(core), *worker, "--no-nanny"] for core in range(workers))]
    with ExitStack() as stack:
        for command in commands:
            process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
        time.sleep(5)
        yield json.loads(file.read_text())["address"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", type=int, default=256)
    options = parser.parse_args()
    count = options.cases
    cases = typical_cases(options.data, count + WARM_CASES)
    parts = {
        "all": cases[:count],
        "half-0": cases[: count // 2],
        "half-1": cases[count // 2 : count],
        "warm": [case | {"answer": f"It is site {case['id']}."} for case in cases[count:]],
    }
    with TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        folder = Path(name)
        for part, rows in parts.items():
            (folder / part).write_text("".join(json.dumps(row) + "\n" for row in rows))
        alone = measure([*on_core(0), *SCORE, "all"], folder)
        halves = pool.map(lambda n: measure([*on_core(n), *SCORE, f"half-{n}"], folder), (0, 1))
        times = {"one process": alone.wall_s, "two processes": max(h.wall_s for h in halves)}
        for label, workers in (("one worker", 1), ("two workers", 2)):
            with cluster(folder, workers) as address:
                measure([*SCORE, "warm", "--scheduler", address], folder)
                spread = measure([*SCORE, "all", "--scheduler", address], folder)
            times[label] = spread.wall_s
            if json.loads(spread.out)["results"] != json.loads(alone.out)["results"]:
                sys.exit(f"The results on {label} differ from one process's.")
    for label, seconds in times.items():
        print(f"{label:14}{seconds:6.1f} s")
    for one, two in (("one process", "two processes"), ("one worker", "two workers")):
        print(f"Efficiency of {two}: {times[one] / times[two] / 2:.0%}")
    hours = 1e7 / count * 2 * times["two workers"] / 3600
    print(f"Ten million cases, as an estimate from two workers: {hours:,.0f} core hours")


if __name__ == "__main__":
    main()
