"""Where chunk vectors are kept and searched. This one is a matrix; qdrant.py has the other."""

from collections.abc import Sequence
from itertools import compress
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ragmeter.pipeline.chunks import Chunk
from ragmeter.pipeline.keywords import Mask

Vectors = NDArray[np.float32]
Ranking = list[tuple[int, float]]  # positions with their scores, best first


class VectorStore(Protocol):
    """Unit vectors for a list of chunks, found by their position in it."""

    def align(self, chunks: Sequence[Chunk]) -> list[int]:
        """Drop the vectors of other chunks, and return the positions that still need one."""

    def add(self, positions: Sequence[int], vectors: Vectors) -> None: ...
    def matrix(self) -> Vectors: ...
    def search(self, vector: Vectors, limit: int, visible: Mask | None) -> Ranking: ...
    def close(self) -> None: ...


class MemoryStore:
    """Exact cosine search."""

    def __init__(self) -> None:
        self._chunks: Sequence[Chunk] = []
        self._filled = np.zeros(0, bool)
        self._matrix = np.zeros((0, 0), np.float32)

    def align(self, chunks: Sequence[Chunk]) -> list[int]:
        held = compress(zip(self._chunks, self._matrix, strict=True), self._filled)
        known = {chunk.searched: vector for chunk, vector in held}
        self._chunks = chunks
        self._filled = np.array([chunk.searched in known for chunk in chunks], bool)
        self._matrix = np.zeros((len(chunks), self._matrix.shape[1]), np.float32)
        for at in compress(range(len(chunks)), self._filled):
            self._matrix[at] = known[chunks[at].searched]
        return [int(at) for at in np.flatnonzero(~self._filled)]

    def add(self, positions: Sequence[int], vectors: Vectors) -> None:
        if not self._matrix.size:
            self._matrix = np.zeros((len(self._chunks), vectors.shape[1]), np.float32)
        self._matrix[list(positions)] = vectors
        self._filled[list(positions)] = True

    def matrix(self) -> Vectors:
        return self._matrix

    def search(self, vector: Vectors, limit: int, visible: Mask | None) -> Ranking:
        return best_first(self._matrix @ vector, limit, visible)

    def close(self) -> None:
        """There is nothing to release."""


def best_first(scores: Vectors, limit: int, visible: Mask | None) -> Ranking:
    """Return the highest scores. Ties go to the earlier position, so a ranking is repeatable."""
    positions = np.arange(len(scores)) if visible is None else np.flatnonzero(visible)
    if len(positions) > limit:
        lowest = np.partition(scores[positions], -limit)[-limit]
        positions = positions[scores[positions] >= lowest]
    order = positions[np.argsort(-scores[positions], kind="stable")[:limit]]
    return list(zip(order.tolist(), scores[order].tolist(), strict=True))


def unit_rows(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)
