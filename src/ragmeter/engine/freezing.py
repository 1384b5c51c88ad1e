"""Reading, choosing and freezing the rows of a run, all before its first call."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TypeVar

from ragmeter.errors import InputError
from ragmeter.inputs.reader import ReadNotes
from ragmeter.metrics.base import FieldsPresent
from ragmeter.records.case import Case
from ragmeter.records.response import Record
from ragmeter.store.rows import RowFile

T = TypeVar("T")

SPLITS = ("development", "held_out")
# Few enough that rows of several megabytes each still fit in memory.
_ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Selection:
    """Which cases to run. Each filter that is empty lets every case through."""

    splits: Sequence[str] = ()
    include_held_out: bool = False
    categories: Sequence[str] = ()
    ids: Collection[str] = ()
    limit: int | None = None


@dataclass
class Frozen:
    """A run's cases, with their responses if those came along. `cases.sha256` is their hash."""

    name: str | None = None
    origin: str = "cases"
    reading: str | None = None
    cases: RowFile[Case] = field(default_factory=lambda: RowFile(Case, sort_keys=True))
    records: RowFile[Record] | None = None
    survey: FieldsPresent = field(default_factory=FieldsPresent)
    splits: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add_records(self, records: list[Record]) -> None:
        if self.records is not None:
            self.records.add_all(records)
            self.survey.add_responses([record.response for record in records])

    def describe(self, source: object, notes: ReadNotes) -> None:
        """Take over what reading the source found. A set without a name is named after its file."""
        file = Path(source) if isinstance(source, str | PathLike) and source != "-" else None
        self.name = notes.name or (file.name if file else None)
        self.origin = str(file or "cases")
        self.reading, self.warnings = notes.summary() if notes.columns else None, notes.warnings


def freeze(cases: Iterable[Case], records: Iterable[Record] | None = None) -> Frozen:
    """Keep cases, and records that come as a stream of their own."""
    frozen = freeze_rows(((case, None) for case in cases), answered=False)
    if records is not None:
        frozen.records = RowFile(Record)
        for batch in _batched(records):
            frozen.add_records(batch)
        frozen.records.complete()
    return frozen


def freeze_rows(rows: Iterable[tuple[Case, Record | None]], *, answered: bool) -> Frozen:
    """Keep every row. The hash ignores the file's format and the order of its keys."""
    frozen = Frozen(records=RowFile(Record) if answered else None)
    for batch in _batched(rows):
        cases = [case for case, _ in batch]
        frozen.cases.add_all(cases)
        frozen.survey.add_cases(cases)
        frozen.splits.update([case.split for case in cases])
        frozen.add_records([record for _, record in batch if record is not None])
    frozen.cases.complete()
    if frozen.records is not None:
        frozen.records.complete()
    return frozen


def _batched(rows: Iterable[T]) -> Iterator[list[T]]:
    stream = iter(rows)
    return iter(lambda: list(islice(stream, _ROWS_AT_ONCE)), [])


def select(cases: Iterable[Case], selection: Selection, origin: str) -> Iterator[Case]:
    """Yield the chosen cases. A filter that matches nothing is an error, found at the end."""
    for split in selection.splits:
        if split not in SPLITS:
            raise InputError("--split", None, f'"{split}" is neither {" nor ".join(SPLITS)}.')
        if split == "held_out" and not selection.include_held_out:
            raise InputError("--split", None, "held-out cases run only with --include-held-out.")
    splits = selection.splits or SPLITS[: 1 + selection.include_held_out]
    ids, categories = set(selection.ids), set(selection.categories)
    seen_ids, seen_categories, kept = set(), set(), 0
    for case in cases:
        seen_categories.add(case.category)
        if case.id in ids:
            seen_ids.add(case.id)
            if case.split not in splits and not selection.splits:
                cause = "is held out, so it runs only with --include-held-out."
                raise InputError(origin, f'case "{case.id}"', cause)
        wanted = (not ids or case.id in ids) and (not categories or case.category in categories)
        if wanted and case.split in splits and kept != selection.limit:
            kept += 1
            yield case
    if unknown := sorted(ids - seen_ids):
        raise InputError(origin, None, f'no case has the id "{unknown[0]}".')
    if unknown := sorted(categories - seen_categories):
        known = ", ".join(sorted(filter(None, seen_categories))[:20]) or "none"
        raise InputError(origin, None, f'no case has the category "{unknown[0]}". It has: {known}.')
    if not kept:
        hint = "" if selection.include_held_out else " Held-out cases need --include-held-out."
        raise InputError(origin, None, f"no case is left to run.{hint}")
