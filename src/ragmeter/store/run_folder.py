"""The files of a run, and opening a finished one. docs/running.md describes each file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TypeVar

import msgspec

from ragmeter.errors import InputError
from ragmeter.records.case import Case
from ragmeter.records.response import Record
from ragmeter.records.run import RUN_FORMAT, Run, RunInfo
from ragmeter.records.score import Result
from ragmeter.records.summary import ReviewCounts, Summary
from ragmeter.store.files import sha256_of_file
from ragmeter.store.reviews import REVIEW_FILES, count_reviews, read_reviews
from ragmeter.store.rows import read_rows_file

T = TypeVar("T")

INFO = "run.json"
CASES = "cases.jsonl"
LEDGER = "ledger.jsonl"
RESPONSES = "responses.jsonl"
SCORES = "scores.jsonl"
SUMMARY = "summary.json"
GATE = "gate.json"
SOURCE = "source"
MANIFEST = "manifest.json"
LOCK = ".lock"


class Manifest(msgspec.Struct):
    """The SHA-256 of every file of a run. It is written last, and so marks the run as finished."""

    format: int
    files: dict[str, str]


class _Versioned(msgspec.Struct):
    format: int = RUN_FORMAT


@dataclass(frozen=True)
class SavedRows:
    """The rows of a run folder."""

    folder: Path

    def cases(self) -> Iterator[Case]:
        return read_rows_file(self.folder / CASES, Case)

    def records(self) -> Iterator[Record]:
        return read_rows_file(self.folder / RESPONSES, Record)

    def results(self) -> Iterator[Result]:
        return read_rows_file(self.folder / SCORES, Result)


def is_finished(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def owns(folder: Path, path: Path) -> bool:
    """Tell whether a path is one of a finished run's own files, or holds its reviews."""
    names = [MANIFEST, GATE, *REVIEW_FILES, *read_json(folder / MANIFEST, Manifest).files]
    return path.resolve() in {(folder / name).resolve() for name in names}


def read_json(path: Path, kind: type[T]) -> T:
    """Read one JSON file of a run, refusing a format from a later release."""
    try:
        content = path.read_bytes()
        if (found := msgspec.json.decode(content, type=_Versioned).format) > RUN_FORMAT:
            cause = f"has format {found}, and this ragmeter reads up to {RUN_FORMAT}. Upgrade it."
            raise InputError(path, None, cause)
        return msgspec.json.decode(content, type=kind)
    except OSError as error:
        raise InputError(path, None, f"cannot be read: {error.strerror}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(path, None, f"is damaged: {error}.") from None


def open_run(path: str | os.PathLike[str], *, verify: bool = True) -> Run:
    """Open a finished run. Only a listing of many runs should skip checking the hashes."""
    folder = Path(path)
    if not is_finished(folder):
        raise InputError(folder, None, _why_not_a_run(folder))
    if verify:
        _verify(folder)
    info = read_json(folder / INFO, RunInfo)
    summary = _with_reviews(read_json(folder / SUMMARY, Summary), folder)
    return Run(info, summary, SavedRows(folder), folder)


def _with_reviews(summary: Summary, folder: Path) -> Summary:
    try:
        return msgspec.structs.replace(summary, reviews=count_reviews(read_reviews(folder)))
    except InputError as error:
        warnings = [*summary.warnings, f"the reviews were not counted: {error}"]
        unknown = ReviewCounts(None, None, None, None)
        return msgspec.structs.replace(summary, reviews=unknown, warnings=warnings)


def _why_not_a_run(folder: Path) -> str:
    if not folder.exists():
        return "no such run folder."
    if not (folder / INFO).is_file():
        return f"is not a run folder: it has no {INFO}."
    return (
        f"has no {MANIFEST}, so the run is not finished. "
        f"Repeat its command with --out {folder} --resume."
    )


def _verify(folder: Path) -> None:
    files = read_json(folder / MANIFEST, Manifest).files
    for name in (INFO, CASES, RESPONSES, SCORES, SUMMARY):
        if name not in files:
            raise InputError(folder / MANIFEST, None, f"was edited: it does not list {name}.")
    for name, expected in files.items():
        relative = PurePosixPath(name)
        if relative.is_absolute() or ".." in relative.parts or "\\" in name or "\0" in name:
            raise InputError(folder / MANIFEST, None, f"was edited: {name!r} is outside the run.")
        if not (folder / name).is_file():
            raise InputError(folder / name, None, "is missing from the run.")
        if sha256_of_file(folder / name) != expected:
            cause = f"was edited after the run finished: its hash is not the one in {MANIFEST}."
            raise InputError(folder / name, None, cause)
