"""The CPU time and memory of a process that reads answered rows, in each container that streams.

python benchmarks/reading.py [--rows 1000000]
"""

import argparse
import csv
import json
import sys
import tempfile
from pathlib import Path

from measure import measure

READ = """
import sys
from ragmeter.inputs.reader import read_rows
print(sum(1 for _ in read_rows(sys.argv[1], answers=True)))
"""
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    print(f"{'':18}{'rows':>10}{'CPU µs a row':>14}{'MB':>6}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows")
        for kind in ("JSONL", "JSONL without ids", "JSON", "CSV"):
            write(kind, rows, path)
            one = measure([sys.executable, "-c", READ, path], folder)
            print(f"{kind:18}{int(one.out):10,}{one.cpu_s / rows * 1e6:14.1f}{one.memory_mb:6}")


if __name__ == "__main__":
    main()
