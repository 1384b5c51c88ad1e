"""What the labels show only over a whole run: confusions, ids that never meet, twin metrics."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ragmeter.records.case import Case
from ragmeter.records.response import Record
from ragmeter.records.summary import Table
from ragmeter.summary.grid import Column
from ragmeter.text.safe import one_line

_MOST_IDS = 100_000
_MOST_CONFUSIONS = 400
_MOST_LABEL_VALUES = 12


class _IdKinds:
    """Looks for one retrieved id that equals some label of the run."""

    def __init__(self, labels: str, field: str) -> None:
        self._labels_name, self._field = labels, field
        self._labels: set[str] = set()
        self._ids: set[str] = set()
        self._met = False

    def add(self, cases: Sequence[Case], records: Sequence[Record]) -> None:
        for case, record in zip(cases, records, strict=True) if not self._met else ():
            if labels := getattr(case, self._labels_name):
                contexts = record.response.contexts or record.response.retrieved or ()
                ids = {getattr(context, self._field) for context in contexts} - {None}
                if len(self._labels) + len(self._ids) < _MOST_IDS:
                    self._labels.update(labels)
                    self._ids.update(ids)
                if ids & labels.keys() or ids & self._labels or not self._ids.isdisjoint(labels):
                    self._met = True
                    return

    def warnings(self) -> Iterator[str]:
        if self._labels and self._ids and not self._met:
            label, retrieved = one_line(min(self._labels), 80), one_line(min(self._ids), 80)
            yield (
                f"No retrieved {self._field} matches any label in `{self._labels_name}`, so the "
                f'ids are probably of different kinds: a label is "{label}" '
                f'and a retrieved {self._field} is "{retrieved}".'
            )


class Labels:
    def __init__(self) -> None:
        self._kinds = [_IdKinds("relevant", "id"), _IdKinds("relevant_sources", "source")]
        self._confusions: defaultdict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        self._several = {"": False, "source_": False}

    def add(self, cases: Sequence[Case], records: Sequence[Record]) -> None:
        if not any(
            c.relevant or c.relevant_sources or c.evidence or c.expected_labels for c in cases
        ):
            return
        for kind in self._kinds:
            kind.add(cases, records)
        for case, record in zip(cases, records, strict=True):
            if len(case.relevant or case.evidence) > 1:
                self._several[""] |= not case.relevant or _several(case.relevant)
            if len(case.relevant_sources) > 1:
                self._several["source_"] |= _several(case.relevant_sources)
            for label, accepted in case.expected_labels.items():
                if accepted and (given := record.response.labels.get(label)) is not None:
                    right = [value for value in accepted if value.casefold() == given.casefold()]
                    pair = (right[0], right[0]) if right else (" or ".join(accepted), given)
                    counts = self._confusions[label]
                    counts[
                        pair if pair in counts or len(counts) < _MOST_CONFUSIONS else ("other",) * 2
                    ] += 1

    def warnings(self) -> list[str]:
        return [warning for kind in self._kinds for warning in kind.warnings()]

    def notes(self, columns: Mapping[str, Column]) -> list[str]:
        """Name the metrics that one relevant item per case makes the same event."""
        pairs = []
        for name, column in columns.items():
            twin = name.replace("recall@", "hit@").replace("map", "mrr")
            kind = "source_" if name.startswith("source_") else ""
            if twin != name and twin in columns and not self._several[kind]:
                same = np.array_equal(column.values, columns[twin].values, equal_nan=True)
                if same and not np.isnan(column.values).all():
                    pairs.append(f"{name} and {twin}")
        if not pairs:
            return []
        return [f"With one target per case, {'; '.join(pairs)} are the same event."]

    def tables(self) -> dict[str, Table]:
        return {
            f"{label}_confusion": _confusion_table(label, counts)
            for label, counts in sorted(self._confusions.items())
        }


def _several(grades: Mapping[str, float]) -> bool:
    return sum(grade > 0 for grade in grades.values()) > 1


def _confusion_table(label: str, counts: Counter[tuple[str, str]]) -> Table:
    expected, given = (sorted({pair[side] for pair in counts}) for side in (0, 1))
    title = f"Confusion of the {label} label"
    if len(given) > _MOST_LABEL_VALUES:
        common = counts.most_common()
        return Table(title, [{"expected": a, "given": b, "cases": n} for (a, b), n in common])
    rows = [
        {"expected": wanted, **{f"got {value}": counts[wanted, value] for value in given}}
        for wanted in expected
    ]
    return Table(title, rows)
