"""How often the gate's test fails an unchanged system when the runs have different trials.

    python benchmarks/unequal_trials.py [--runs 1000]

Every trial passes with the same chance, which is the hardest system for this: the difference
between one trial and the mean of five is then most skewed. All of a row's trials are drawn at once.
"Sign flips" is the test that equal trials get, shown to compare with. A drop is of ten points.
"""

import argparse
from itertools import product
from math import sqrt

import numpy as np

from ragmeter.gating.columns import MetricColumn
from ragmeter.gating.metric_changes import PairedMetric, p_values
from ragmeter.records.score import MetricInfo
from ragmeter.stats.paired import paired_test

ALPHA = 0.05
UNCHANGED = list(product([0.0], [(1, 5), (5, 1)], [30, 100], [0.5, 0.8, 0.9, 0.95, 0.97]))
WORSE = list(product([0.1], [(1, 1), (5, 5), (1, 5), (5, 1)], [100], [0.9]))


def failure_rates(drop, trials, cases, rate, runs):
    """Return the share of pairs that the gate's test fails, and that sign flips alone would."""
    random = np.random.default_rng([*trials, cases, round(100 * rate), round(100 * drop)])
    before = (random.random((runs, cases, trials[0])) < rate).astype(float)
    after = (random.random((runs, cases, trials[1])) < rate - drop).astype(float)
    differences = after.mean(axis=2) - before.mean(axis=2)

    def column(scores):
        kept = scores if trials[0] != trials[1] else None
        return MetricColumn(scores.mean(axis=1), np.zeros(cases, np.float32), trials=kept)

    gate = flips = 0
    # The gate takes the larger of two p-values, so it fails only where sign flips do.
    for run in np.flatnonzero(differences.sum(axis=1) < 0):
        if paired_test(differences[run, :, np.newaxis]).drop[0] <= ALPHA:
            flips += 1
            paired = PairedMetric(
                MetricInfo(), column(after[run]), [column(before[run])], np.arange(cases), True
            )
            gate += p_values([paired]).drop[0] <= ALPHA
    return gate / runs, flips / runs


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1000, help="simulations per row")
    runs = parser.parse_args().runs
    error = 2 * sqrt(ALPHA * (1 - ALPHA) / runs)
    print(f"Share of {runs:,} gates that failed. At 0.05, two standard errors are {error:.3f}.\n")
    print("| real drop | baseline's trials | candidate's | cases | pass rate | gate | sign flips |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    held = True
    for drop, trials, cases, rate in (*UNCHANGED, *WORSE):
        gate, flips = failure_rates(drop, trials, cases, rate, runs)
        cells = (drop or "none", *trials, cases, rate, f"{gate:.3f}", f"{flips:.3f}")
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
        if not drop:
            held &= gate <= ALPHA + error
        elif trials[0] == trials[1]:
            held &= gate >= flips
    raise SystemExit(0 if held else "The gate missed a bar.")


if __name__ == "__main__":
    main()
