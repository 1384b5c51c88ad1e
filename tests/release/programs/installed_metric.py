"""Offer a metric from an installed package, and name it on the command line."""

import json
import subprocess
import sys
from pathlib import Path

Path("house_metrics.py").write_text("""
import ragmeter

@ragmeter.metric("polite")
def polite(case, response):
    return float("please" in response.answer)
""")
installed = Path("house_metrics-1.0.dist-info")
installed.mkdir()
(installed / "METADATA").write_text("Metadata-Version: 2.1\nName: house-metrics\nVersion: 1.0\n")
(installed / "entry_points.txt").write_text("[ragmeter.metrics]\nhouse = house_metrics\n")
Path("answers.csv").write_text("question,answer\nHow?,Restart it please\nWhen?,Now\n")

command = [
    sys.executable,
    "-m",
    "ragmeter",
    "score",
    "answers.csv",
    "--metrics",
    "polite",
    "--json",
]
report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
assert report["metrics"]["polite"]["mean"] == 0.5
