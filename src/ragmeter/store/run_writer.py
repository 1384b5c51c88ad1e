"""Writing a run: into a folder that no other process may touch, or nowhere."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragmeter.errors import InputError
from ragmeter.records.case import Case
from ragmeter.records.response import Record
from ragmeter.records.run import RUN_FORMAT, Rows, Run, RunInfo
from ragmeter.records.score import Result
from ragmeter.records.summary import Summary
from ragmeter.store import run_folder as names
from ragmeter.store.files import pretty_json, remove_drafts, sha256_of_file, write_atomic, writing
from ragmeter.store.rows import RowFile


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder for this process. The operating system lets go when the process dies."""
    with writing(folder):
        descriptor = os.open(folder / names.LOCK, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        if not _try_lock(descriptor):
            raise InputError(folder, None, "another ragmeter process is writing this run.")
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def check_out(folder: Path | None, *, resume: bool) -> None:
    """Refuse an output folder that cannot be used, before any slow preparation."""
    if folder is None:
        return
    if not resume:
        if folder.exists():
            unfinished = (folder / names.LOCK).exists() and not names.is_finished(folder)
            advice = "add --resume to go on with it" if unfinished else "a run is never overwritten"
            raise InputError(folder, None, f"already exists. Choose another folder; {advice}.")
    elif not folder.is_dir():
        raise InputError(folder, None, "no such run folder, so there is nothing to resume.")
    elif (held := {path.name for path in folder.iterdir()}) and not held & {names.LOCK, names.INFO}:
        raise InputError(folder, None, f"is not a run folder: it has no {names.INFO}.")


@contextmanager
def claim(folder: Path | None, *, resume: bool = False) -> Iterator[None]:
    """Make the output folder, or take up an unfinished one, and lock it."""
    if folder is None:
        yield
        return
    check_out(folder, resume=resume)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=resume)
    with locked(folder):
        if not names.is_finished(folder):
            remove_drafts(folder)
        yield
    if names.is_finished(folder):
        with suppress(OSError):
            (folder / names.LOCK).unlink()


@dataclass(frozen=True)
class _OpenRows:
    case_file: RowFile[Case]
    record_file: RowFile[Record]
    result_file: RowFile[Result]

    def cases(self) -> Iterator[Case]:
        return iter(self.case_file)

    def records(self) -> Iterator[Record]:
        return iter(self.record_file)

    def results(self) -> Iterator[Result]:
        return iter(self.result_file)


class RunWriter:
    """The row files of a run in the making. `folder` must have been claimed."""

    def __init__(
        self,
        folder: Path | None,
        info: RunInfo,
        cases: RowFile[Case],
        records: RowFile[Record] | None = None,
    ) -> None:
        self.folder = folder
        if folder is None:
            self.cases, self.records = cases, records or RowFile(Record)
            self.results = RowFile(Result)
            return
        self.cases = RowFile(Case, folder / names.CASES)
        self.cases.copy_from(cases)
        self.cases.complete()
        self.records = RowFile(Record, folder / names.RESPONSES)
        if records is not None:
            self.records.copy_from(records)
            self.records.complete()
        self.results = RowFile(Result, folder / names.SCORES)
        write_atomic(folder / names.INFO, pretty_json(info))

    @property
    def rows(self) -> Rows:
        return _OpenRows(self.cases, self.records, self.results)

    def unsaved(self, info: RunInfo, summary: Summary) -> Run:
        """Return the run as it stands, leaving its folder unfinished."""
        return Run(info, summary, self.rows)

    def finish(
        self, info: RunInfo, summary: Summary, files: Mapping[str, bytes] | None = None
    ) -> Run:
        """Save the summary and any other files, then seal the folder with its manifest."""
        if self.folder is None:
            return self.unsaved(info, summary)
        written = {names.INFO: pretty_json(info), names.SUMMARY: pretty_json(summary)}
        for name, content in {**written, **(files or {})}.items():
            write_atomic(self.folder / name, content)
        hashes = {}
        rows: dict[str, RowFile[Any]] = {
            names.CASES: self.cases,
            names.RESPONSES: self.records,
            names.SCORES: self.results,
        }
        for name, file in rows.items():
            file.sync()
            hashes[name] = file.sha256
        for path in self.folder.rglob("*"):
            name = path.relative_to(self.folder).as_posix()
            if path.is_file() and name not in hashes and not path.name.startswith("."):
                hashes[name] = sha256_of_file(path)
        manifest = names.Manifest(RUN_FORMAT, dict(sorted(hashes.items())))
        write_atomic(self.folder / names.MANIFEST, pretty_json(manifest))
        return Run(info, summary, names.SavedRows(self.folder), self.folder)
