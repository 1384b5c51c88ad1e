"""People's judgments of a run's responses."""

from typing import Literal

from msgspec import Struct

Judgment = bool | Literal["unsure"] | None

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


class Review(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One response as a reviewer sees it, without any automatic score.

    `judgments` has a key for each criterion that applies, which is None until it is answered.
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

    @property
    def key(self) -> tuple[str, int]:
        return self.id, self.trial

    @property
    def unanswered(self) -> list[str]:
        return [name for name, judgment in self.judgments.items() if judgment is None]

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
