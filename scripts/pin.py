"""Add to what tests/release holds later code to. Nothing that is pinned is changed or removed.

python scripts/pin.py scores     after adding a metric or raising a version
python scripts/pin.py surface    at a release, to promise what was added since the last one
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from release.surface import facts, library, outputs, scores, settings

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("scores", "surface"))
    if parser.parse_args().what == "scores":
        print("Added:", ", ".join(scores.add_new_versions()) or "nothing")
    else:
        for area in (library, settings, outputs):
            facts.pin(area.__name__.rpartition(".")[2], area.observe())
