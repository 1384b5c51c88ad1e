"""Fit a checker's last weights to verdicts on whole answers.

An answer is as good as its weakest claim, so this is multiple-instance logistic regression. Both
classes weigh the same, which makes 0.5 the threshold with the best balanced accuracy.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragmeter.local.manifest import Signals

Numbers = NDArray[np.float64]

_STEPS, _STEP_SIZE = 40, 0.5
_SOFTNESS = 0.25  # log odds within which a claim shares the blame with the weakest
_NO_DOUBT = 8.0  # the log odds of an answer with nothing to doubt


class LabelledAnswer(NamedTuple):
    """The signals of an answer's claims, and whether people found the answer supported.

    `ceiling` is the lowest log odds among its claims that these weights do not score.
    """

    claims: Sequence[Signals]
    is_good: bool
    ceiling: float = _NO_DOUBT


class Answers:
    """Labelled answers as arrays. Each has a row for each claim, and one for its ceiling."""

    def __init__(self, answers: Sequence[LabelledAnswer], names: Sequence[str]) -> None:
        self.names = list(names)
        self.is_good = np.array([answer.is_good for answer in answers])
        rows, fixed = [], []
        for answer in answers:
            for claim in answer.claims:
                rows.append([1.0 if name == "bias" else claim.get(name, 0.0) for name in names])
            rows.append([0.0] * len(names))
            fixed += [*[0.0] * len(answer.claims), min(answer.ceiling, _NO_DOUBT)]
        self._signals, self._fixed = np.array(rows), np.array(fixed)
        self._sizes = np.array([len(answer.claims) + 1 for answer in answers])
        self._starts = np.cumsum(self._sizes) - self._sizes

    def log_odds(self, weights: Mapping[str, float]) -> Numbers:
        """Return the log odds of each answer's weakest claim."""
        return np.minimum.reduceat(self._claim_odds(self._vector(weights)), self._starts)

    def balanced(self, chosen: NDArray[np.bool_] | bool = True) -> Numbers:
        """Weigh the chosen answers so that each class sums to one half."""
        good, bad = self.is_good & chosen, ~self.is_good & chosen
        return np.asarray((good / max(good.sum(), 1) + bad / max(bad.sum(), 1)) / 2)

    def fit(
        self, shares: Numbers, start: Mapping[str, float], pull: Mapping[str, float]
    ) -> Signals:
        """Minimise the log loss, each answer counting by its share, with Gauss-Newton steps.

        `pull` is for each weight how strongly it is held to its start.
        """
        weights = origin = self._vector(start)
        penalty = self._vector(pull)
        for _ in range(_STEPS):
            claims = self._claim_odds(weights)
            weakest = np.minimum.reduceat(claims, self._starts)
            blame = np.exp((weakest.repeat(self._sizes) - claims) / _SOFTNESS)
            slopes = np.add.reduceat(blame[:, None] * self._signals, self._starts)
            slopes /= np.add.reduceat(blame, self._starts)[:, None]
            chances = 1 / (1 + np.exp(-weakest.clip(-30, 30)))
            gradient = (shares * (chances - self.is_good)) @ slopes + penalty * (weights - origin)
            curvature = (slopes.T * shares * chances * (1 - chances)) @ slopes + np.diag(penalty)
            weights = weights - _STEP_SIZE * np.linalg.solve(curvature, gradient)
        return dict(zip(self.names, weights.round(4).tolist(), strict=True))

    def _claim_odds(self, weights: Numbers) -> Numbers:
        return np.asarray(self._signals @ weights + self._fixed)

    def _vector(self, weights: Mapping[str, float]) -> Numbers:
        return np.array([weights.get(name, 0.0) for name in self.names])
