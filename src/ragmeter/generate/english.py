"""The little English that the rule-based writer knows: classes of words, and synonyms."""

import re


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


# Pairs that can stand for each other in nearly any sentence. The first of each is replaced.
_PAIRS = """
    ability=capacity achieved=attained acquired=obtained additional=extra allow=let
    allowed=permitted allows=permits altered=changed announced=revealed annual=yearly
    approach=method area=region areas=regions argued=maintained assist=help assisted=helped
    attempted=tried began=started begin=start begins=starts believed=thought biggest=largest
    buildings=structures built=constructed called=named captured=seized caused=triggered
    chose=picked chosen=picked claimed=asserted closed=shut commonly=often companies=firms
    company=firm completed=finished components=parts concept=idea constructed=built contain=hold
    contained=held contains=holds countries=nations country=nation created=made customer=client
    customers=clients declared=proclaimed decrease=drop defeated=overpowered delete=remove
    deleted=removed described=portrayed destroyed=wrecked developed=devised died=perished
    discovered=found disease=illness diseases=illnesses divided=split effect=impact
    effects=impacts employees=staff encouraged=urged ended=finished entire=whole
    established=set_up estimated=reckoned exceed=go_over expanded=enlarged expires=runs_out
    famous=well-known fee=charge fees=charges final=last founded=established frequently=often
    funding=money goal=aim greater=bigger important=significant included=featured
    influenced=shaped inhabitants=residents initial=first initially=at_first
    introduced=brought_in invaded=attacked invented=devised large=big larger=bigger
    largest=biggest launched=started leader=head leaders=heads located=situated major=big
    majority=bulk maximum=highest minimum=lowest modified=changed moved=relocated nation=country
    nations=countries necessary=needed needed=required needs=requires numerous=many obtain=get
    occur=happen occurred=happened occurs=happens offered=provided offers=provides
    original=first originally=at_first performed=carried_out period=era permitted=allowed
    portion=part previous=earlier price=cost primary=main principal=main problem=issue
    problems=issues produced=made produces=makes proposed=suggested provide=give
    provided=supplied provides=gives published=brought_out purchased=bought purpose=aim
    rapid=fast reached=attained receive=get receives=gets reduced=cut refund=repayment
    refunds=repayments region=area regions=areas released=put_out remain=stay remained=stayed
    remains=stays removed=taken_out replaced=superseded requested=asked_for require=need
    required=needed requires=needs residents=inhabitants retain=keep retained=kept
    ruled=governed sent=dispatched several=various showed=demonstrated significant=notable
    similar=comparable small=little started=began stated=said stopped=halted stored=kept
    students=pupils suffered=endured suggested=proposed symptoms=signs teacher=educator
    teachers=educators troops=soldiers typically=usually used=employed uses=employs
    usually=normally various=several victory=win wrote=authored
"""
_SYNONYMS = dict(pair.replace("_", " ").split("=") for pair in _PAIRS.split())
_ASIDE = re.compile(r" (?:also|already|eventually|finally|later|still|subsequently|then)(?= )")
_WORD = re.compile(r"(?<![\w'’./-])(?:(?P<article>[Aa]n?) )?(?P<word>[a-z]+)(?![\w'’./-])")


def in_plain_words(question: str) -> str:
    """Drop asides and swap words for their synonyms. NameFinder and identifiers are left alone."""

    def swap(found: re.Match[str]) -> str:
        word = _SYNONYMS.get(found["word"])
        if word is None:
            return found[0]
        if not found["article"]:
            return word
        return f"{found['article'][0]}{'n' if word[0] in 'aeiou' else ''} {word}"

    return _WORD.sub(swap, _ASIDE.sub("", question))
