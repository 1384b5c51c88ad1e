"""Time `ragmeter score --metrics grounded` on real answers, beside an earlier release.

    python benchmarks/checker_speed.py DATA [--cases 200] [--against COMMIT]

DATA holds rag/ragtruth-qa.jsonl. Each side is one whole process with no cache of scores, after a
run on one case that downloads and converts its models.
"""

import argparse
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import measure

ROOT = Path(__file__).resolve().parents[1]


def cpu_per_case(name: str, source: Path, lines: list[bytes]) -> float:
    for chosen in (lines[:1], lines):
        with TemporaryDirectory() as folder:
            Path(folder, "rows.jsonl").write_bytes(b"\n".join(chosen))
            ragmeter = ["env", f"PYTHONPATH={source}", sys.executable, "-m", "ragmeter"]
            run = measure([*ragmeter, "score", "rows.jsonl", "--metrics", "grounded"], folder)
    cpu, wall = run.cpu_s / len(lines), run.wall_s / len(lines)
    print(f"{name:8} {cpu:.3f} CPU s and {wall:.3f} s a case, {run.memory_mb:,} MB", flush=True)
    return cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--against", default="f836b06")
    options = parser.parse_args()
    every = (options.data / "rag/ragtruth-qa.jsonl").read_bytes().splitlines()
    lines = random.Random(7).sample(every, options.cases)
    ours = cpu_per_case("now", ROOT / "src", lines)
    with TemporaryDirectory() as earlier:
        archive = subprocess.check_output(["git", "archive", options.against, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
        theirs = cpu_per_case(options.against, Path(earlier, "src"), lines)
    print(f"{theirs / ours:.1f} times as fast, in CPU time")


if __name__ == "__main__":
    main()
