"""Find chunks by keywords, by vectors or by both, optionally picking the documents first."""

from collections.abc import Collection, Sequence

import numpy as np

from ragmeter.pipeline.chunks import Chunk
from ragmeter.pipeline.evidence import Hit, Question
from ragmeter.pipeline.keywords import Analyser, KeywordIndex, Mask
from ragmeter.pipeline.vectors import Ranking, Vectors, VectorStore, best_first, unit_rows

FUSION_CONSTANT = 60  # from Cormack, Clarke and Buettcher (2009)
FUSION_DEPTH = 50


def fuse(rankings: Sequence[Ranking]) -> Ranking:
    """Merge by reciprocal rank. A tie goes to the earlier ranking, and one alone stays as it is."""
    if len(rankings) == 1:
        return rankings[0]
    scores: dict[int, float] = {}
    for ranking in rankings:
        for rank, (position, _) in enumerate(ranking, 1):
            scores[position] = scores.get(position, 0.0) + 1 / (FUSION_CONSTANT + rank)
    return sorted(scores.items(), key=lambda pair: -pair[1])


class Index:
    """Searchable chunks. `vectors`, if given, must hold a vector for each of them.

    `by_source` also indexes whole documents, for `best_sources`.
    """

    def __init__(
        self,
        chunks: Sequence[Chunk],
        analyse: Analyser,
        vectors: VectorStore | None,
        *,
        by_source: bool = False,
    ) -> None:
        self.chunks, self.vectors, self.analyse = chunks, vectors, analyse
        terms = {text: analyse(text) for text in {chunk.searched for chunk in chunks}}
        self._keywords = KeywordIndex([terms[chunk.searched] for chunk in chunks])
        self._sources: dict[str, int] = {}
        numbers = [self._sources.setdefault(chunk.source, len(self._sources)) for chunk in chunks]
        self._source_of = np.array(numbers, np.intp)
        self._documents = self._index_documents(terms) if by_source else None

    def without(self, sources: Collection[str] | str) -> Mask | None:
        """Return the mask that hides the chunks of these sources, or every chunk for "*"."""
        if sources == "*":
            return np.zeros(len(self.chunks), bool)
        named = [sources] if isinstance(sources, str) else sources
        hidden = [self._sources[name] for name in map(str, named) if name in self._sources]
        return ~np.isin(self._source_of, hidden) if hidden else None

    def question(self, text: str, visible: Mask | None = None) -> Question:
        counts = self._keywords.counts(self.analyse(text), visible)
        size = len(self.chunks) if visible is None else int(visible.sum())
        return Question(text, self.analyse, counts, size, self._keywords.novelty)

    def search(
        self, terms: Sequence[str], vector: Vectors | None, limit: int, visible: Mask | None = None
    ) -> list[Hit]:
        """Rank by the terms, by the vector, or by both. A chunk with no term is no keyword hit."""
        if not self.chunks or (visible is not None and not visible.any()):
            return []
        depth = max(limit, FUSION_DEPTH)
        rankings = [_by_keywords(self._keywords, terms, depth, visible)] if terms else []
        if vector is not None and self.vectors is not None:
            rankings.append(self.vectors.search(vector, depth, visible))
        return [Hit(self.chunks[at], score) for at, score in fuse(rankings)[:limit]]

    def best_sources(
        self, terms: Sequence[str], vector: Vectors | None, limit: int, visible: Mask | None
    ) -> Mask:
        """Rank whole documents, and return the mask of the chunks of the best ones."""
        assert self._documents is not None
        shown = np.zeros(len(self._sources), bool)
        shown[self._source_of if visible is None else self._source_of[visible]] = True
        keywords, centres = self._documents
        depth = max(limit, FUSION_DEPTH)
        rankings = [_by_keywords(keywords, terms, depth, shown)] if terms else []
        if vector is not None and centres is not None:
            rankings.append(best_first(centres @ vector, depth, shown))
        return np.isin(self._source_of, [source for source, _ in fuse(rankings)[:limit]])

    def openings(self, limit: int, visible: Mask | None) -> list[Hit]:
        """Return the first chunk of documents that are spread evenly over the corpus."""
        firsts = np.unique(self._source_of, return_index=True)[1]
        firsts = firsts if visible is None else firsts[visible[firsts]]
        picks = np.linspace(0, len(firsts) - 1, min(limit, len(firsts))).round().astype(int)
        return [Hit(self.chunks[at], 0.0) for at in firsts[picks]]

    def _index_documents(
        self, chunk_terms: dict[str, list[str]]
    ) -> tuple[KeywordIndex, Vectors | None]:
        """Return BM25 over whole documents, and the direction of each one's mean vector."""
        terms: list[list[str]] = [[] for _ in self._sources]
        for source, chunk in zip(self._source_of, self.chunks, strict=True):
            terms[source] += chunk_terms[chunk.searched]
        if self.vectors is None or not self.chunks:
            return KeywordIndex(terms), None
        matrix = self.vectors.matrix()
        sums = np.zeros((len(terms), matrix.shape[1]), np.float32)
        np.add.at(sums, self._source_of, matrix)
        return KeywordIndex(terms), unit_rows(sums)


def _by_keywords(
    index: KeywordIndex, terms: Sequence[str], limit: int, visible: Mask | None
) -> Ranking:
    scores = index.scores(terms)
    return best_first(scores, limit, scores > 0 if visible is None else (scores > 0) & visible)
