"""The time and memory of `compare` and `gate`, beside those of scoring the same cases.

    python benchmarks/compare_speed.py [--cases 100000 1000000]

Each figure is for a whole process. A tenth of the answers differ between the two runs.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory


def write_answers(path, cases, seed):
    system, luck = random.Random(0), random.Random(seed)
    with path.open("w") as file:
        for number in range(cases):
            right = (system.random() < 0.8) != (luck.random() < 0.05)
            row = {
                "id": f"case-{number}",
                "question": f"Which port does service {number} listen on?",
                "references": [f"port {number}"],
                "answer": f"port {number if right else 0}",
                "category": f"team-{number % 12}",
            }
            file.write(json.dumps(row) + "\n")


def measure(line, folder):
    """Return a command's wall seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "ragmeter", *line.split()]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode > 1:
        raise SystemExit(f"ragmeter {line} ended with {process.returncode}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--metrics", default="exact_match")
    args = parser.parse_args()
    print("| cases | command | wall s | CPU s | peak MB |\n| --- | --- | --- | --- | --- |")
    for cases in args.cases:
        with TemporaryDirectory() as folder:
            for seed, name in enumerate(("base", "new"), 1):
                write_answers(Path(folder, f"{name}.jsonl"), cases, seed)
            measure(f"score base.jsonl --metrics {args.metrics} --out base", folder)
            for line in (
                f"score new.jsonl --metrics {args.metrics} --out new",
                "compare base new",
                "gate new --baseline base",
            ):
                wall, cpu, memory = measure(line, folder)
                figures = f"{wall:.2f} | {cpu:.2f} | {memory:.0f}"
                print(f"| {cases:,} | {line.split()[0]} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
