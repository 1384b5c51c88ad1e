"""Finding the neighbourhood of vectors in which failures gather: Kulldorff's scan statistic.

Many overlapping neighbourhoods are tried, so the best is held against the best that the same
failures give when they are shuffled. The neighbourhoods are drawn without a look at the failures.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragmeter.stats.units import Floats

_SHUFFLES = 199
_SIZES = (5, 7, 10, 14, 19, 26, 35, 48, 65, 90, 125, 175, 250, 350, 500)
# A centre is the mean of this many neighbours, which keeps their topic and loses their wording.
_SMOOTHING = 8


class Hotspot(NamedTuple):
    """`members` are rows of the vectors, the most central first."""

    members: NDArray[np.intp]
    p_value: float


class Neighbourhoods:
    """Every vector's nearest others. Time and memory grow with the square of their number."""

    def __init__(self, vectors: NDArray[np.float32]) -> None:
        vectors = vectors - vectors.mean(axis=0)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        self._sizes = [size for size in _SIZES if size <= len(vectors) / 2]
        smoothing = min(_SMOOTHING, len(vectors))
        closest = np.argpartition(-vectors @ vectors.T, smoothing - 1, axis=1)[:, :smoothing]
        cosines = vectors[closest].mean(axis=1) @ vectors.T
        # Equal questions tie. Their order in the file may follow an outage, so it must not decide.
        shuffled = np.random.default_rng(0).permutation(len(vectors))
        order = np.argsort(-cosines[:, shuffled], axis=1)[:, : max(self._sizes, default=0)]
        self._nearest = shuffled[order]

    def hotspot(self, failed: NDArray[np.bool_]) -> Hotspot | None:
        """Return the neighbourhood whose failures are the least likely, if there is any."""
        if not self._sizes:
            return None
        random = np.random.default_rng(0)
        draws = np.stack([failed, *(random.permutation(failed) for _ in range(_SHUFFLES))], axis=1)
        counts, best = np.zeros(draws.shape, np.int16), np.zeros(draws.shape[1])
        members = self._nearest[0, :0]
        for size, neighbours in enumerate(self._nearest.T, 1):
            counts += draws[neighbours]
            if size in self._sizes:
                scores = _surprise(counts.max(axis=0), size, int(failed.sum()), len(failed))
                if scores[0] > best[0]:
                    members = self._nearest[counts[:, 0].argmax(), :size]
                best = np.maximum(best, scores)
        return Hotspot(members, float(np.mean(best >= best[0]))) if len(members) else None


def _surprise(inside: NDArray[np.int16], size: int, failures: int, total: int) -> Floats:
    """Return the log-likelihood ratio of a higher rate of failure inside than outside."""

    def likelihood(failed: Floats, among: int) -> Floats:
        parts = np.stack([failed, among - failed])
        return np.asarray(np.sum(parts * np.log(np.maximum(parts, 1) / among), axis=0))

    found = inside.astype(np.float64)
    apart = likelihood(found, size) + likelihood(failures - found, total - size)
    together = likelihood(np.array([float(failures)]), total)
    return np.where(found / size > failures / total, apart - together, 0.0)
