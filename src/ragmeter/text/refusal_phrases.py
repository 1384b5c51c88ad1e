"""The wording of refusals and pleasantries, as sources of regular expressions.

They are compiled on first use. A phrase in DECLINES is only tried on text that has a word
from NEGATIONS and one from TOPICS, or matches OTHER_CUES, so a new phrase needs its words
there too.
"""


def _any(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


NEGATIONS = """no not t cannot cant dont unable none nothing neither insufficient lack lacks outside
beyond nicht keine kein keinen nichts pas aucune aucun não nao non niet geen nie brak tidak"""
TOPICS = """i we information info answer answered answerable idea context contexts document
documents documentation docs passage passages text texts source sources excerpt excerpts results
material materials article articles base determine determined mention mentioned specified stated
ich informationen angaben kontext dokument dokumente dokumenten dokumentation quellen je contexte
informations sé se sei so puedo pude tengo encuentro encontré encontrado dispongo seguro segura
información contexto documento documentos tenho posso consigo consegui encontrei informação
informações ho informazioni contesto documenti ik informatie wiem mam mogę informacji saya
informasi"""
BARE = "unknown unanswerable unsure idk n sure found docs bilmiyorum yok bulamadım bulunmuyor"
OTHER_CUES = (
    "不知|不清楚|[无無]法|[没沒]有|未[提找包]|找不到|不[能足包]|ません|ない|모르|모릅|없|않"
    "|नहीं|не |нет |لا |ليس|لم |bilmiyorum|bilgi|không"
)

_NOT = r"(?:n'?t| ?not)"
_SOON = r"(?:\w+ly |just |still |also |quite )?"
_SOURCE = (
    r"(?:contexts?|documents?|documentation|docs|passages?|texts?|sources?|excerpts?|articles?"
    r"|(?:search|retrieved) results|materials?|knowledge base|information)"
)
_GIVEN = r"(?:provided|given|available|retrieved|supplied|above|shared)"
_THE_SOURCE = rf"(?:the|these|this|those|your|my|our|{_GIVEN}) (?:{_GIVEN} )?{_SOURCE}"
_SAY = (
    r"(?:contain|mention|say|specify|state|provide|include|cover|address|discuss|give|have|answer"
    r"|offer|indicate|describe|explain|list|tell)"
)
_SAID = (
    r"(?:mentioned|specified|stated|provided|included|covered|addressed|found|available|given"
    r"|present|contained|described|discussed|listed|answered)"
)
_KNOWLEDGE = r"(?:information|info|answer|idea|details?|data|context|knowledge|access|way)"
# A refusal opens its clause. "Users say I don't know why it crashes" reports one.
_LEAD = (
    r"(?:^\W*|[,:] |\b(?:sorry|afraid|unfortunately|so|therefore|and|that|honestly|appears"
    r"|seems|well|context|documents?|provided) )"
)
_ENGLISH = _LEAD + _any(
    rf"i {_SOON}(?:do|did){_NOT} {_SOON}know\b",
    rf"(?:i|we) {_SOON}(?:do|did){_NOT} {_SOON}(?:have|see|find) (?:[\w-]+ ){{0,3}}"
    rf"(?:{_KNOWLEDGE}|mention|anything|(?:that|this|it)\b)",
    rf"(?:i|we)(?:'m|'re| am| are| was| were)? {_SOON}(?:can'?t|can ?not|could{_NOT}|won't"
    rf"|unable to|(?:was|were)?{_NOT} able to) {_SOON}(?:be able to )?(?:answer|find|help(?! but)"
    r"|assist|say|tell|determine|locate|confirm|verify|respond|comply"
    rf"|(?:provide|give|share) (?:[\w-]+ ){{0,4}}(?:{_KNOWLEDGE}|advice|response|that|this))\b",
    rf"i(?:'m| am) not {_SOON}(?:sure|certain|aware)\b",
    rf"(?:i|we) (?:have|found|see|lack) (?:no|insufficient|enough|the) (?:\w+ )?{_KNOWLEDGE}",
    rf"(?:{_THE_SOURCE}|context) (?:(?:you )?{_GIVEN} )?(?:do|does|did){_NOT} {_SOON}"
    rf"(?:(?:seem|appear) to )?{_SAY}\b",
    rf"{_THE_SOURCE} (?:{_GIVEN} )?(?:{_SAY}s? no(?:thing)?|makes? no mention|lacks?"
    r"|(?:is|are) (?:insufficient|not (?:enough|sufficient)))\b",
    rf"(?:none|neither|nothing) (?:of|in) {_THE_SOURCE}",
    rf"there(?:'s| is| are| was)(?: no|{_NOT}| insufficient) (?:\w+ ){{0,2}}"
    r"(?:information|mention)",
    r"(?:no|not enough|insufficient) (?:relevant |such |specific )?(?:information|answer|context"
    r"|documents?|idea|mention)(?:\W*$| (?:is |was |were )?(?:available|found|provided|given)\b"
    r"| (?:about|on|in|to)\b)",
    rf"(?:[^,]{{0,120}}(?:is|are|was|were|'s))?{_NOT} {_SOON}(?:{_SAID} )?(?:anywhere )?"
    rf"(?:in|by|within) (?:any of )?{_THE_SOURCE}"
    rf"(?: (?:that )?(?:i|we) (?:have(?: access to)?|can see|was given)| (?:you )?{_GIVEN}"
    r"(?: to me)?)?\W*$",
    rf"(?:this|that|the answer|the question|this question|it) can(?:'t| ?not) be "
    rf"(?:answered|determined|found)(?:\W*$|.{{0,30}}{_SOURCE})",
    r"(?:this|that|it)(?: question)?(?:'s| is) (?:outside|beyond) .{0,30}(?:i |documents|context)",
    r"(?:this|that) information is not available",
)
_ALONE = (
    r"^\W*(?:unknown|unanswerable|unsure|idk|n/a|not[ _]in[ _]docs|(?:do not|don'?t) know"
    r"|not (?:sure|found|mentioned|specified|stated|answerable)"
    r"|cannot (?:answer|be determined))\W*$"
)
DECLINES = _any(
    _ENGLISH,
    _ALONE,
    # German
    r"\b(?:ich wei(?:ß|ss)|wei(?:ß|ss) ich) (?:\w+ ){0,3}nicht",
    r"\b(?:ich (?:habe|finde|konnte|kann)|(?:habe|finde|konnte|kann) ich) (?:\w+ ){0,7}"
    r"(?:keine \w* ?(?:information|angabe|antwort|ahnung|auskunft)|nichts|nicht "
    r"(?:beantworten|sagen|finden|helfen))",
    r"\b(?:kontext|dokument\w*|quellen|dazu|darüber) (?:\w+ ){0,4}keine (?:information|angabe)",
    # French
    r"\bje ne (?:le )?(?:sais|trouve|dispose) pas|\bje ne (?:peux|suis) pas (?:\w+ ){0,3}"
    r"(?:répondre|aider|trouver|sûr)|\bje n'ai (?:pas|aucune) .{0,20}(?:information|trouv|réponse)",
    r"\b(?:contexte|documents?) (?:\w+ )?ne (?:contien|mentionn|précis|fourni)\w+ (?:pas|aucun)",
    # Spanish, Portuguese and Italian
    r"\bno (?:lo s[eé]\b|sé\b|(?:puedo|pude) (?:responder|ayudar|encontrar)|encuentro|encontré"
    r"|he encontrado|estoy segur|(?:tengo|dispongo de|hay) (?:\w+ ){0,2}información)",
    r"\bn[ãa]o (?:sei\b|encontrei|(?:posso|consigo|consegui) (?:responder|ajudar|encontrar)"
    r"|(?:tenho|há) (?:\w+ ){0,2}informaç)",
    r"\bnon (?:(?:lo )?so\b|ho trovato|posso (?:rispondere|aiutar)|ho (?:\w+ ){0,2}informazion)",
    r"\b(?:contexto|contesto|document[oi]s?) (?:\w+ )?(?:no|não|non) (?:cont[ié]|men[cz]ion)",
    # Dutch, Polish, Turkish, Indonesian and Vietnamese
    r"\b(?:ik weet|weet ik) (?:\w+ ){0,2}niet|\b(?:ik heb|heb ik) (?:\w+ ){0,2}geen informatie",
    r"\bnie wiem|\b(?:nie mam|brak) (?:\w+ )?informacji|\bnie mogę (?:odpowiedzieć|znaleźć)",
    r"\bbilmiyorum|\bbilgim yok|\bbilgi (?:bulamadım|bulunmuyor)",
    r"\bsaya tidak (?:tahu|dapat menjawab|(?:memiliki|menemukan) informasi)",
    r"\btôi không (?:biết|thể trả lời|có thông tin|tìm thấy)",
    # Russian, Arabic and Hindi
    r"\bне (?:знаю|могу (?:\w+ )?(?:ответить|найти|помочь))|\bнет (?:\w+ )?информации",
    r"\bне (?:наш[её]л|нашла|содерж[иа]т|удалось найти) (?:\w+ )?(?:информаци|ответ)",
    "لا [أا]عرف|لا [أا]علم|(?:ليس|ليست|لا توجد|لا تتوفر|لم أجد).{0,15}معلومات",
    "لا (?:أستطيع|يمكنني) ال[إا]جابة",
    "मुझे.{0,40}(?:नहीं (?:पता|मालूम)|(?:पता|मालूम) नहीं)|जानकारी (?:उपलब्ध )?नहीं|(?:उत्तर|जवाब) नहीं दे",
    # Chinese, Japanese and Korean
    "(?:^|我也?|，)不(?:知道|清楚)|[无無]法.{0,15}(?:回答|找到.{0,15}(?:信息|資訊|答案))|不能回答"
    "|我.{0,12}(?:[无無]法(?:找到|确定|確定|提供)|找不到|[没沒]有找到)",
    "(?:[没沒]有|未|找不到|不包含).{0,20}(?:信息|資訊|资料|答案)|(?:[没沒]有|未)提[及到]",
    "(?:わ|分)かりません|知りません|答え(?:でき|られ|することができ)ません|回答できません"
    "|(?:情報|記載|記述)[はがも].{0,12}(?:ありません|見つかりません|見当たりません|いません)",
    "모르겠|모릅니다|정보[가는를].{0,12}(?:없|않)|(?:답변할|답변드릴|알) 수 없",
)

TURN_WORDS = (
    "but|however|although|though|except that|aber|jedoch|mais|cependant|pero|sin embargo|porém"
    "|però|maar|но|однако"
)
COMMA_TURNS = ", " + _any(
    r"(?:mas|ma|ale|yet)\b", r"(?:and |so )?(?=(?:it|they|he|she|maybe|probably|perhaps)\b)"
)
TURNS = _any(
    rf"[,;]? ?\b(?:{TURN_WORDS})\b,?",
    COMMA_TURNS,
    r"[;；—]| [-–] ",
    "[，、]?(?:但是?|不过|不過|しかし|ただし|लेकिन|परंतु|لكن|하지만)|(?<=[んす])が、|(?<=지만) ",
)
# A question that passes on a fact.
TELLING = r"\b(?:did|do) you know(?: that\b|,| (?:the|it|he|she|they|there)\b.* (?:is|was|are)\b)"

_REST = r"[^\d]*"  # advice that holds a figure is an answer
_CLAUSE = r"[^\d,;]{0,60}"
_COURTESY = _any(
    r"(?:(?:i'm|i am|we're|we are) )?(?:\w+ )?(?:sorry|afraid)(?: (?:about|for) [\w ]{1,30})?",
    r"(?:i |my )?apologi[sz]es?(?: for [\w ]{1,30})?|unfortunately|regrettably|honestly",
    r"sure(?: thing)?|certainly|of course|absolutely|ok(?:ay)?|hello|hi(?: there)?|hey|well|oh|ah"
    r"|wow|hmm+|cool|great|interesting|good luck|you're welcome|no problem|best regards|cheers",
    r"(?:that's |that is |what )?(?:an? )?(?:\w+ )?(?:great|good|excellent|interesting) question",
    r"thank(?:s| you)(?: (?:\w+ much|for [\w ]{1,40}))?|have a \w+ day",
    r"(?:i'd be |i'm |i am |i would be )?(?:happy|glad) to (?:help|assist)[\w ]{0,30}",
    r"(?:i )?hope (?:this|that|it) (?:\w+ )?(?:helps|answers|clarifies|is helpful)[\w ]{0,30}",
    rf"(?:based on|according to|from) {_THE_SOURCE}(?: {_GIVEN})?|as an ai[\w ]{{0,20}}",
    "(?:es )?tut mir leid|leider|entschuldigung|gerne?|(?:je suis )?désolée?|malheureusement"
    "|bien sûr|lo siento|lamentablemente|claro|desculpe|sinto muito|infelizmente|mi dispiace"
    "|purtroppo|helaas|niestety|przepraszam|üzgünüm|maaf|xin lỗi|извините|к сожалению"
    "|عذرا|عذراً|آسف|क्षमा करें|माफ़? कीजिए|(?:很|非常)?抱歉|对不起|對不起|好的|当然|您好|你好"
    "|申し訳(?:ありません|ございません)|すみません|죄송합니다|죄송하지만",
)
_OFFER = _any(
    rf"(?:please )?(?:let me know .*|(?:feel free|(?:don't|do not) hesitate) to {_REST})",
    r"if you (?:have|need|can|could|would|want|'d) .*(?:let me know|feel free|just ask|please ask"
    r"|(?:happy|glad) to|i (?:can|could|may|might|will)|i'll).*",
    r"(?:please |you (?:may|might|could|can|should|will) (?:want to |need to |wish to )?"
    r"|i (?:would )?(?:recommend|suggest) (?:that )?(?:you )?|for [\w -]{1,40}, (?:please )?|try )"
    r"(?:try )?(?:rephras|clarify|consult|refer(?:ring)? to|reach(?:ing)? out|ask(?:ing)? (?:a|me)"
    r"|provid\w+ (?:more|additional|further)|(?:check|contact|visit)\w* (?:with )?"
    r"(?:the |your |their |our |an? )?(?:[\w']+ ){0,2}(?:official|support|customer"
    rf"|documentation|website|administrator|team)){_REST}",
    rf"(?:{_THE_SOURCE}|it|they) (?:{_GIVEN} )?(?:only|mainly|instead) "
    rf"(?:discuss|cover|describe|talk|focus|mention|contain)\w* {_REST}",
    r"(?:ich hoffe, das hilft|j'espère que cela|espero que (?:esto|isso)).{0,30}|希望.{0,12}帮助",
    rf"(?:bitte wenden sie|veuillez (?:consulter|contacter|reformuler)){_REST}",
    f"请(?:提供|咨询|联系){_REST}",
)
# The speaker's own tastes and reactions, which no document could support.
_REMARK = _any(
    r"i(?: \w+ly| also| do| just|'d| would)? (?:love|like|enjoy|hate|prefer|agree|wish|wonder)\b"
    + _CLAUSE,
    rf"i(?:'ve| have| had| do| did)?(?: never| always| not|n't)\b(?! think){_CLAUSE}",
    rf"i(?:'ve| have) heard (?:of|about) {_CLAUSE}|{_CLAUSE}\bmy favou?rite{_CLAUSE}",
    rf"i(?:'m| am) (?:not |so )?(?:an? (?:\w+ )?fan|familiar|glad|sorry to hear)\b{_CLAUSE}",
    r"me (?:too|neither)|i (?:see|understand|know|(?:don't )?(?:think|hope|guess) so)(?: too)?",
    r"(?:i|it|they|he|she|you) (?:\w+ly |sure )?(?:am|is|are|was|were|do|does|did|have|has|should)",
    r"(?:that(?:'s| is| sounds| would be| must be)|sounds|how) (?:\w+ ){0,2}(?:awesome|cool|great"
    r"|interesting|amazing|nice|fun|funny|good|crazy|true|right|correct|sad|too bad)(?: \w+){0,2}",
)
PLEASANTRIES = (
    rf"(?:(?:{_COURTESY}|yes|yeah|no)[ ,!.，、]+){{0,4}}(?:{_COURTESY}|{_OFFER}|{_REMARK})"
)
