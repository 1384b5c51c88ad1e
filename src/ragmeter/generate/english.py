"""The little English that the rule-based writer knows."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


MONTHS = "January February March April May June July August September October November December"
CALENDAR = _words(f"{MONTHS} Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
UNITS = _words("KB MB GB TB PB KiB MiB GiB TiB Hz MHz GHz MW GW")
TITLES = _words("Dr General King Lady Lord Mr Mrs Ms President Prince Professor Queen Saint Sir")
AUXILIARIES = _words("is are was were can could will would may might must should has have had")
PREPOSITIONS = _words(
    """about above across after against along among around as at before behind below between by
    despite during following for from in inside into like near of on onto over per since through
    throughout to toward towards under unlike until upon via with within without"""
)
LINKS = _words(
    """although and because but if nor once or so than that though unless when whenever where
    whereas which while who whom whose yet"""
)
# Words that open a sentence and only tie it to the one before.
CONNECTIVES = _words(
    """additionally also consequently finally furthermore hence however indeed instead later
    likewise meanwhile moreover nevertheless nonetheless similarly subsequently then therefore
    thus"""
)
DETERMINERS = _words("a all an any both each every many most no one other several some the")
FUNCTION_WORDS = (
    AUXILIARIES
    | PREPOSITIONS
    | LINKS
    | CONNECTIVES
    | _words("another he her here him his i it its she such their them these they this those")
    | DETERMINERS
    | _words("be been being did do does how not only our there we what why you your")
)
_VERBS = _words(
    """became began brought built came chose cost costs did do does drew fell felt flew fought found
    gave get gets got grew held hold holds include includes keep keeps kept knew led left lies lost
    made make makes met need needs paid ran rose run runs said sang sat saw sent set sold spent
    spoke stood take takes taught threw told took uses went won wrote"""
)
_FOREIGN = _words("das del der des die ein el est het il ist la le les los não und une wird")


def is_verb(word: str) -> bool:
    """Guess whether a word is a finite verb. It misses most in the present tense."""
    return word in AUXILIARIES or word in _VERBS or (word.islower() and word.endswith("ed"))


def may_be_english(sentence: str) -> bool:
    words = set(sentence.lower().split())
    if "the" in words:
        return True
    return words.isdisjoint(_FOREIGN) and (sentence.isascii() or bool(words & FUNCTION_WORDS))
