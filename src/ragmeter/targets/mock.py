"""Canned responses from a file."""

from ragmeter.errors import CallError
from ragmeter.records.response import Response
from ragmeter.records.target import Ask, Reply, Target
from ragmeter.store.files import sha256_of

Canned = tuple[str | None, str | None, Response]


class MockTarget(Target):
    """Answers by case id, or else by question. A case's rows serve its trials in turn."""

    def __init__(self, rows: list[Canned]) -> None:
        self._rows = rows
        self._by_id: dict[str | None, list[Response]] = {}
        self._by_question: dict[str | None, list[Response]] = {}
        for case_id, question, response in rows:
            self._by_id.setdefault(case_id, []).append(response)
            self._by_question.setdefault(question, []).append(response)

    def fingerprint(self) -> dict[str, str]:
        return {"responses": sha256_of(self._rows)}

    async def call(self, ask: Ask) -> Reply:
        responses = self._by_id.get(ask.id) or self._by_question.get(ask.question)
        if not responses:
            raise CallError("the responses file has no row with this case's id or question")
        return Reply(responses[(ask.trial - 1) % len(responses)])
