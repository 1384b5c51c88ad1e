"""Measure what `calibrate --fit` gains from 100 reviews of a set that the checker never saw.

    python benchmarks/team_fit.py DATA WORK

WORK is the folder of scripts/checker/build.py. For each set the last weights are fitted without
it, then moved by 100 of its rows as the command would, and measured on its other rows.
"""

import sys
from pathlib import Path

import numpy as np

from ragmeter.local.encoders import log_odds
from ragmeter.local.fitting import Answers
from ragmeter.review.fit import refit

sys.path.append(str(Path(__file__).parents[1] / "scripts/checker"))
from fit_checker import THRESHOLD, UNSEEN, Fit, Models

REVIEWS, DRAWS = 100, 30


def main(data: Path, work: Path) -> None:
    rows = Fit(data, Models(work))
    answers, rng = rows.settled(), np.random.default_rng(0)
    for name in UNSEEN:
        start, places = rows.weights(answers, without=name), np.flatnonzero(rows.names == name)
        start["bias"] -= log_odds(THRESHOLD)
        gains, written = [], 0
        for _ in range(DRAWS):
            reviewed = rng.choice(places, REVIEWS, replace=False)
            rest = ~np.isin(rows.sources, rows.sources[reviewed]) & (rows.names == name)
            given = Answers([rows.labelled[place] for place in reviewed], list(start))
            found = refit(given, rows.sources[reviewed].tolist(), start)
            before, after = (
                answers.balanced(rest) @ ((answers.log_odds(weights) >= 0) == answers.is_good)
                for weights in (start, found.weights if found.is_better else start)
            )
            gains.append(after - before)
            written += found.is_better
        print(f"{name:18} gain {np.mean(gains):+.3f}, written in {written} of {DRAWS} draws")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
