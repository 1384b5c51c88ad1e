"""A question with its labels."""

from typing import Any, Literal

from msgspec import Struct

from ragmeter.parsing.fields import normal_name

ExpectedStatus = Literal["answered", "not_in_docs"]


class Turn(Struct, frozen=True, gc=False):
    """An earlier message of a conversation."""

    role: str
    content: str


class Case(Struct, frozen=True, omit_defaults=True, gc=False):
    """One question and what is known about its right answer. Only `question` is required.

    `relevant` and `relevant_sources` map an id to its grade; a grade of 0 or below is not relevant.
    `evidence` holds phrases of a relevant chunk, or whole passages when `evidence_match` is
    "overlap". A twin is a harder copy of the case `twin_of`, and stays out of the headline means.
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


def field_of(case: Case, name: str) -> Any:
    """Return a field or a metadata value. `hop_depth` also finds a column typed as "Hop Depth"."""
    if name in Case.__struct_fields__:
        return getattr(case, name)
    if name in case.metadata:
        return case.metadata[name]
    wanted = normal_name(name)
    return next((value for key, value in case.metadata.items() if normal_name(key) == wanted), None)
