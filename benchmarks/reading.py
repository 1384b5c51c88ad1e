"""Time the reading of answered rows, and measure its memory.

python benchmarks/reading.py [--rows 1000000]
"""

import argparse
import csv
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

from ragmeter.cases.read import read_rows

PASSAGE = "Green tea steeps for two minutes in water at 80 degrees. " * 4


def make_rows(count, ids=True):
    for number in range(count):
        row = {
            "question": f"How long does tea number {number} steep?",
            "references": ["two minutes"],
            "answer": "It steeps for two minutes.",
            "contexts": [PASSAGE] * 3,
            "category": "tea",
        }
        yield {"id": f"case-{number}", **row} if ids else row


def write(kind, count, path):
    rows = make_rows(count, ids=kind != "JSONL without ids")
    with path.open("w", newline="") as file:
        if kind == "CSV":
            writer = csv.DictWriter(file, next(make_rows(1)))
            writer.writeheader()
            writer.writerows(rows)
        elif kind == "JSON":
            file.write("[")
            file.writelines(("," if at else "") + json.dumps(row) for at, row in enumerate(rows))
            file.write("]")
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)


def measure(source, count):
    start = time.process_time()
    deque(read_rows(source, answers=True), maxlen=0)
    return f"{(time.process_time() - start) / count * 1e6:5.1f} µs of CPU a row"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.only:
        cost = measure(args.only, args.rows)
        print(f"{cost}, peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows")
        for kind in ("JSONL", "JSONL without ids", "JSON", "CSV"):
            write(kind, args.rows, path)
            print(f"{kind:18}", end="", flush=True)
            command = [sys.executable, __file__, "--rows", str(args.rows), "--only", str(path)]
            subprocess.run(command, check=True)
    count = min(args.rows, 200_000)
    print(f"{'dicts':18}{measure(list(make_rows(count)), count)}")


if __name__ == "__main__":
    main()
