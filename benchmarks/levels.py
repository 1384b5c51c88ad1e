"""How long do the levels take on the demo's project, as whole processes?

    python benchmarks/levels.py [--repeats 3]

The local models must have been downloaded, as `ragmeter demo` does.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from ragmeter.config.levels import LEVELS
from ragmeter.workflows.starter import TEMPLATES


def timed(level, folder):
    """Return the wall seconds, the CPU seconds and the target calls of one run."""
    command = [sys.executable, "-m", "ragmeter", "run", "--level", level, "--json"]
    before, started = os.times(), perf_counter()
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True)
    wall, after = perf_counter() - started, os.times()
    cpu = after.children_user + after.children_system - before.children_user
    return wall, cpu - before.children_system, json.loads(done.stdout)["calls"]["sent"]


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
