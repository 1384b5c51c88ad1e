"""Measure how often the corrected interval holds people's rate, and how wide it is.

python benchmarks/calibration.py DATA [--peer PYTHON] [--draws 1000] [--metrics a,b] [--groups]

DATA holds correct/evouna-nq.jsonl, whose `human` field plays the reviewer. Each draw goes the
user's way: draw a sample, fill in the file, calibrate. PYTHON has ppi-python installed.
"""

import argparse
import json
import random
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import ragmeter
from ragmeter.review.calibration import calibrate
from ragmeter.review.sample import draw_sample
from ragmeter.stats.agreement import corrected_mean
from ragmeter.stats.intervals import mean_interval


def read_answers(folder, keep_groups):
    """Return the rows, one answer a question unless groups are kept, and people's overall rate."""
    questions = defaultdict(list)
    for line in (folder / "correct" / "evouna-nq.jsonl").read_bytes().splitlines():
        row = json.loads(line)
        questions[row["group"]].append(row)
    pick = random.Random(0).choice
    kept = [rows if keep_groups else [pick(rows)] for rows in questions.values()]
    rate = np.mean([np.mean([row["human"] for row in rows]) for rows in kept])
    return [row for rows in kept for row in rows], rate


def review(run, labels, size, seed):
    """Review a fresh sample, and return its ids."""
    path = run.path / "human-review.json"
    path.unlink(missing_ok=True)
    draw_sample(run, size, seed)
    document = json.loads(path.read_bytes())
    for entry in document["reviews"]:
        entry["judgments"]["correct"] = labels[entry["id"]]
    path.write_text(json.dumps(document))
    return {entry["id"] for entry in document["reviews"]}


def ask_peer(python, scores, labels, samples):
    lines = []
    for sample in samples:
        inside = [name for name in scores if name in sample]
        rest = [score for name, score in scores.items() if name not in sample]
        lines.append(json.dumps([[labels[n] for n in inside], [scores[n] for n in inside], rest]))
    command = [python, Path(__file__).with_name("ppi_peer.py")]
    done = subprocess.run(
        command, input="\n".join(lines), capture_output=True, text=True, check=True
    )
    return np.array([json.loads(line) for line in done.stdout.splitlines()])


def show(name, estimates, rate, extra=""):
    mean, low, high = np.asarray(estimates).T
    covered = np.mean((low <= rate) & (rate <= high))
    width, bias = np.mean(high - low), np.mean(mean) - rate
    print(f"{name:34} covers {covered:.3f}  width {width:.3f}  bias {bias:+.4f}{extra}")


def on_people(args, folder):
    rows, rate = read_answers(args.data, args.groups)
    labels = {row["id"]: row.pop("human") for row in rows}
    run = ragmeter.evaluate(rows, metrics=args.metrics.split(","), out=folder / "run")
    print(
        f"{len(rows):,} answers, people's rate {rate:.3f}, {args.draws:,} draws of {args.reviews}"
    )
    samples, found = [], []
    for seed in range(args.draws):
        samples.append(review(run, labels, args.reviews, seed))
        found.append(calibrate(run).metrics)
    for metric, summary in run.summary.metrics.items():
        alone, ours = (
            np.array([(each.mean, each.low, each.high) for each in rates])
            for rates in zip(*((f[metric].human, f[metric].corrected) for f in found), strict=True)
        )
        narrower = np.mean(ours[:, 2] - ours[:, 1] < alone[:, 2] - alone[:, 1])
        print(f"{metric}, whose own mean is {summary.mean:.3f}")
        show("  reviews alone", alone, rate)
        show("  corrected", ours, rate, f"  narrower in {narrower:.1%} of draws")
        if args.peer and not args.groups:
            scores = {row.id: row.scores[metric] for row in run.rows.results()}
            scores = {name: score for name, score in scores.items() if score is not None}
            theirs = ask_peer(args.peer, scores, labels, samples)
            gap = np.abs(theirs[:, 0] - ours[:, 0]).max()
            show("  ppi-python", theirs, rate, f"  estimates differ by {gap:.1e} at most")


def on_simulations(draws):
    """Try few reviews, extreme rates and useless metrics, beside 500 unreviewed cases."""
    generator = np.random.default_rng(0)
    print("simulated, at rates 0.5, 0.8 and 0.97: the lowest coverage, and the mean width ratio")
    for size in (5, 20, 100):
        cells = []
        for accuracy in (0.5, 0.9):
            coverage, ratios = [], []
            for rate in (0.5, 0.8, 0.97):
                truth = generator.random((draws, size + 500)) < rate
                scores = truth ^ (generator.random(truth.shape) > accuracy)
                held = 0
                for labels, row in zip(truth[:, :size], scores, strict=True):
                    _, low, high, _ = corrected_mean(labels, row[:size], row[size:])
                    held += low <= rate <= high
                    ratios.append((high - low) / np.ptp(mean_interval(labels)))
                coverage.append(held / draws)
            cells.append(f"metric right {accuracy:.0%}: {min(coverage):.3f}, {np.mean(ratios):.2f}")
        print(f"  {size:3} reviews  " + "  ".join(cells))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--reviews", type=int, default=100)
    parser.add_argument("--metrics", default="answer_match,token_f1,exact_match")
    parser.add_argument("--groups", action="store_true", help="keep all five answers a question")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        on_people(args, Path(folder))
    if not args.groups:
        on_simulations(args.draws)


if __name__ == "__main__":
    main()
