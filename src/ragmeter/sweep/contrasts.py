"""Paired statistics over several variants. `scores` has a row per unit and a column per variant."""

import numpy as np

from ragmeter.records.score import MetricInfo
from ragmeter.records.sweep import Contrast
from ragmeter.stats.paired import paired_difference, paired_test
from ragmeter.stats.units import Floats

ALPHA = 0.05


def contrasts(scores: Floats, baseline: int, metric: MetricInfo) -> list[Contrast | None]:
    """Return each variant's difference from the baseline, and None for the baseline itself.

    A verdict needs both the corrected test and an interval that leaves out zero.
    """
    differences = scores - scores[:, [baseline]]
    tested = paired_test(differences * _sign(metric))
    found: list[Contrast | None] = []
    for column, (drop, rise) in enumerate(zip(tested.drop, tested.rise, strict=True)):
        mean, low, high, _ = paired_difference(differences[:, column], metric.range)
        p_value = min(2 * float(min(drop, rise)), 1.0)
        if p_value > ALPHA or (low or 0) * (high or 0) <= 0:
            found.append(Contrast(mean, low, high, p_value, "inconclusive"))
        else:
            found.append(Contrast(mean, low, high, p_value, "better" if rise < drop else "worse"))
    found[baseline] = None
    return found


def could_be_best(scores: Floats, variant: int, metric: MetricInfo) -> bool:
    """Tell whether no other variant is shown to beat this one.

    This is Hsu's comparison with the best. The variant that really is best stays in 95% of the
    time, which testing against whichever one happened to lead would not promise.
    """
    leads = (scores - scores[:, [variant]]) * _sign(metric)
    return bool(np.min(paired_test(leads).rise) > ALPHA)


def _sign(metric: MetricInfo) -> int:
    return -1 if metric.direction == "lower" else 1
