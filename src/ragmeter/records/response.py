"""What a system answered, and how the call went."""

from typing import Any, Literal

from msgspec import Struct, json
from msgspec.structs import replace

from ragmeter.records.case import Case, Turn

# The id of a thread that a system keeps.
Session = str | int
# The error of a call that an early stop left without an outcome.
NOT_ASKED = "no reply, because the run stopped early"


class Context(Struct, frozen=True, omit_defaults=True, gc=False):
    """A passage that was retrieved."""

    text: str = ""
    id: str | None = None
    source: str | None = None
    score: float | None = None
    kind: Literal["document", "table", "web", "tool"] = "document"


StepKind = Literal["tool", "retrieval", "model"]


class Step(Struct, frozen=True, gc=False):
    """One thing that an agent did. `input` and `output` are any JSON, and None where unknown."""

    kind: StepKind = "tool"
    name: str = ""
    input: Any = None
    output: Any = None
    error: str | None = None
    duration_ms: float | None = None

    @property
    def outcome_text(self) -> str:
        """What the agent was told: the output as text, or else the error."""
        if self.output is None:
            return self.error or ""
        return self.output if isinstance(self.output, str) else json.encode(self.output).decode()


class _KeywordCounts(Struct, frozen=True, kw_only=True, gc=False):
    """The counts that are passed by name alone. They follow the others."""

    cached_tokens: int | None = None


class Usage(_KeywordCounts, frozen=True, omit_defaults=True, gc=False):
    """Token counts, None where unknown.

    Reasoning tokens are part of the output tokens, and `cached_tokens` of the input tokens.
    """

    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None


class _KeywordFields(Struct, frozen=True, kw_only=True, gc=False):
    """The fields of a response that are passed by name alone. They follow the others."""

    reasoning: str | None = None
    extra: dict[str, Any] = {}
    steps: list[Step] | None = None


class Response(_KeywordFields, frozen=True, omit_defaults=True, gc=False):
    """A system's reply. None means that a field was not given, which differs from empty.

    `reasoning` is thinking text, which is never scored as the answer. `extra` holds every key of
    the reply that no other field takes. `steps` is what an agent did, in order.
    """

    answer: str | None = None
    contexts: list[Context] | None = None
    retrieved: list[Context] | None = None
    status: str | None = None
    source_ids: list[str] | None = None
    labels: dict[str, str] = {}
    entities: list[str] | None = None
    sql: str | None = None
    finish_reason: str | None = None
    usage: Usage | None = None
    timings: dict[str, float] = {}
    error: str | None = None

    @property
    def ranking(self) -> list[Context] | None:
        """What retrieval is judged on: the contexts, or without them what was retrieved."""
        return self.retrieved if self.contexts is None else self.contexts

    @property
    def evidence(self) -> list[Context] | None:
        """What the answer may rest on: the contexts, and after them what each tool returned.

        The contexts keep their places, so a citation's rank means the same in both lists.
        """
        if not self.steps:
            return self.contexts
        known = {"", *(context.text for context in self.contexts or ())}
        returned = []
        for step in self.steps:
            # What a retrieval step found reached the model as the contexts, if any are given.
            is_read = step.kind == "tool" or (step.kind == "retrieval" and not self.contexts)
            if is_read and (text := step.outcome_text) not in known:
                known.add(text)
                returned.append(Context(text, source=step.name, kind="tool"))
        return [*(self.contexts or ()), *returned] if returned else self.contexts


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    """The saved outcome of one case and trial. A failed call has `response.error`.

    `wait_ms` is time spent on the pacer and between retries, which is no part of the latency.
    After the first turn of a conversation, `history` is what had been said. `session` is the id of
    the thread that the call was made in.
    """

    id: str
    response: Response
    trial: int = 1
    latency_ms: float | None = None
    wait_ms: float = 0.0
    attempts: int = 1
    cached: bool = False
    history: list[Turn] | None = None
    session: Session | None = None

    def as_asked(self, case: Case) -> Case:
        """Return its case with the history that this trial had."""
        return case if self.history is None else replace(case, history=self.history)
