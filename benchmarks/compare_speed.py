"""The time and memory of `compare` and `gate`, beside those of scoring the same cases.

    python benchmarks/compare_speed.py [--cases 100000 1000000]

Each figure is for a whole process. A tenth of the answers differ between the two runs.
"""

import argparse
import json
import random
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import RAGMETER, measure


def write_answers(path, cases, slips):
    system, luck = random.Random(0), random.Random(path.name)
    with path.open("w") as file:
        for number in range(cases):
            right = (system.random() < 0.8) != (luck.random() < slips)
            row = {
                "id": f"case-{number}",
                "question": f"Which port does service {number} listen on?",
                "references": [f"port {number}"],
                "answer": f"port {number if right else 0}",
                "category": f"team-{number % 12}",
            }
            file.write(json.dumps(row) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--metrics", default="exact_match")
    args = parser.parse_args()
    print("| cases | command | wall s | CPU s | peak MB |\n| --- | --- | --- | --- | --- |")
    for cases in args.cases:
        with TemporaryDirectory() as folder:
            # The new run is a little better, so that the gate passes.
            for name, slips in (("base", 0.06), ("new", 0.04)):
                write_answers(Path(folder, f"{name}.jsonl"), cases, slips)
            score = f"score --metrics {args.metrics}"
            measure([*RAGMETER, *f"{score} base.jsonl --out base".split()], folder)
            lines = (f"{score} new.jsonl --out new", "compare base new", "gate new --baseline base")
            for words in map(str.split, lines):
                took = measure([*RAGMETER, *words], folder)
                figures = f"{took.wall_s:.2f} | {took.cpu_s:.2f} | {took.memory_mb}"
                print(f"| {cases:,} | {words[0]} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
