"""Find names by their capitals, using the whole corpus to tell a name from a sentence's start."""

import re
from collections.abc import Iterable, Iterator

from ragmeter.generate.english import CALENDAR, FUNCTION_WORDS, UNITS
from ragmeter.text.sentences import Span

_CAPITALISED = r"(?:[A-Z]\. )*[A-ZÀ-ÖØ-ÞΑ-ΩА-Я]\w+(?:[-&]\w+)*"
_RUN = re.compile(rf"(?<![\w./-]){_CAPITALISED}(?: (?:(?:of|de|van|von) )?{_CAPITALISED})*")
_WORD = re.compile(r"(?<=[a-zà-ÿа-я,] )\w+")
_OPENING = re.compile(r"(?:^|[:?.|])\W*$")
_LONGEST = 5
_NO_NAMES = CALENDAR | UNITS


class Names:
    """Knows which words a corpus capitalises in the middle of a sentence."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._inner = {word for text in texts for word in _WORD.findall(text)}

    def spans(self, sentence: str) -> Iterator[Span]:
        for run in _RUN.finditer(sentence):
            words = run[0].split()
            opens = _OPENING.search(sentence[max(run.start() - 8, 0) : run.start()])
            if words[0].lower() in FUNCTION_WORDS or (opens and not self._opens_name(words)):
                words = words[1:]
            if words and words[0][0].isupper() and len(words) <= _LONGEST:
                name = " ".join(words)
                if name.lower() not in FUNCTION_WORDS and name not in _NO_NAMES:
                    yield run.end() - len(name), run.end()

    def within(self, sentence: str) -> list[str]:
        return list(dict.fromkeys(sentence[start:end] for start, end in self.spans(sentence)))

    def is_common(self, word: str) -> bool:
        """Tell whether the word is also an ordinary one, as "Park" is and "Tesla" is not."""
        return word.lower() in self._inner

    def _opens_name(self, words: list[str]) -> bool:
        if len(words) > 1:
            return words[0] in self._inner or not self.is_common(words[0])
        return words[0] in self._inner and not self.is_common(words[0])
