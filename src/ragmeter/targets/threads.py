"""A run's calls as jobs that can go side by side, and the state of one conversation."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from uuid import uuid4

from msgspec.structs import replace

from ragmeter.config.target import TargetConfig
from ragmeter.parsing.fields import field_of
from ragmeter.records.case import Case, Turn, after_turn, conversations_in
from ragmeter.records.response import Record, Session
from ragmeter.records.target import Ask, Target


class PlannedCall(NamedTuple):
    """`index` is the call's place in the run. `reusable` is an earlier run's record of it."""

    index: int  # type: ignore[assignment]
    ask: Ask
    reusable: Record | None


# One trial of a single case, or of a conversation. Its calls are made in order.
Job = list[PlannedCall]


def jobs_for(
    cases: Iterable[Case],
    target: Target,
    settings: TargetConfig,
    trials: int,
    reusable: Iterator[Record | None] | None = None,
) -> Iterator[Job]:
    """Yield every job of a run in order. Nothing else of a case ever reaches a target."""
    names = list(settings.metadata)
    if target.hides_sources:
        names.append("without_sources")
    index = 0
    for turns in conversations_in(cases):
        jobs: list[Job] = [[] for _ in range(trials)]
        for case in turns:
            sent = {name: value for name in names if (value := field_of(case, name)) is not None}
            turn = case.in_conversation.turn if case.in_conversation else None
            for trial, job in enumerate(jobs, 1):
                ask = Ask(case.id, trial, case.question, case.history, sent, turn)
                job.append(PlannedCall(index, ask, next(reusable) if reusable else None))
                index += 1
        yield from jobs


def in_new_session(ask: Ask, target: Target) -> Ask:
    """Return a call that opens a thread, with an id of its own unless the server makes those."""
    if not target.takes_session or target.makes_session:
        return ask
    return replace(ask, session=str(uuid4()))


class Thread:
    """One trial of a conversation: what has been said so far, and under which id."""

    def __init__(self) -> None:
        self._history: list[Turn] | None = None
        self._session: Session | None = None
        self.failed_turn: int | None = None

    def next_ask(self, planned: Ask) -> Ask:
        if self._history is None:
            return planned
        return replace(planned, history=self._history, session=self._session, is_follow_up=True)

    def hear(self, ask: Ask, outcome: Record) -> None:
        self._history = after_turn(ask.history, ask.question, outcome.response.answer)
        self._session = outcome.session
        if outcome.response.error is not None:
            self.failed_turn = self.failed_turn or ask.turn
