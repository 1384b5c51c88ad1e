"""The words of a text in a form that survives inflection, accents and the spelling of numbers."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

from ragmeter.text.sentences import word_set
from ragmeter.text.tokens import tokens

_FUNCTION_WORDS = word_set("""a an the and or but if of in on at to for from by with as into about
than then so that this these those which who whom whose what when where why how there here it its
he him his she her they them their we us our you your i me my is are was were be been being am do
does did has have had having will would can could should might shall also too very just s t d m re
ve ll well yes yeah oh""")
_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen twenty"""
_ORDINALS = """zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh
twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_TENS = "zero ten twenty thirty forty fifty sixty seventy eighty ninety"
_MONTHS = "january february march april june july august september october november december"
_SAME = {
    **{word: str(value) for value, word in enumerate(_UNITS.split())},
    **{word: str(value) for value, word in enumerate(_ORDINALS.split())},
    **{word: str(value * 10) for value, word in enumerate(_TENS.split())},
    **{month[:3]: month for month in _MONTHS.split()},
    "sept": "september",
}
_SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SIGNS = str.maketrans({"%": " percent ", "$": " dollar ", "€": " euro ", "£": " pound "})
_NUMBER = re.compile(r"(-?\d{1,15}(?:\.\d{1,15})?)(?:st|nd|rd|th|s)?")
_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_DOTTED = re.compile(r"\b(?:[A-Za-z]\.){2,}")
_CAPITALISED = re.compile(r"(?<=[\w,;] )[A-Z][^\W_]+")
_ROUGH = re.compile(
    r"\b(?:over|under|about|around|nearly|almost|roughly|approximately|(?:more|less|fewer) than) "
    r"\W?\d[\d,.]*(?: \w+illion)?"
)


@lru_cache(maxsize=32768)
def terms(text: str) -> tuple[str, ...]:
    """Return the stems of the content words in order. "Twenty-one" and "21st" both give "21"."""
    words = _with_figures(tokens(_DOTTED.sub(_undot, text).translate(_SIGNS)))
    return tuple(_stem(word) for word in words if word not in _FUNCTION_WORDS)


def figures(text: str) -> set[str]:
    """Return the terms that hold a digit, except those given as rough, as in "over 40".

    "One", "first" and "second" are left out: they are too often no number.
    """
    exact = terms(_ROUGH.sub("", text))
    return {term for term in exact if any(map(str.isdigit, term))} - ({"1", "2"} - {*tokens(text)})


def names(text: str) -> set[str]:
    """Return the terms that are written with a capital inside a sentence."""
    return set(terms(" ".join(_CAPITALISED.findall(text))))


def _undot(initials: re.Match[str]) -> str:
    return initials[0].replace(".", "") + " "


def _with_figures(words: list[str]) -> list[str]:
    result: list[str] = []
    last, spelled_tens = None, False
    for word in words:
        same = _SAME.get(word, word)
        number = _NUMBER.fullmatch(same)
        value = float(number[1]) if number else None
        if last is not None and word in _SCALES:
            value = last * _SCALES[word]
            result.pop()
        elif last and spelled_tens and value and value < 10 and same != word:
            value += last
            result.pop()
        result.append(same if value is None else f"{value:.15g}")
        last, spelled_tens = value, word.endswith("ty")
    return result


@lru_cache(maxsize=65536)
def _stem(word: str) -> str:
    if not word.isascii():
        word = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
    return str(Stemmer.Stemmer("english", 0).stemWord(word))  # a stemmer is not thread-safe
