"""Find questions that say nearly the same, without comparing every pair."""

from collections import defaultdict

from ragmeter.text.tokens import tokens

_OVERLAP = 0.8  # shared words over all words of the two
_KEYS = 4
_MOST_PER_KEY = 20


class NearDuplicates:
    """Questions by name. Two are near when they share four fifths of their words and all numbers.

    A question is filed under its longest words, which are its rarest, with a bounded number under
    each. So a look-up takes constant time, and may miss a pair among many questions of one pattern.
    """

    def __init__(self) -> None:
        self._exact: dict[frozenset[str], str] = {}
        self._filed: dict[str, list[frozenset[str]]] = defaultdict(list)

    def add(self, name: str, question: str) -> None:
        words = frozenset(tokens(question))
        if words and self._exact.setdefault(words, name) == name:
            for key in _keys(words):
                if len(self._filed[key]) < _MOST_PER_KEY:
                    self._filed[key].append(words)

    def find(self, question: str) -> str | None:
        """Return the name of a question that is near this one."""
        words = frozenset(tokens(question))
        if words in self._exact:
            return self._exact[words]
        for key in _keys(words):
            for other in self._filed.get(key, ()):
                shared = len(words & other)
                if shared >= _OVERLAP * (len(words) + len(other) - shared) and not any(
                    word[-1].isdigit() for word in words ^ other
                ):
                    return self._exact[other]
        return None


def _keys(words: frozenset[str]) -> list[str]:
    return sorted(sorted(words), key=len, reverse=True)[:_KEYS]
