"""Exact match on answered rows, timed as whole processes, beside four peers. Our run is saved.

python benchmarks/harness_cost.py [--rows 20000] [--peers ragas,deepeval,inspect,pydantic-evals]
"""

import argparse
import json
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from answered_rows import write_rows
from measure import RAGMETER, REQUIREMENTS, Measured, measure, peer_python

SCRIPTS = Path(__file__).resolve().parent / "peers"
REPEATS = 7
# A peer that takes this long is timed once.
SLOW_S = 10


def typical(command, folder: str) -> Measured:
    """Return the run of median length. `command` takes a file of rows and the run's number."""
    measure(command("warm.jsonl", "warm"), folder)
    runs = [measure(command("rows.jsonl", 0), folder)]
    if runs[0].wall_s < SLOW_S:
        runs += [measure(command("rows.jsonl", number), folder) for number in range(1, REPEATS)]
    middle = median(run.wall_s for run in runs)
    return next(run for run in runs if run.wall_s == middle)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--peers", default="ragas,pydantic-evals,deepeval,inspect")
    args = parser.parse_args()
    print(f"{'':16}{'wall s':>8}{'CPU s':>8}{'MB':>7}{'wall / ours':>13}{'mean':>8}")
    with TemporaryDirectory() as folder:
        write_rows(Path(folder, "warm.jsonl"), 10)
        write_rows(Path(folder, "rows.jsonl"), args.rows)
        score = [*RAGMETER, "score", "--metrics", "exact_match"]
        ours = typical(lambda rows, number: [*score, rows, "--out", f"run-{number}"], folder)

        def show(name: str, run: Measured, mean: float) -> None:
            figures = f"{run.wall_s:8.2f}{run.cpu_s:8.2f}{run.memory_mb:7}"
            print(f"{name:16}{figures}{run.wall_s / ours.wall_s:13.1f}{mean:8.4f}", flush=True)

        saved = json.loads(measure([*RAGMETER, "report", "run-0", "--json"], folder).out)
        show("ragmeter", ours, saved["metrics"]["exact_match"]["mean"])
        for name in filter(REQUIREMENTS.__contains__, args.peers.split(",")):
            script = [peer_python(name), SCRIPTS / f"with_{name.replace('-', '_')}.py"]
            run = typical(lambda rows, _number, script=script: [*script, rows], folder)
            show(name, run, float(run.out.split()[-1]))


if __name__ == "__main__":
    main()
