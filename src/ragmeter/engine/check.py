"""`check`: one answer's verdict inside a running service, with no run and no files."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from threading import Lock

from msgspec import Struct

from ragmeter.config.load import load_config
from ragmeter.config.root import Config
from ragmeter.errors import InputError, RagmeterError
from ragmeter.metrics.base import Sample, ScoringContext
from ragmeter.metrics.local.checking import Checking
from ragmeter.metrics.local.grounding import grounded_alone
from ragmeter.metrics.reply_kind import incomplete_reason, refused
from ragmeter.parsing.responses import parse_response
from ragmeter.records.case import Case
from ragmeter.records.score import CheckedClaim
from ragmeter.store.files import StrPath

_loading = Lock()


class CheckedAnswer(Struct, frozen=True, kw_only=True):
    """What `check` found. `score` is the metric `grounded`, and `passed` says that it reaches 0.5.

    Both are None where no verdict was made, as for a refusal that adds no fact; `reason` says why.
    The spans of `claims` are places in `answer`, which is the answer without its thinking text.
    """

    passed: bool | None
    score: float | None
    reason: str | None
    refused: bool
    answer: str
    claims: list[CheckedClaim]


def check(
    question: str, answer: str, contexts: Sequence[object], *, config: StrPath | None = None
) -> CheckedAnswer:
    """Tell whether the contexts support an answer, claim by claim. Threads may call it at once.

    `contexts` are texts, or anything else that a target may return as such. The models load on
    the first call and stay loaded. `config` is a file whose `[models]` names others.
    """
    try:
        response = parse_response({"answer": answer or "", "contexts": contexts or []})
    except ValueError as error:
        raise InputError("check", None, str(error)) from None
    with _loading:
        ready = _checking(Path(config).resolve() if config else None)
    claims: list[CheckedClaim] = []
    if reason := incomplete_reason(response):
        value: float | None = 0.0
    else:
        score, claims = grounded_alone(Sample(Case(id="check", question=question), response), ready)
        if score.missing == "error":
            raise RagmeterError(score.reason)
        value, reason = score.value, score.reason
    return CheckedAnswer(
        passed=None if value is None else value >= 0.5,
        score=value,
        reason=reason,
        refused=refused(response, question),
        answer=response.answer or "",
        claims=claims,
    )


@cache
def _checking(path: Path | None) -> Checking:
    config = Config()
    if path is not None:  # only its models are taken, so that no cache grows without end
        loaded = load_config(path)
        config = Config(models=loaded.models, folder=loaded.folder)
    return Checking(ScoringContext(config))
