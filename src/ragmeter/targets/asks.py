"""What a target is told of a case. This is the only place where the two meet."""

from collections.abc import Iterable, Iterator

from ragmeter.config.target import TargetConfig
from ragmeter.records.case import Case, field_of
from ragmeter.records.target import Ask


def asks_for(cases: Iterable[Case], settings: TargetConfig, trials: int) -> Iterator[Ask]:
    """Yield every call of a run in order: the question, its history and the named metadata."""
    # An abstention twin tells the built-in pipeline which sources to do without.
    names = [*settings.metadata, *["without_sources"] * (settings.kind == "pipeline")]
    for case in cases:
        metadata = {name: value for name in names if (value := field_of(case, name)) is not None}
        for trial in range(1, trials + 1):
            yield Ask(case.id, trial, case.question, case.history, metadata)
