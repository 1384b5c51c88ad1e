"""Tell when a text is not English, which is all that the default models read well."""

import unicodedata
from collections import Counter

from ragmeter.text.sentences import word_set
from ragmeter.text.tokens import pattern

_SAMPLE = 600  # characters
_WORD = pattern(r"[^\W\d_]+")
_COMMON_WORDS = {
    "English": word_set("the a an of and is are was to in on it that for with by you no as do at"),
    "German": word_set(
        "der die das und ist sind nicht mit von ein eine den dem im wird werden für"
    ),
    "French": word_set("le la les des est sont une et du dans pour que qui pas sur au de en"),
    "Spanish": word_set("el la los las es son una y del en por que para con se de está"),
    "Portuguese": word_set("o os é são uma e da em por que para com não de dos"),
    "Italian": word_set("il la gli è sono una e del della di che per con non si"),
    "Dutch": word_set("de het een en zijn niet van met voor op wordt dat"),
    "Polish": word_set("jest są nie się na w z że oraz dla przez"),
    "Turkish": word_set("bir ve bu için ile olarak değil daha"),
    "Indonesian": word_set("yang dan di adalah dengan untuk tidak dari ini"),
    "Vietnamese": word_set("là của và có không được trong các một"),
}
_SCRIPTS = {
    "CJK": "Chinese or Japanese",
    "HIRAGANA": "Chinese or Japanese",
    "KATAKANA": "Chinese or Japanese",
    "HANGUL": "Korean",
}


def foreign_language(text: str) -> str | None:
    """Name the language or the script of a text, or return None for English and when unsure."""
    words = _WORD.findall(text[:_SAMPLE].lower())
    if not text.isascii():
        scripts = Counter(unicodedata.name(c, "LATIN").split()[0] for c in "".join(words))
        latin = scripts.pop("LATIN", 0)
        if scripts.total() * 2 > latin:
            script = scripts.most_common(1)[0][0]
            return _SCRIPTS.get(script, f"{script.title()} script")
    seen = {name: len(common.intersection(words)) for name, common in _COMMON_WORDS.items()}
    likeliest = max(seen, key=seen.__getitem__)
    return likeliest if seen[likeliest] >= seen["English"] + 2 else None
