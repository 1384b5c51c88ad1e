"""Turning thumbs-down questions into cases."""

import codecs
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from ragmeter.errors import InputError
from ragmeter.feedback.votes import Complaint
from ragmeter.inputs.identity import question_id
from ragmeter.inputs.reader import ReadNotes, read_rows
from ragmeter.records.case import Case, Turn
from ragmeter.store.files import write_atomic, writing
from ragmeter.store.run_folder import is_finished, owns

_MOST_QUOTED = 10


class Export(Struct, frozen=True):
    """Thumbs-down questions that were added to a file of cases, or that it had already."""

    path: str
    added: int
    known: int


def export_cases(complaints: Iterable[Complaint], path: Path) -> Export:
    """Add a case to a JSONL file for each question that it lacks, the most disliked first."""
    if is_finished(path.parent) and owns(path.parent, path):
        raise InputError(path, None, "is part of a run, which never changes. Choose another file.")
    by_question: dict[str, list[Complaint]] = {}
    for each in complaints:
        if each.question:
            by_question.setdefault(_question_key(each.question, each.history or ()), []).append(
                each
            )
    content, known = _existing(path)
    new = [same for key, same in by_question.items() if key not in known]
    cases = [_case(same) for same in sorted(new, key=len, reverse=True)]
    # A person may have reworded an exported question, and its id stays taken.
    cases = [case for case in cases if case.id not in known]
    if cases:
        write_atomic(path, content + msgspec.json.Encoder().encode_lines(cases))
    return Export(str(path), len(cases), len(by_question) - len(cases))


def _question_key(question: str, history: Sequence[Turn]) -> str:
    """Return one key for questions that differ only in case, spacing or the closing mark."""
    words = " ".join(question.casefold().split()).rstrip("?!.？！。 ")
    return question_id(words, [turn.content for turn in history])


def _existing(path: Path) -> tuple[bytes, set[str]]:
    """Return a file's content, ready to be added to, and the ids and keys of its cases."""
    with writing(path):
        content = path.read_bytes().rstrip() if path.exists() else b""
    if not content and path.suffix.lower() in (".jsonl", ".ndjson"):
        return b"", set()
    notes, known = ReadNotes(), set()
    if content.removeprefix(codecs.BOM_UTF8).lstrip().startswith((b'{"', b"{ ", b"#", b"//")):
        for case, _ in read_rows(path, answers=False, notes=notes):
            known |= {case.id, _question_key(case.question, case.history)}
    if notes.format != "JSONL" or notes.shape:
        raise InputError(path, None, "cases are exported as JSONL. Name a .jsonl file of cases.")
    return content + b"\n", known


def _case(same: list[Complaint]) -> Case:
    question, history = same[0].question or "", same[0].history or []
    said: dict[str, list[str | None]] = {
        "systems": [each.system for each in same],
        "disliked_answers": [each.answer for each in same],
        "comments": [each.comment for each in same],
        # Users can be wrong, so a correction is no reference until a person makes it one.
        "suggested_references": [each.correction for each in same],
    }
    quoted = {key: list(dict.fromkeys(filter(None, texts))) for key, texts in said.items()}
    return Case(
        question,
        id=question_id(question, [turn.content for turn in history]),
        history=history,
        category="feedback",
        metadata={"thumbs_down": len(same)}
        | {key: texts[:_MOST_QUOTED] for key, texts in quoted.items() if texts},
    )
