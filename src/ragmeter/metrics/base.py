"""What a metric is, and what it may use while it scores.

A family of metrics is a module with a `METRICS` list. The registry imports every family at the
start of every run, so a family imports anything heavy inside its functions.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any, TypeVar, cast

from msgspec import Struct

from ragmeter.config.root import Config
from ragmeter.errors import StoppedError, describe
from ragmeter.records.case import Case
from ragmeter.records.response import Response
from ragmeter.records.score import Direction, Score, Stage
from ragmeter.records.summary import JudgeSpend, Table

T = TypeVar("T")

# None is not applicable, and a mapping is several named scores.
Value = Score | float | Mapping[str, Score | float | None] | None


class Sample(Struct):
    """One response to score. `memo` carries work that several metrics share."""

    case: Case
    response: Response
    trial: int = 1
    memo: dict[str, Any] = {}


@dataclass
class Findings:
    """What metrics want the report to say beyond their scores.

    `models` maps a model's name to its digest, and `archive` a file name to text that the run
    keeps under source/, such as a prompt. Notes and warnings are counted by message: use `note`
    and `warn` once per case, and the report adds the number of cases. A metric that runs out of
    budget fails its remaining samples and says why in `stopped`; the run then stays unfinished.
    """

    models: dict[str, str] = field(default_factory=dict)
    archive: dict[str, str] = field(default_factory=dict)
    sections: dict[str, Table] = field(default_factory=dict)
    notes: dict[str, int] = field(default_factory=dict)
    warnings: dict[str, int] = field(default_factory=dict)
    judge: JudgeSpend | None = None
    stopped: str | None = None

    def note(self, message: str, cases: int = 1) -> None:
        self.notes[message] = self.notes.get(message, 0) + cases

    def warn(self, message: str, cases: int = 1) -> None:
        self.warnings[message] = self.warnings.get(message, 0) + cases


@dataclass
class Session:
    """What lives as long as one run is being scored. Metrics run on one thread, with no loop.

    `metrics` names the run's metrics and `cases` streams all of its cases. `folder` is the run's
    folder, if it is saved; a file written there survives a kill and enters the manifest.
    `encoder` is the user's own embedding function. A slow metric should raise StoppedError soon
    after `stop` is set, and tell `progress` how many samples of the batch it has finished.
    """

    config: Config = field(default_factory=Config)
    metrics: Sequence[str] = ()
    cases: Callable[[], Iterable[Case]] = tuple
    folder: Path | None = None
    encoder: Any = None
    stop: Event = field(default_factory=Event)
    progress: Callable[[int], None] = lambda _done: None
    findings: Findings = field(default_factory=Findings)
    _resources: dict[object, object] = field(default_factory=dict)

    def resource(self, make: Callable[["Session"], T]) -> T:
        """Return `make(session)`, made once. Its `close()`, if any, runs when scoring ends."""
        if make not in self._resources:
            self._resources[make] = make(self)
        return cast("T", self._resources[make])

    def close(self) -> None:
        while self._resources:
            close = getattr(self._resources.popitem()[1], "close", None)
            if close is not None:
                close()


BatchScorer = Callable[[Sequence[Sample], Session], Iterable[Value]]


@dataclass(frozen=True)
class Metric:
    """A named way to score responses.

    `score` gives one value per sample. It sees only samples whose call succeeded and that have
    what `needs` lists, such as "case.references" or "case.relevant|case.evidence". A case field
    must not be empty, and a response field must not be None. Incomplete replies reach retrieval
    metrics only. An exception is an error for the whole batch, so return `failed(...)` for one
    sample; StoppedError ends the run.

    `prepare` runs before the first paid call, and raises a RagmeterError if scoring cannot work.
    `default` metrics are scored when none is named. `paid` ones make calls, so they never run on a
    cluster's workers or to refresh a baseline. Raise `version` whenever a score can change.
    `function` is set for a user's own metric, whose source the run archives.
    """

    name: str
    score: BatchScorer
    meaning: str = ""
    advice: str = ""
    needs: tuple[str, ...] = ()
    version: int = 1
    stage: Stage = "answer"
    range: tuple[float, float] | None = (0.0, 1.0)
    direction: Direction | None = "higher"
    prepare: Callable[[Session], object] | None = None
    default: bool = False
    paid: bool = False
    function: Callable[..., Any] | None = None


def failed(cause: str | BaseException, details: dict[str, Any] | None = None) -> Score:
    """Return the score of a sample that could not be measured."""
    return Score(None, cause if isinstance(cause, str) else describe(cause), details, "error")


def each(function: Callable[[Case, Response], Value]) -> BatchScorer:
    """Turn a function of one case into a batch scorer. An exception fails that case alone."""

    def score(samples: Sequence[Sample], _session: Session) -> Iterator[Value]:
        for sample in samples:
            try:
                yield function(sample.case, sample.response)
            except StoppedError:
                raise
            except Exception as error:
                yield failed(error)

    return score


def shared(
    samples: Sequence[Sample], key: str, compute: Callable[[list[Sample]], Iterable[T]]
) -> list[T]:
    """Return one computed value per sample, computing only those that no other metric has."""
    missing = [sample for sample in samples if key not in sample.memo]
    if missing:
        for sample, value in zip(missing, compute(missing), strict=True):
            sample.memo[key] = value
    return [sample.memo[key] for sample in samples]
