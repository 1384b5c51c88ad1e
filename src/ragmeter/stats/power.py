"""How large a drop a set of cases can show, by the normal approximation to the paired test.

A drop is modelled as some units falling to the worst score, on top of the run-to-run noise that
the comparison showed. That is the hardest kind to see: a drop spread evenly shows sooner.
"""

from math import ceil, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ragmeter.stats.units import Floats

POWER = 0.8


class Sensitivity(NamedTuple):
    """What decides whether a drop is caught.

    `noise` is the variance of a unit's difference without any drop, `fall` the typical loss of a
    unit that falls, `room` the largest possible drop, and `z` the standardised drop needed.
    """

    noise: float
    fall: float
    room: float
    z: float

    def detectable(self, units: int) -> float | None:
        """Return the smallest drop that is caught four times in five, if any is."""
        # The larger root of (units * drop - fall / 2)² = z² * units * (noise + drop * fall).
        half = self.fall * (1 + self.z**2) / 2
        total = half + sqrt(half**2 - self.fall**2 / 4 + self.z**2 * units * self.noise)
        return total / units if 0 < total <= self.room * units else None

    def units_needed(self, drop: float) -> int | None:
        """Return how many units catch `drop` four times in five, unless it is impossibly large."""
        if drop > self.room:
            return None
        margin = self.z * sqrt(self.noise + drop * self.fall)
        return ceil(((margin + sqrt(margin**2 + 2 * drop * self.fall)) / (2 * drop)) ** 2)


def sensitivity(heights: Floats, differences: Floats, null: Floats, alpha: float) -> Sensitivity:
    """Estimate it from the paired units: the base's distance from the worst score, and the change.

    Noise moves units both ways, so the lesser of the two directions measures it whatever the real
    change was. `null` is the test's, and brings in the cost of testing several metrics.
    """
    gains, losses = differences.clip(min=0), differences.clip(max=0)
    noise = 2 * min(float(np.mean(gains**2)), float(np.mean(losses**2)))
    room = float(heights.mean())
    fall = float(np.mean(heights**2)) / room if room > 0 else 0.0
    normal = NormalDist()
    critical = max(float(np.quantile(null, 1 - alpha)), normal.inv_cdf(1 - alpha))
    return Sensitivity(noise, fall, room, critical + normal.inv_cdf(POWER))
