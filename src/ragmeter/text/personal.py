"""Finds contact details, card and account numbers, and keys in a text, and masks them.

A number counts only if its checksum holds or its layout or label gives it away, so that order
numbers, dates and amounts do not. Names and postal addresses are not found.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Literal, NamedTuple

PersonalKind = Literal["key", "e-mail address", "account number", "card number", "phone number"]

_GAP = r"[ \u00a0\u202f\u2010-\u2013-]"
_ALONE, _ENDED = r"(?<![\w+/#=-])(?<![0-9][.,])", r"(?![\w/]|[.,-][0-9])"
_KEY = (
    r"(?P<found>-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\sA-Za-z0-9+/=\\]*+"
    r"(?:-----END [A-Z ]+-----)?"
    r"|(?<![\w-])(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|hf_|AIza)"
    r"[A-Za-z0-9_-]{20,}+"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}+)"
)
_LABELLED_KEY = (
    r"(?i:\bbearer|(?:api[ _-]?key|secret(?:[ _-]access)?(?:[ _-]key)?|(?:access|auth)[ _-]?token)"
    r"""["'`*]{0,3}(?: is:?| ?[:=]))[ "'`*]{0,4}(?P<found>[A-Za-z0-9_/+=-]{20,}+)"""
)
_LETTER = r"a-zA-Z\u00c0-\u024f"
_EMAIL = (
    rf"(?<![\w{_LETTER}.%+-])(?P<found>[\w{_LETTER}.%+-]{{1,64}}@(?:[\w{_LETTER}-]{{1,63}}\.){{1,8}}"
    r"[a-zA-Z]{2,24})(?![a-zA-Z0-9])"
)
_IBAN = r"\b(?P<found>[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?)\b"
_LABELLED_ACCOUNT = (
    r"(?i:\b(?:account|acct\.?) (?:number|no\.?|#)(?: is)?)[ :*`]{0,5}"
    r"(?P<found>[0-9](?:[ -]?[0-9]){5,19})(?![0-9])"
)
_CARD = (
    rf"{_ALONE}(?P<found>[0-9]{{13,19}}|[0-9]{{4}}(?:{_GAP}[0-9]{{4}}){{3}}"
    rf"|[0-9]{{4}}{_GAP}[0-9]{{6}}{_GAP}[0-9]{{4,5}}){_ENDED}"
)
# The networks' first digits and lengths: Visa, Mastercard, Amex, Diners, JCB, Discover, UnionPay.
_ISSUED = (
    r"4(?:\d{12}|\d{15}|\d{18})|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|35\d{14}"
    r"|6[0245]\d{14,17}"
)
_PHONE = (
    rf"{_ALONE}(?P<found>\+[1-9](?:[ .-]?\(?[0-9]\)?){{7,14}}"  # international
    rf"|(?:1{_GAP})?(?:\([2-9][0-9]{{2}}\) ?|[2-9][0-9]{{2}}(?:{_GAP}|\.))"
    rf"[0-9]{{3}}(?:{_GAP}|\.)[0-9]{{4}}"  # North American
    r"|\(?0[1-9][0-9]{1,3}\)? [0-9]{3,4} ?[0-9]{3,4}|0[1-9](?:[ .][0-9]{2}){4}"  # with a trunk 0
    rf"){_ENDED}"
)
_LABELLED_PHONE = (
    r"(?i:\b(?:(?:tele)?phone|mobile|tel\.?|fax|whatsapp)(?: number| no\.?)?(?: is)?"
    r"|\b(?:call|ring|text|reach)(?: \w{1,20})? (?:at|on))[ :*]{1,5}"
    rf"(?P<found>\(?[0-9](?:\)?[ .-]?[0-9]){{6,14}}){_ENDED}"
)
# Without a digit or an @, a text can hold nothing but a private key's header.
_ANY_SIGN = re.compile(r"[0-9@]|PRIVATE KEY")


class PersonalItem(NamedTuple):
    """A stretch of a text. `identity` is the same however the item is spaced or capitalised."""

    kind: PersonalKind
    start: int
    end: int
    identity: str


def find_personal(text: str) -> list[PersonalItem]:
    """Return the items in a text, in order. None overlaps another."""
    if not _ANY_SIGN.search(text):
        return []
    kept: list[PersonalItem] = []
    for item in sorted(_candidates(text), key=lambda item: item.start):
        if not kept or item.start >= kept[-1].end:
            kept.append(item)
    return kept


def mask_personal(text: str) -> str:
    """Return a text with each item replaced by its kind, such as "[card number]"."""
    parts, done = [], 0
    for item in find_personal(text):
        parts += [text[done : item.start], f"[{item.kind}]"]
        done = item.end
    return "".join([*parts, text[done:]])


def identity_of(text: str) -> str:
    """Return a text's letters and digits, in lower case."""
    return re.sub(r"[\W_]+", "", text).casefold()


def _candidates(text: str) -> Iterator[PersonalItem]:
    for kind, pattern, confirmed in _rules():
        for match in pattern.finditer(text):
            if found := confirmed(match["found"]):
                start = match.start("found")
                yield PersonalItem(kind, start, start + len(found), identity_of(found))


@cache
def _rules() -> list[tuple[PersonalKind, re.Pattern[str], Callable[[str], str | None]]]:
    """Return each kind with a pattern, and a test that gives the part of a match that holds."""
    rules: list[tuple[PersonalKind, str, Callable[[str], str | None]]] = [
        ("key", _KEY, _key),
        ("key", _LABELLED_KEY, _key),
        ("e-mail address", _EMAIL, _address),
        ("account number", _IBAN, _iban),
        ("card number", _CARD, _card),
        ("account number", _LABELLED_ACCOUNT, str),
        ("phone number", _PHONE, _phone),
        ("phone number", _LABELLED_PHONE, _phone),
    ]
    # In ASCII mode a number may touch the words of a script that is written without spaces.
    return [(kind, re.compile(pattern, re.ASCII), test) for kind, pattern, test in rules]


def _key(found: str) -> str | None:
    """A placeholder such as sk-your-key-goes-here has no digits, or few different characters."""
    is_random = any(map(str.isdigit, found)) and len(set(found)) >= 10
    return found if is_random or found.startswith("-----") else None


def _address(found: str) -> str | None:
    return None if found.lower().endswith((".png", ".jpg", ".svg", ".webp")) else found  # a@2x.png


def _iban(found: str) -> str | None:
    """Apply ISO 7064's mod 97. A capitalised word after the number may look like its last group."""
    for text in (found, found.rpartition(" ")[0]):
        plain = text.replace(" ", "")
        digits = "".join(str(int(char, 36)) for char in plain[4:] + plain[:4])
        if 15 <= len(plain) <= 34 and int(digits) % 97 == 1:
            return text
    return None


def _card(found: str) -> str | None:
    """Apply Luhn's checksum to a number that some network could have issued."""
    digits = identity_of(found)
    weighted = (int(digit) * (1 + at % 2) for at, digit in enumerate(reversed(digits)))
    is_sound = sum(value // 10 + value % 10 for value in weighted) % 10 == 0
    return found if is_sound and re.fullmatch(_ISSUED, digits) else None


def _phone(found: str) -> str | None:
    is_date = re.fullmatch(r"\d{4}-\d\d-\d\d(?: \d\d)?|\d\d?[.-]\d\d?[.-]\d{4}", found)
    is_amount = re.fullmatch(r"\+\d+\.\d+|\+\d{1,3}(?: 000)+", found)
    if is_date or is_amount:
        return None
    return found.removesuffix(")") if found.count(")") > found.count("(") else found
