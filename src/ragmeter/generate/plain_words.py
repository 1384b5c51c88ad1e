"""Reword a question as someone would who has not just read the passage."""

import re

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
    """Drop asides and swap words for their synonyms. Names and identifiers are left alone."""

    def swap(found: re.Match[str]) -> str:
        word = _SYNONYMS.get(found["word"])
        if word is None:
            return found[0]
        if not found["article"]:
            return word
        return f"{found['article'][0]}{'n' if word[0] in 'aeiou' else ''} {word}"

    return _WORD.sub(swap, _ASIDE.sub("", question))
