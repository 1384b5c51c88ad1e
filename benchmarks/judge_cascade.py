"""How many calls a cascade saves, and how good the local verdicts are that it keeps.

    python benchmarks/judge_cascade.py DATA [ROWS, default 100]

DATA holds grounded/*.jsonl and correct/*.jsonl, whose rows carry people's verdict in `human`. No
judge is called: the cases that a cascade hands on depend on the local model alone.
"""

import json
import random
import sys
from pathlib import Path
from statistics import fmean

import ragmeter
from ragmeter.config.provider import JudgeConfig

LOW, HIGH = JudgeConfig(model="any").unsure


def measure(path: Path, metric: str, count: int) -> None:
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    rows = random.Random(0).sample(rows, min(count, len(rows)))
    labels = [row.pop("human") for row in rows]
    results = ragmeter.evaluate(rows, metrics=[metric]).to_dict()["results"]
    kept, handed_on = [], []
    for label, result in zip(labels, results, strict=True):
        if (probability := result["scores"][metric]) is not None:
            (handed_on if LOW <= probability <= HIGH else kept).append(
                (probability >= 0.5) == label
            )
    saved = len(kept) / (len(kept) + len(handed_on))
    accuracies = [f"{fmean(right):.2f}" if right else "none" for right in (kept, handed_on)]
    print(f"| {metric} | {path.stem} | {len(rows)} | {saved:.0%} | {' | '.join(accuracies)} |")


def main(data: Path, count: int) -> None:
    print("| local metric | data | rows | calls saved | right where sure | right where unsure |")
    for folder, metric in (("grounded", "grounded"), ("correct", "correctness")):
        for path in sorted((data / folder).glob("*.jsonl")):
            measure(path, metric, count)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 100)
