"""BM25 over stemmed words, and over single characters and pairs in scripts without spaces."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import bm25s
import numpy as np
import Stemmer
from bm25s import stopwords
from numpy.typing import NDArray

from ragmeter.text.tokens import is_unspaced, tokens

Mask = NDArray[np.bool_]

LANGUAGES = (*Stemmer.algorithms(), "none")


class Analyser:
    """Turns text into the terms that are indexed and searched."""

    def __init__(self, language: str) -> None:
        self._stemmer = None if language == "none" else Stemmer.Stemmer(language)
        listed = "EN_PLUS" if language == "english" else language.upper()
        self._stopwords = frozenset(getattr(stopwords, f"STOPWORDS_{listed}", ()))
        self._lock = threading.Lock()  # a stemmer holds state between words
        self.term_set = lru_cache(maxsize=16_384)(lambda text: frozenset(self(text)))

    def __call__(self, text: str) -> list[str]:
        found = tokens(text)
        words = [word for word in found if word not in self._stopwords]
        if self._stemmer is not None:
            with self._lock:
                words = self._stemmer.stemWords(words)
        if text.isascii():
            return words
        return words + [a + b for a, b in pairwise(found) if is_unspaced(a) and is_unspaced(b)]


class KeywordIndex:
    """BM25 scores, and how rare each term is.

    `novelty` is the chance that one more word on the subject would be new to the texts. Good and
    Turing estimate it as the share of words that occur once.
    """

    def __init__(self, texts: Sequence[list[str]]) -> None:
        self._size = len(texts)
        self._bm25 = bm25s.BM25(k1=1.2, b=0.75)
        self._vocabulary: dict[str, int] = {}
        self.novelty = 0.0
        if any(texts):
            self._bm25.index(list(texts), show_progress=False, create_empty_token=False)
            self._vocabulary = self._bm25.vocab_dict
            holders = np.diff(self._bm25.scores["indptr"])
            self.novelty = float((holders == 1).sum() / sum(map(len, texts)))

    def scores(self, terms: Sequence[str]) -> NDArray[np.float32]:
        known = [
            self._vocabulary[term] for term in dict.fromkeys(terms) if term in self._vocabulary
        ]
        if not known:
            return np.zeros(self._size, np.float32)
        return np.asarray(self._bm25.get_scores_from_ids(known), np.float32)

    def counts(self, terms: Sequence[str], visible: Mask | None = None) -> dict[str, int]:
        """Return how many of the visible texts hold each term."""
        return {term: self._count(term, visible) for term in terms}

    def holders(self, term: str) -> NDArray[np.int32]:
        """Return the positions of the texts that hold a term."""
        if term not in self._vocabulary:
            return np.empty(0, np.int32)
        column = self._vocabulary[term]
        start, end = self._bm25.scores["indptr"][column : column + 2]
        return np.asarray(self._bm25.scores["indices"][start:end], np.int32)

    def _count(self, term: str, visible: Mask | None) -> int:
        holders = self.holders(term)
        return len(holders) if visible is None else int(visible[holders].sum())
