"""How often each 95% interval holds the true mean, in a seeded simulation.

python benchmarks/interval_coverage.py [DRAWS]
"""

import sys

import numpy as np

from ragmeter.stats.intervals import mean_interval

SIZES = (3, 8, 30, 120, 1000)
RANKS = np.array([1, 1 / 2, 1 / 3, 1 / 4, 0]), np.array([0.7, 0.12, 0.06, 0.02, 0.1])
# Each has its true mean, and a way to draw scores.
DISTRIBUTIONS = {
    "0/1 at 0.5": (0.5, lambda draw, shape: draw.random(shape) < 0.5),
    "0/1 at 0.8": (0.8, lambda draw, shape: draw.random(shape) < 0.8),
    "0/1 at 0.97": (0.97, lambda draw, shape: draw.random(shape) < 0.97),
    "uniform": (0.5, lambda draw, shape: draw.random(shape)),
    "Beta(8, 1)": (8 / 9, lambda draw, shape: draw.beta(8, 1, shape)),
    "reciprocal ranks": (
        RANKS[0] @ RANKS[1],
        lambda draw, shape: draw.choice(RANKS[0], shape, p=RANKS[1]),
    ),
    "0.9, rarely 0": (0.9 * 0.98, lambda draw, shape: 0.9 * (draw.random(shape) < 0.98)),
}


def coverage(samples: np.ndarray, truth: float, method: str) -> float:
    ends = np.array([mean_interval(sample, method=method) for sample in samples])
    return float(np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1])))


def main(draws: int) -> None:
    print(f"{'default (bootstrap)':20}" + "".join(f"{size:>14,}" for size in SIZES))
    lowest = 1.0
    for name, (truth, sample) in DISTRIBUTIONS.items():
        cells = []
        for size in SIZES:
            samples = sample(np.random.default_rng(7), (draws, size))
            default = coverage(samples, truth, "gaffke")
            lowest = min(lowest, default)
            cells.append(f"{default:.3f} ({coverage(samples[:100], truth, 'bootstrap'):.2f})")
        print(f"{name:20}" + "".join(f"{cell:>14}" for cell in cells), flush=True)
    print(f"Lowest coverage of the default: {lowest:.3f}, in {draws:,} draws a cell")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
