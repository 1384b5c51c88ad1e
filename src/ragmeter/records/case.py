"""A question with its labels."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct

ExpectedStatus = Literal["answered", "not_in_docs"]
# The first release kept columns of these names as metadata. Each maps to the check that reads it.
ONCE_METADATA = {
    "expected_tools": "tool_match",
    "forbidden_tools": "forbidden_content",
    "forbidden_sources": "forbidden_content",
    "must_not_contain": "forbidden_content",
}
# The key in a summary's `sections` that only a run with conversations has.
TURNS_SECTION = "turns"


class Turn(Struct, frozen=True, gc=False):
    """An earlier message of a conversation."""

    role: str
    content: str


class ExpectedTool(Struct, frozen=True, omit_defaults=True, gc=False):
    """A call that an agent should make. Arguments that it does not name may have any value."""

    name: str
    arguments: dict[str, Any] = {}


class InConversation(Struct, frozen=True, gc=False):
    """A case's place in a scripted conversation: it is number `turn` of its `turns`."""

    id: str
    turn: int
    turns: int


class _KeywordLabels(Struct, frozen=True, kw_only=True, gc=False):
    """The fields of a case that are passed by name alone. They follow the others."""

    expected_tools: list[ExpectedTool] | None = None
    forbidden_tools: list[str] = []
    forbidden_sources: list[str] = []
    must_not_contain: list[str] = []
    in_conversation: InConversation | None = None


class Case(_KeywordLabels, frozen=True, omit_defaults=True, gc=False):
    """One question and what is known about its right answer. Only `question` is required.

    `relevant` and `relevant_sources` map an id to its grade; a grade of 0 or below is not relevant.
    `evidence` holds phrases of a relevant chunk, or whole passages when `evidence_match` is
    "overlap". A twin is a harder copy of the case `twin_of`, and stays out of the headline means.
    An empty `expected_tools` expects no call, and None expects nothing. Each turn of a
    conversation is a case of its own, and they are neighbours.
    """

    question: str
    id: str = ""
    history: list[Turn] = []
    references: list[str] = []
    split: Literal["development", "held_out"] = "development"
    group: str | None = None
    category: str | None = None
    relevant: dict[str, float] = {}
    relevant_sources: dict[str, float] = {}
    evidence: list[str] = []
    evidence_match: Literal["phrase", "overlap"] = "phrase"
    expected_status: ExpectedStatus | None = None
    expected_keywords: list[str] = []
    expected_entities: list[str] = []
    expected_labels: dict[str, list[str]] = {}
    expected_value: Any = None
    reference_sql: str | None = None
    critical: bool = False
    twin_of: str | None = None
    twin_kind: str | None = None
    metadata: dict[str, Any] = {}

    @property
    def is_overview(self) -> bool:
        """Whether it asks about a whole corpus, and so is judged by its sources, not its wording.

        It follows from other fields and is not saved, so it has no part in a set's hash.
        """
        return bool(self.relevant_sources) and (self.category or "").casefold() == "overview"

    def follows(self, other: "Case | None") -> bool:
        """Whether it is the next turn of the other case's conversation."""
        place, before = self.in_conversation, other.in_conversation if other else None
        if place is None or before is None:
            return False
        return (place.id, place.turn) == (before.id, before.turn + 1)


def conversations_in(cases: Iterable[Case]) -> Iterator[list[Case]]:
    """Yield the turns of each conversation together, and every other case alone."""
    turns: list[Case] = []
    for case in cases:
        if turns and not case.follows(turns[-1]):
            yield turns
            turns = []
        if case.in_conversation is None:
            yield [case]
        else:
            turns.append(case)
    if turns:
        yield turns


def after_turn(history: list[Turn], question: str, answer: str | None) -> list[Turn]:
    """Return the history of the next turn."""
    return [*history, Turn("user", question), Turn("assistant", answer or "")]
