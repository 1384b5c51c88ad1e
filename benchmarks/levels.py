"""How long do the levels take on the demo's project, as whole processes?

    python benchmarks/levels.py [--repeats 3]

The local models must have been downloaded, as `ragmeter demo` does.
"""

import argparse
import json
import shutil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from measure import RAGMETER, measure

from ragmeter.config.sections import LEVELS
from ragmeter.project.starter import TEMPLATES


def timed(level, folder):
    """Return the wall seconds, the CPU seconds and the target calls of one run."""
    took = measure([*RAGMETER, "run", "--level", level, "--json"], folder)
    return took.wall_s, took.cpu_s, json.loads(took.out)["calls"]["sent"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3)
    runs = {level: [] for level in LEVELS}
    for _ in range(parser.parse_args().repeats):
        with TemporaryDirectory() as scratch:
            folder = shutil.copytree(TEMPLATES / "demo", Path(scratch) / "demo")
            for level in LEVELS:
                runs[level].append(timed(level, folder))
    medians = {level: list(map(median, zip(*runs[level], strict=True))) for level in LEVELS}
    for level, (wall, cpu, calls) in medians.items():
        print(f"{level:<9} {wall:6.2f} s wall {cpu:6.2f} s CPU {calls:5.0f} target calls")
    quick, standard = medians["quick"], medians["standard"]
    print(f"quick / standard: {quick[0] / standard[0]:.3f} wall, {quick[1] / standard[1]:.3f} CPU")


if __name__ == "__main__":
    main()
