"""Splitting a run's cases by split, category and metadata."""

from array import array
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ragmeter.records.case import Case, field_of

# A metadata field is sliced by itself while it looks like a label and not like free text.
MOST_VALUES = 30
MOST_FIELDS = 12
MOST_NAMED_VALUES = 2000
_LONGEST_VALUE = 60
_ALWAYS = ("split", "category")


class _Field:
    def __init__(self, named: bool) -> None:
        self.named = named
        self.codes = array("i")
        self.values: dict[str, int] = {}

    def add(self, start: int, values: list[Any]) -> bool:
        """Take one value per case. Return whether the field can still be sliced."""
        if values.count(None) == len(values):
            return True
        if not self.named and not all(map(_is_label, values)):
            return False
        self.codes.extend([-1] * (start - len(self.codes)))
        known = self.values
        texts = [each if each is None or type(each) is str else _as_json(each) for each in values]
        self.codes.extend(
            [-1 if text is None else known.setdefault(text, len(known)) for text in texts]
        )
        return len(known) <= (MOST_NAMED_VALUES if self.named else MOST_VALUES)


def _is_label(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= _LONGEST_VALUE
    return not isinstance(value, list | dict)


def _as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


class Slicer:
    """Remembers each case's value of every field that is worth slicing by."""

    def __init__(self, named: Sequence[str]) -> None:
        self._asked = list(named)
        self._fields: dict[str, _Field | None] = {name: _Field(True) for name in (*_ALWAYS, *named)}
        self._cases = 0

    def add(self, cases: Sequence[Case]) -> None:
        for name in dict.fromkeys(name for case in cases for name in case.metadata):
            if name not in self._fields and sum(map(bool, self._fields.values())) < MOST_FIELDS:
                self._fields[name] = _Field(False)
        for name, field in self._fields.items():
            if field is None:
                continue
            if name in _ALWAYS:
                values = list(map(attrgetter(name), cases))
            elif field.named:
                values = [field_of(case, name) for case in cases]
            else:
                values = [case.metadata.get(name) for case in cases]
            if not field.add(self._cases, values):
                self._fields[name] = None
        self._cases += len(cases)

    def warnings(self) -> Iterator[str]:
        for name in dict.fromkeys((*self._asked, "category")):
            field = self._fields[name]
            if field is None:
                yield f"{name} has over {MOST_NAMED_VALUES:,} values, so it is not sliced."
            elif not field.values and name in self._asked:
                yield f"No case has the field {name}, so it is not sliced."

    def groups(self) -> Iterator[tuple[str, str, NDArray[np.int64]]]:
        """Yield each field and value with the places of its cases."""
        for name, field in self._fields.items():
            if field is None or not field.values:
                continue
            codes = np.array(field.codes)
            order = np.argsort(codes, kind="stable")
            bounds = np.searchsorted(codes[order], np.arange(len(field.values) + 1))
            for value, code in sorted(field.values.items(), key=_natural_order):
                yield name, value, order[bounds[code] : bounds[code + 1]]


def _natural_order(item: tuple[str, int]) -> tuple[int, str]:
    return (len(item[0]) if item[0].isdigit() else _LONGEST_VALUE, item[0])
