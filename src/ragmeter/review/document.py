"""A review file as it was typed, and the checked reviews in it.

Changes are made to the typed form, so that keys and columns which people added survive them.
An entry's own `judgments` and `note` are those of the reviewer without a name. Everyone else's are
under `by_reviewer`, so nobody writes where another person has.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from msgspec import Struct

from ragmeter.errors import InputError
from ragmeter.parsing.values import as_count, as_flag, as_id, as_mapping, as_text, shown

Judgment = bool | Literal["unsure"] | None
T = TypeVar("T")
ReviewEntry = dict[str, Any]

# What a reviewer can be asked without defining it. Yes is always the good answer.
RUBRIC = {
    "correct": "Is the answer right? Go by the references where there are any. Other wording is "
    "fine. A refusal is right only if the question should not be answered.",
    "grounded": "Do the contexts support every claim of the answer? Ignore what you know yourself.",
    "relevant": "Does the answer address the question, whether or not it is right?",
    "complete": "Does the answer cover everything that the question asks for?",
    "cited": "Does each claim cite a context that supports it?",
    "sufficient": "Do the contexts hold what is needed to answer the question?",
    "focused": "Are at least half of the contexts of use for the question?",
}
REVIEW_FORMAT = 2
UNNAMED = ""
_LONGEST_NAME = 60
# What a spreadsheet or an encoding may change in an answer.
_UNSTABLE = re.compile(r"\\[xu][0-9a-f]+|[^A-Za-z0-9]")
DOES_NOT_APPLY = "n/a"
_WORDS: dict[str, Judgment] = {
    **dict.fromkeys(("unsure", "u", "?"), "unsure"),
    # What a spreadsheet in another language makes of true and false, beyond `as_flag`'s words.
    **dict.fromkeys(("pass", "verdadero", "verdadeiro", "vero", "waar", "prawda", "истина"), True),
    **dict.fromkeys(("fail", "falso", "onwaar", "fałsz", "ложь"), False),
}


class Opinion(Struct, frozen=True):
    """What one reviewer says of a response. It is blank while the response is only set aside."""

    judgments: dict[str, Judgment]
    note: str

    @property
    def has_judged(self) -> bool:
        return any(judgment is not None for judgment in self.judgments.values())


class Settlement(Struct, frozen=True):
    """The last word on a question that reviewers differed on, and whose it is."""

    judgment: Judgment
    reviewer: str


class Review(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One response as a reviewer sees it, without any automatic score.

    `judgments` has a key for each criterion that applies, with the judgment that counts: the
    settled one, or else the one that the reviewers share. It is None while the question is open
    or disputed. `note` joins everyone's notes.
    A `picked` review was chosen by a person, so it is no part of the random sample.
    """

    id: str
    trial: int
    history: list[str] = []
    question: str | None = None
    references: list[str] = []
    expected_status: str | None = None
    contexts: list[str] = []
    answer: str | None = None
    sql: str | None = None
    judgments: dict[str, Judgment]
    note: str
    picked: bool = False
    by_reviewer: dict[str, Opinion] = {}
    settled_judgments: dict[str, Settlement] = {}

    @property
    def key(self) -> tuple[str, int]:
        return self.id, self.trial

    def votes(self, criterion: str) -> dict[str, Judgment]:
        """Return the judgment of each reviewer who gave one."""
        given = {name: each.judgments.get(criterion) for name, each in self.by_reviewer.items()}
        return {name: judgment for name, judgment in given.items() if judgment is not None}

    @property
    def disputed(self) -> list[str]:
        return [name for name, each in self.judgments.items() if each is None and self.votes(name)]

    @property
    def unanswered(self) -> list[str]:
        disputed = self.disputed
        return [
            k for k, judgment in self.judgments.items() if judgment is None and k not in disputed
        ]

    @property
    def pending(self) -> bool:
        return len(self.unanswered) == len(self.judgments)


class ReviewSet(Struct, frozen=True):
    """A run's reviews, the question behind each criterion, and the sample's seed if it is known."""

    path: str | None = None
    rubric: dict[str, str] = {}
    reviews: list[Review] = []
    seed: int | None = None

    @property
    def asked(self) -> list[str]:
        """The criteria of the random sample."""
        names = {name for each in self.reviews if not each.picked for name in each.judgments}
        return [name for name in self.rubric if name in names]

    def reviewer(self, typed: str | None) -> str:
        """Return a reviewer's name as the file spells it, whatever its capitals."""
        if typed is None:
            return UNNAMED
        try:
            name = as_reviewer(typed)
        except ValueError as error:
            raise InputError("the reviewer's name", None, f"{error}.") from None
        known = (each for review in self.reviews for each in review.by_reviewer)
        return next((each for each in known if each.lower() == name.lower()), name)


OUR_KEYS = {*Review.__struct_fields__, "rubric", "seed", "format"}


@dataclass
class ReviewDocument:
    """A review file's content: the reviews as `entries`, and its other keys as `head`.

    `places` says where in the file each entry was read, for messages.
    """

    path: Path
    head: dict[str, Any] = field(default_factory=dict)
    entries: list[ReviewEntry] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    delimiter: str = ","


def as_judgment(value: object) -> Judgment:
    if (word := _word(value)) in _WORDS:
        return _WORDS[word]
    if word != "x":  # a tick to some people, and a cross to others
        with suppress(ValueError):
            return as_flag(value)
    raise ValueError(f'must be true or yes, false or no, "unsure" or empty, not {shown(value)}')


def as_reviewer(value: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", value).split())
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise ValueError(f"must be 1 to {_LONGEST_NAME} printable characters, not {shown(value)}")
    return name


def _word(value: object) -> str:
    return value.strip().lower() if isinstance(value, str) else ""


def check_format(found: object, path: Path) -> None:
    version = _read({"format": found}, "format", as_count, path, None) or 1
    if version > REVIEW_FORMAT:
        cause = f"has format {version}, and this ragmeter reads up to {REVIEW_FORMAT}. Upgrade it."
        raise InputError(path, None, cause)


def normalise(document: ReviewDocument) -> None:
    """Check a document that was just read, and spell its ids and judgments in one way."""
    path, head = document.path, document.head
    written = _read(head, "rubric", as_mapping, path, None) or {}
    rubric = head["rubric"] = {
        name: _read(written, name, as_text, path, "rubric") for name in written
    }
    for name in rubric:
        if name.lower() in OUR_KEYS:
            raise InputError(path, "rubric", f"{shown(name)} names a field. Rename the criterion.")
    head["seed"] = head.get("seed") if isinstance(head.get("seed"), int) else None
    first: dict[tuple[str, int], str] = {}
    spellings: dict[str, str] = {}
    for entry, place in zip(document.entries, document.places, strict=True):
        if not isinstance(entry, dict):
            raise InputError(path, place, f"must be an object, not {shown(entry)}.")
        entry["id"] = _read(entry, "id", as_id, path, place)
        if entry["id"] is None:
            raise InputError(path, place, 'has no "id". Give the id of the case.')
        entry["trial"] = _read(entry, "trial", as_count, path, place) or 1
        other = first.setdefault(key_of(entry), place)
        if other != place:
            raise InputError(path, place, f"id {shown(entry['id'])} is also at {other}. Keep one.")
        where = f"{place} (id {shown(entry['id'])})"
        entry["judgments"] = _judgments(entry, rubric, path, where)
        entry["note"] = _read(entry, "note", as_text, path, where) or ""
        if _read(entry, "picked", as_flag, path, where):
            entry["picked"] = True
        else:
            entry.pop("picked", None)
        _normalise_team(entry, rubric, path, where, spellings)
        rubric |= {name: RUBRIC[name] for name in entry["judgments"] if name not in rubric}


def _normalise_team(
    entry: ReviewEntry, rubric: dict[str, Any], path: Path, where: str, spellings: dict[str, str]
) -> None:
    """Check the named reviewers' opinions and what was settled. `spellings` gathers names."""
    given = _read(entry, "by_reviewer", as_mapping, path, where) or {}
    opinions: dict[str, ReviewEntry] = {}
    for typed in given:
        name = _read({"reviewer": typed}, "reviewer", as_reviewer, path, where)
        name = spellings.setdefault(name.lower(), name)
        if name in opinions:
            raise InputError(path, where, f"has the reviewer {shown(name)} twice. Keep one.")
        opinion = _read(given, typed, as_mapping, path, where) or {}
        opinions[name] = opinion
        place = f"{where}, reviewer {shown(name)}"
        opinion["judgments"] = _judgments(opinion, rubric, path, place)
        opinion["note"] = _read(opinion, "note", as_text, path, place) or ""
        answered = [key for key, judgment in opinion["judgments"].items() if judgment is not None]
        entry["judgments"] |= {key: None for key in answered if key not in entry["judgments"]}
    written = _read(entry, "settled_judgments", as_mapping, path, where) or {}
    settled = {}
    for criterion in written:
        each = _read(written, criterion, as_mapping, path, where) or {}
        if (judgment := _read(each, "judgment", as_judgment, path, where)) is not None:
            reviewer = _read(each, "reviewer", as_text, path, where) or UNNAMED
            settled[criterion] = each | {"judgment": judgment, "reviewer": reviewer}
    for key, value in (("by_reviewer", opinions), ("settled_judgments", settled)):
        if value:
            entry[key] = value
        else:
            entry.pop(key, None)


def _judgments(
    entry: ReviewEntry, rubric: dict[str, Any], path: Path, where: str
) -> dict[str, Judgment]:
    given = {} if entry.get("judgments") is None else entry["judgments"]
    if not isinstance(given, dict):
        cause = f'"judgments" must be an object such as {{"correct": true}}, not {shown(given)}.'
        raise InputError(path, where, cause)
    for name in RUBRIC | rubric:  # a judgment may also stand beside the id
        if name in entry and given.get(name) is None:
            given[name] = entry.pop(name)
    for name in given:
        if name not in rubric and name not in RUBRIC:
            known = ", ".join(rubric or RUBRIC)
            cause = f"{shown(name)} is not in the rubric, which has {known}. Rename it or add it."
            raise InputError(path, where, cause)
    asked = [name for name, value in given.items() if _word(value) != DOES_NOT_APPLY]
    return {name: _read(given, name, as_judgment, path, where) for name in asked}


def _read(
    entry: ReviewEntry, key: str, read: Callable[[Any], T], path: Path, place: str | None
) -> T:
    try:
        return read(entry.get(key))
    except ValueError as error:
        raise InputError(path, place, f"{shown(key)} {error}.") from None


def key_of(entry: ReviewEntry) -> tuple[str, int]:
    return entry["id"], entry["trial"]


def opinions_of(entry: ReviewEntry) -> dict[str, ReviewEntry]:
    """Return each place in an entry that has `judgments` and a `note`, by its reviewer."""
    return {UNNAMED: entry, **entry.get("by_reviewer", {})}


def opinion_of(entry: ReviewEntry, reviewer: str) -> ReviewEntry:
    """Return the place for a reviewer's judgments and note. Making it sets the response aside."""
    if reviewer not in opinions_of(entry):
        blank = {"judgments": dict.fromkeys(entry["judgments"]), "note": ""}
        entry.setdefault("by_reviewer", {})[reviewer] = blank
    return opinions_of(entry)[reviewer]


def joined_notes(old: str, new: str) -> str:
    """Return a note that loses neither."""
    return old if new in old else new if old in new else f"{old}\n{new}".strip()


def merge(into: ReviewDocument, other: ReviewDocument) -> None:
    """Add what only `other` has. Two different answers to one question are an error."""
    into.head = other.head | into.head | {"rubric": other.head["rubric"] | into.head["rubric"]}
    known = {key_of(entry): entry for entry in into.entries}
    for entry, place in zip(other.entries, other.places, strict=True):
        mine = known.get(key_of(entry))
        if mine is None:
            into.entries.append(entry)
            continue
        for reviewer, given in opinions_of(entry).items():
            own = opinion_of(mine, reviewer)
            for name, theirs in given["judgments"].items():
                if own["judgments"].get(name) is None:
                    own["judgments"][name] = theirs
                elif theirs not in (None, own["judgments"][name]):
                    cause = f'"{name}" differs from {into.path.name}. Change one, or keep one file.'
                    raise InputError(other.path, f"{place} (id {shown(entry['id'])})", cause)
            own["note"] = joined_notes(own["note"], given["note"])
        if settled := entry.get("settled_judgments"):
            mine["settled_judgments"] = settled | mine.get("settled_judgments", {})
        mine |= {key: value for key, value in entry.items() if key not in mine and key != "picked"}


def review_set(document: ReviewDocument) -> ReviewSet:
    reviews = [_review(entry) for entry in document.entries]
    return ReviewSet(str(document.path), document.head["rubric"], reviews, document.head["seed"])


def _review(entry: ReviewEntry) -> Review:
    opinions = {k: Opinion(v["judgments"], v["note"]) for k, v in opinions_of(entry).items()}
    if not opinions[UNNAMED].has_judged and not opinions[UNNAMED].note:
        del opinions[UNNAMED]
    settled = {
        name: Settlement(each["judgment"], each["reviewer"])
        for name, each in entry.get("settled_judgments", {}).items()
    }
    judgments = {
        name: settled[name].judgment
        if name in settled
        else _shared(each.judgments.get(name) for each in opinions.values())
        for name in entry["judgments"]
    }
    notes = [f"{k}: {each.note}" if k else each.note for k, each in opinions.items() if each.note]
    return Review(
        id=entry["id"],
        trial=entry["trial"],
        history=_texts(entry.get("history")),
        question=_text(entry.get("question")),
        references=_texts(entry.get("references")),
        expected_status=_text(entry.get("expected_status")),
        contexts=_texts(entry.get("contexts")),
        answer=_text(entry.get("answer")),
        sql=_text(entry.get("sql")),
        judgments=judgments,
        note="\n".join(notes),
        picked="picked" in entry,
        by_reviewer=opinions,
        settled_judgments=settled,
    )


def _shared(judgments: Iterable[Judgment]) -> Judgment:
    """A yes or a no outweighs "unsure". A yes beside a no decides nothing, however many agree."""
    given = set(judgments) - {None}
    sure = given - {"unsure"} or given
    return sure.pop() if len(sure) == 1 else None


def same_answer(seen: str | None, given: str | None) -> bool:
    """Tell whether the answer that a review shows is the one that a run has."""
    if not seen or not given:
        return True
    return _UNSTABLE.sub("", seen)[:2000] == _UNSTABLE.sub("", given)[:2000]


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _texts(value: object) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item]
