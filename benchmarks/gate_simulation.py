"""How often the gate fails a system that did not change, and how often it catches a real drop.

    python benchmarks/gate_simulation.py [--runs 1000]

A system has six independent 0/1 metrics at 0.8, and a fifth of its cases are drawn again for each
run. In a group, five cases are drawn again together and mostly share their scores. A drop takes ten
points off one metric. Every simulated pair of runs goes through `ragmeter.gate`, under both rules.
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from math import sqrt
from multiprocessing import get_context

import numpy as np

import ragmeter
from ragmeter.records.run import Run, RunInfo
from ragmeter.records.score import MetricInfo, Result
from ragmeter.records.summary import Estimate, MetricSummary, Summary

METRICS = [f"metric_{number}" for number in range(6)]
REDRAWN = 0.2
SHARED_IN_GROUP = 0.9


@dataclass(frozen=True)
class Setting:
    cases: int
    drop: float = 0.0
    group_size: int = 1
    window: int = 1
    mean: float = 0.8


SETTINGS = [
    *(Setting(cases) for cases in (30, 100, 300)),
    *(Setting(cases, group_size=5) for cases in (30, 100, 300)),
    Setting(100, window=5),
    Setting(100, window=5, mean=0.1),
    *(Setting(cases, drop=0.1) for cases in (30, 100, 300)),
    Setting(100, drop=0.1, window=5),
]


@dataclass(frozen=True)
class Scores:
    """Stands in for a run's rows. A case passes when its first metric is 1."""

    rows: list[Result]

    def cases(self):
        return iter(())

    def results(self):
        return iter(self.rows)


def as_run(scores, group_size):
    results = [
        Result(
            str(case),
            1,
            "passed" if row[0] else "failed",
            None if row[0] else "wrong_answer",
            dict(zip(METRICS, row, strict=True)),
            group=str(case // group_size) if group_size > 1 else None,
        )
        for case, row in enumerate(scores.tolist())
    ]
    means = dict(zip(METRICS, map(MetricSummary, scores.mean(axis=0).tolist()), strict=True))
    infos = dict.fromkeys(METRICS, MetricInfo())
    info = RunInfo(kind="score", created="2026-01-01T00:00:00Z", cases_sha256="", metrics=infos)
    summary = Summary(cases=len(scores), outcomes={}, pass_rate=Estimate(), metrics=means)
    return Run(info, summary, Scores(results))


def draw(setting, random):
    shape = (setting.cases, len(METRICS))
    of_group = random.random(shape)[:: setting.group_size].repeat(setting.group_size, axis=0)
    luck = np.where(random.random(shape) < SHARED_IN_GROUP, of_group, random.random(shape))
    return (luck < setting.mean).astype(float)


def simulate(setting, random):
    """Return the baselines' scores and the candidate's."""
    system = draw(setting, random)

    def rerun(share):
        redrawn = random.random(setting.cases // setting.group_size) < share
        redrawn = redrawn.repeat(setting.group_size)[:, np.newaxis]
        return np.where(redrawn, draw(setting, random), system)

    # Each run redraws its own part, so that any two differ in the stated share of their cases.
    candidate, *baselines = [rerun(1 - sqrt(1 - REDRAWN)) for _ in range(setting.window + 1)]
    candidate[:, 1] *= random.random(setting.cases) >= setting.drop / setting.mean
    return baselines, candidate


def failure_rates(setting, runs):
    random = np.random.default_rng(SETTINGS.index(setting))
    failures = {"significant": 0, "drop": 0}
    for _ in range(runs):
        baselines, candidate = simulate(setting, random)
        earlier = [as_run(scores, setting.group_size) for scores in baselines]
        run = as_run(candidate, setting.group_size)
        for rule in failures:
            failures[rule] += ragmeter.gate(run, earlier, rule=rule).verdict == "fail"
    return {rule: count / runs for rule, count in failures.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1000, help="simulations per row")
    runs = parser.parse_args().runs
    error = 2 * sqrt(0.05 * 0.95 / runs)
    print(f"Share of {runs:,} gates that failed. At 0.05, two standard errors are {error:.3f}.\n")
    print("| real drop | cases | cases per group | baseline runs | mean | significant | drop |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    held = True
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        results = pool.map(failure_rates, SETTINGS, [runs] * len(SETTINGS))
        for setting, rates in zip(SETTINGS, results, strict=True):
            print(
                f"| {setting.drop or 'none'} | {setting.cases} | {setting.group_size} "
                f"| {setting.window} | {setting.mean} | {rates['significant']:.3f} "
                f"| {rates['drop']:.3f} |",
                flush=True,
            )
            if not setting.drop:
                held &= rates["significant"] <= 0.05 + error
            elif setting.cases == 300:
                held &= rates["significant"] >= 0.95
    raise SystemExit(0 if held else "The gate missed a bar.")


if __name__ == "__main__":
    main()
