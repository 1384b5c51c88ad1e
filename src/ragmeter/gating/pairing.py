"""Which cases of two runs are the same case."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from msgspec import json

from ragmeter.errors import InputError
from ragmeter.gating.columns import Index
from ragmeter.records.case import Case
from ragmeter.records.run import Run
from ragmeter.text.safe import counted, one_line

# These say how to file a case. Changing one leaves its question and its right answer alone.
_FILING = ("id", "split", "category", "critical", "metadata")
_LABELS = [name for name in Case.__struct_fields__ if name not in _FILING]
_EXAMPLES = 3


def baseline_name(base: Run) -> str:
    """Return what to call a baseline in an error."""
    return one_line(str(base.path or base.info.name or "the baseline"), 200)


@dataclass(frozen=True)
class Mismatch:
    """The ids on which two runs' cases differ. `fields` names what changed in the first of them."""

    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.changed)

    def __str__(self) -> str:
        changed = f"with different {' or '.join(self.fields)}"
        kinds = (
            (self.added, "only in the candidate"),
            (self.removed, "only in the baseline"),
            (self.changed, changed),
        )
        return "; ".join(
            f"{counted(len(ids), 'case')} {what} ({examples(ids)})" for ids, what in kinds if ids
        )


def examples(ids: list[str]) -> str:
    """Quote the first few ids."""
    shown = ", ".join(f'"{one_line(case_id, 60)}"' for case_id in ids[:_EXAMPLES])
    return shown + (", …" if len(ids) > _EXAMPLES else "")


def find_mismatch(base: Run, candidate: Run) -> Mismatch:
    """Compare the questions and labels of two runs."""
    return compare_cases(base, candidate.rows.cases(), candidate.info.cases_sha256)


def compare_cases(base: Run, cases: Iterable[Case], sha256: str) -> Mismatch:
    """Compare cases with a run's. If their hash is the run's, neither is read."""
    if base.info.cases_sha256 == sha256:
        return Mismatch()
    unseen = {case.id: _fingerprint(case) for case in _originals(base.rows.cases())}
    added, changed = [], []
    edited: dict[str, Case] = {}
    for case in _originals(cases):
        fingerprint = unseen.pop(case.id, None)
        if fingerprint is None:
            added.append(case.id)
        elif fingerprint != _fingerprint(case):
            changed.append(case.id)
            if len(edited) < _EXAMPLES:
                edited[case.id] = case
    return Mismatch(added, list(unseen), changed, _changed_fields(base, edited))


def refuse_mismatch(base: Run, mismatch: Mismatch) -> InputError:
    return InputError(
        baseline_name(base),
        None,
        f"its cases differ from the candidate's: {mismatch}. Run both on the same cases, or "
        "compare those that they share with --common-cases.",
    )


def positions(base_ids: list[str], candidate_ids: list[str], mismatch: Mismatch) -> Index:
    """Return where each of the candidate's cases is in the base, or -1 if it has no pair."""
    if not mismatch and base_ids == candidate_ids:
        return np.arange(len(base_ids))
    where = dict(zip(base_ids, range(len(base_ids)), strict=True))
    for case_id in mismatch.changed:
        del where[case_id]
    return np.array([where.get(case_id, -1) for case_id in candidate_ids], dtype=np.intp)


def _originals(cases: Iterable[Case]) -> Iterator[Case]:
    return (case for case in cases if case.twin_of is None)


def _fingerprint(case: Case) -> int:
    return hash(json.encode([getattr(case, name) for name in _LABELS], order="sorted"))


def _changed_fields(base: Run, edited: dict[str, Case]) -> list[str]:
    fields: set[str] = set()
    cases = _originals(base.rows.cases())
    while edited:
        old = next(cases)
        if new := edited.pop(old.id, None):
            fields |= {name for name in _LABELS if getattr(old, name) != getattr(new, name)}
    return sorted(fields) or ["labels"]
