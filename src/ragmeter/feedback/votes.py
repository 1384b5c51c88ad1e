"""Reading thumbs and pairwise votes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ragmeter.feedback.records import Row, columns_seen, named_rows
from ragmeter.inputs.fields import CASE_NAMES, as_history
from ragmeter.inputs.reading import Reading
from ragmeter.parsing.fields import name_table, normal_name
from ragmeter.parsing.parse import RESPONSE_NAMES
from ragmeter.parsing.values import MISSING, as_id, as_name, shown
from ragmeter.records.case import Turn
from ragmeter.stats.glicko import Pairing

UNNAMED = "unnamed"
NAMES = {
    **name_table(
        {
            "system": "system_version version app_version variant release model",
            "vote": "thumb thumbs thumbs_up liked helpful rating feedback user_feedback "
            "score value",
            "a": "system_a version_a model_a variant_a left",
            "b": "system_b version_b model_b variant_b right",
            "winner": "preferred preference choice",
            "loser": "",
            "comment": "note feedback_text reason",
            "correction": "corrected_answer correct_answer expected_answer reference",
        }
    ),
    **{name: use for name, use in CASE_NAMES.items() if use in ("question", "history")},
    **{name: use for name, use in RESPONSE_NAMES.items() if use == "answer"},
}
_UP = "up thumb_up thumbs_up thumbsup upvote like liked positive good helpful yes true"
_DOWN = "down thumb_down thumbs_down thumbsdown downvote dislike disliked negative bad unhelpful"
_THUMBS = {
    **dict.fromkeys((*_UP.split(), "👍", "1", "+1"), 1),
    **dict.fromkeys((*_DOWN.split(), "not_helpful", "no", "false", "👎", "-1"), -1),
    "0": 0,
}
_SIDES = {
    **dict.fromkeys(("a", "system_a", "version_a", "model_a", "variant_a", "left"), 1.0),
    **dict.fromkeys(("b", "system_b", "version_b", "model_b", "variant_b", "right"), 0.0),
    **dict.fromkeys(
        ("tie", "draw", "both", "neither", "both_good", "both_bad", "tie_bothbad"), 0.5
    ),
}


class Complaint(NamedTuple):
    """A thumb down, with whatever its row says of the conversation."""

    system: str
    question: str | None = None
    history: list[Turn] | None = None
    answer: str | None = None
    comment: str | None = None
    correction: str | None = None


@dataclass
class Votes:
    """How often each result occurred. A thumb is a result against the opponent None."""

    results: Counter[Pairing] = field(default_factory=Counter)
    complaints: list[Complaint] = field(default_factory=list)
    without_vote: int = 0


def read_votes(reading: Reading, columns: Mapping[str, str], *, complaints: bool) -> Votes:
    """Count a file's votes. With `complaints`, also keep the thumbs down for exporting."""
    for name in columns.keys() - NAMES.values():
        fields = ", ".join(dict.fromkeys(NAMES.values()))
        raise reading.error(None, f"--map names {shown(name)}. The fields of a vote are {fields}")
    votes, zeros = Votes(), Votes()
    has_minus_one = False
    for row in named_rows(reading, NAMES, columns):
        if pairing := _pairing(row):
            votes.results[pairing] += 1
        elif (thumb := row.get("vote", _as_thumb)) is None:
            votes.without_vote += 1
        else:
            system = row.get("system", _as_system) or UNNAMED
            tally = votes if thumb else zeros
            tally.results[system, None, float(thumb > 0)] += 1
            has_minus_one |= thumb < 0 and row.get("vote", _as_word) == "-1"
            if complaints and thumb <= 0:
                tally.complaints.append(_complaint(row, system))
    # Only the whole file tells whether 0 is the opposite of 1, or lies between it and -1.
    if has_minus_one:
        votes.without_vote += zeros.results.total()
    else:
        votes.results += zeros.results
        votes.complaints += zeros.complaints
    if not votes.results:
        raise reading.error(
            None,
            f'no row has a thumb under "vote", or "a", "b" and "winner". {columns_seen(reading)}. '
            "Name yours with --map vote=COLUMN",
        )
    return votes


def _pairing(row: Row) -> Pairing | None:
    first, second = row.get("a", _as_system), row.get("b", _as_system)
    winner = row.get("winner", _as_system)
    if first and second:
        winner = winner or row.get("vote", _as_system)
    elif winner and (loser := row.get("loser", _as_system)):
        first, second = winner, loser
    if winner is None:
        return None
    if first is None or second is None:
        raise row.error('a winner needs the two systems under "a" and "b", or a "loser"')
    if first == second:
        return None
    score = {first: 1.0, second: 0.0}.get(winner, _SIDES.get(normal_name(winner)))
    if score is None:
        choices = f'"a", "b", "tie", {shown(first)} or {shown(second)}'
        raise row.error(f"the winner must be {choices}, not {shown(winner)}")
    return first, second, score


def _as_system(value: object) -> str | None:
    return as_name(as_id(value))


def _as_word(value: object) -> str:
    return (as_name(value) or "").lower().removesuffix(".0").replace("−", "-")


def _as_thumb(value: object) -> int | None:
    word = "?" if isinstance(value, dict | list) else _as_word(value)
    if word in MISSING or word == "neutral":
        return None
    # An emoji may be followed by a skin tone.
    for spelling in (
        word,
        normal_name(word) if word[-1].isalpha() else word.rstrip("🏻🏼🏽🏾🏿\ufe0f"),
    ):
        if spelling in _THUMBS:
            return _THUMBS[spelling]
    raise ValueError(
        f"must be up or down, true or false, 1 or 0, or 1 or -1, not {shown(value)}. If another "
        "column holds the thumbs, name it with --map vote=COLUMN"
    )


def _complaint(row: Row, system: str) -> Complaint:
    return Complaint(
        system,
        row.get("question", as_name),
        row.get("history", as_history),
        *(row.get(name, as_name) for name in ("answer", "comment", "correction")),
    )
