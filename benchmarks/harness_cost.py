"""Exact match on answered rows, timed as whole processes, beside four peers. Our run is saved.

    python benchmarks/harness_cost.py [--rows 20000] [--peers ragas,deepeval,inspect,pydantic-evals]

A machine's speed drifts, so we and each peer take turns, and the medians of those turns are shown.
"""

import argparse
import json
import shutil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from answered_rows import write_rows
from measure import RAGMETER, Measured, measure, peer_python

SCRIPTS = Path(__file__).resolve().parent / "peers"
TURNS = 11
ENOUGH_S = 50  # a slow peer gets fewer turns


def ours(rows: str, folder: str) -> Measured:
    shutil.rmtree(Path(folder, "run"), ignore_errors=True)
    return measure([*RAGMETER, "score", rows, "--metrics", "exact_match", "--out", "run"], folder)


def race(name: str, folder: str) -> None:
    script = [peer_python(name), SCRIPTS / f"with_{name.replace('-', '_')}.py"]
    ours("warm.jsonl", folder), measure([*script, "warm.jsonl"], folder)
    own, theirs = [], []
    while len(theirs) < TURNS and sum(run.wall_s for run in theirs) < ENOUGH_S:
        own.append(ours("rows.jsonl", folder))
        theirs.append(measure([*script, "rows.jsonl"], folder))
    report = json.loads(measure([*RAGMETER, "report", "run", "--json"], folder).out)
    if abs(report["metrics"]["exact_match"]["mean"] - float(theirs[0].out.split()[-1])) > 1e-9:
        raise SystemExit(f"{name} has another mean.")
    times = [median(run.wall_s for run in runs) for runs in (theirs, own)]
    figures = f"{times[0]:8.2f}{theirs[0].memory_mb:6}{times[1]:8.2f}{own[0].memory_mb:8}"
    print(f"{name:16}{len(own):6}{figures}{times[0] / times[1]:8.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--peers", default="ragas,pydantic-evals,deepeval,inspect")
    args = parser.parse_args()
    print(f"{'':16}{'turns':>6}{'s':>8}{'MB':>6}{'our s':>8}{'our MB':>8}{'ratio':>8}")
    with TemporaryDirectory() as folder:
        write_rows(Path(folder, "warm.jsonl"), 10)
        write_rows(Path(folder, "rows.jsonl"), args.rows)
        for name in args.peers.split(","):
            race(name, folder)


if __name__ == "__main__":
    main()
