"""Reading a metric's `needs`, and finding which fields a set of rows has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter, or_
from typing import Any

from msgspec.structs import astuple

from ragmeter.metrics.base import Sample
from ragmeter.records.case import Case
from ragmeter.records.response import Response

_FIELDS = {"case": Case.__struct_fields__, "response": Response.__struct_fields__}
# A response may give an empty list on purpose; only these default to empty.
_EMPTY_BY_DEFAULT = ("response.labels", "response.timings")


def check_need(need: str) -> None:
    for path in need.split("|"):
        owner, _, name = path.partition(".")
        if name not in _FIELDS.get(owner, ()):
            raise ValueError(f'needs has "{path}", which is no field such as "case.references"')


@cache
def _counts_when_empty(path: str) -> bool:
    return path == "case.expected_value" or (path[0] == "r" and path not in _EMPTY_BY_DEFAULT)


@cache
def _tests(need: str) -> list[tuple[Callable[[Sample], Any], bool]]:
    return [(attrgetter(path), _counts_when_empty(path)) for path in need.split("|")]


def has(need: str, sample: Sample) -> bool:
    """Tell whether a sample has one of the fields that a need lists."""
    for get, even_empty in _tests(need):
        if (value := get(sample)) or (even_empty and value is not None):
            return True
    return False


def having(need: str, samples: Sequence[Sample]) -> list[bool]:
    """The same for many samples, a field at a time."""
    met: list[bool] = []
    for get, even_empty in _tests(need):
        values = list(map(get, samples))
        if all(values):
            return [True] * len(samples)
        given = [value is not None for value in values] if even_empty else list(map(bool, values))
        met = list(map(or_, met, given)) if any(met) else given
        if all(met):
            break
    return met


@cache
def lacking(need: str) -> str:
    """Say what a sample lacks, as the reason of a score that is not applicable."""
    paths = [path.split(".") for path in need.split("|")]
    return f"the {paths[0][0]} has no {' or '.join(name for _, name in paths[:2])}"


@dataclass
class Survey:
    """The fields that at least one row has. `answered` says that the responses are known too."""

    fields: set[str] = field(default_factory=set)
    labels: set[str] = field(default_factory=set)
    categories: set[str | None] = field(default_factory=set)
    answered: bool = False

    def add_cases(self, cases: Sequence[Case]) -> None:
        self._add("case", cases)
        self.categories.update(map(attrgetter("category"), cases))
        if "case.expected_labels" in self.fields:
            self.labels.update(label for case in cases for label in case.expected_labels)

    def add_responses(self, responses: Sequence[Response]) -> None:
        self.answered = True
        self._add("response", responses)

    def _add(self, owner: str, rows: Sequence[Case | Response]) -> None:
        columns = zip(*map(astuple, rows), strict=True)
        for name, values in zip(_FIELDS[owner], columns, strict=False):
            path = f"{owner}.{name}"
            if any(values) or (_counts_when_empty(path) and values.count(None) < len(values)):
                self.fields.add(path)

    def allows(self, needs: Sequence[str]) -> bool:
        """Tell whether some row could meet these needs."""
        return all(
            any(
                path in self.fields or (path[0] == "r" and not self.answered)
                for path in need.split("|")
            )
            for need in needs
        )
