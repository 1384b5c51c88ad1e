"""Time and peak memory of the main commands, from 100,000 cases to 1,000,000.

python benchmarks/scale.py [SMALL]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from answered_rows import write_rows
from measure import RAGMETER, Measured, measure

SCORE = ["score", "--metrics", "exact_match"]
COMMANDS = {
    "score": [*SCORE, "base.jsonl", "--out", "base"],
    "replay": ["replay", "base"],
    "report (JSON)": ["report", "base", "--format", "json"],
    "report (CSV)": ["report", "base", "--format", "csv"],
    "report (HTML)": ["report", "base", "--format", "html"],
    "compare": ["compare", "base", "other"],
    "gate": ["gate", "other", "--baseline", "base"],
}


def measure_all(cases: int) -> dict[str, Measured]:
    with TemporaryDirectory() as folder:
        write_rows(Path(folder, "base.jsonl"), cases)
        write_rows(Path(folder, "other.jsonl"), cases, right=0.81, seed=8)
        measure([*RAGMETER, *SCORE, "other.jsonl", "--out", "other"], folder)
        return {
            name: measure([*RAGMETER, *words], folder, keep_output=False)
            for name, words in COMMANDS.items()
        }


def main(cases: int) -> None:
    small, large = measure_all(cases), measure_all(10 * cases)
    print(f"{'':14}{cases:>12,}{'MB':>6}{10 * cases:>12,}{'MB':>6}{'growth':>8}")
    for name in COMMANDS:
        cells = "".join(
            f"{run.wall_s:10.1f} s{run.memory_mb:6}" for run in (small[name], large[name])
        )
        print(f"{name:14}{cells}{large[name].wall_s / small[name].wall_s:8.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
