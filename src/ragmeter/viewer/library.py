"""The viewer's folder: what is in it, and the rule that nothing outside it is read."""

import os
from functools import lru_cache
from pathlib import Path
from threading import Lock

from ragmeter.engine.report import saved_gate
from ragmeter.errors import InputError, RagmeterError
from ragmeter.gating.baselines import run_folders
from ragmeter.records.comparison import GateResult
from ragmeter.records.run import Run
from ragmeter.reports.prometheus import suite_of
from ragmeter.review.file import with_review_counts
from ragmeter.store import run_folder as names
from ragmeter.store.run_folder import is_finished, open_run
from ragmeter.sweep.result import Sweep, is_sweep, open_sweep
from ragmeter.viewer.case_index import CaseIndex
from ragmeter.viewer.progress import Follower

_KEPT_OPEN = 4
_INDEXED = (names.MANIFEST, names.CASES, names.RESPONSES, names.SCORES)


class NotFoundError(RagmeterError):
    """The folder holds no such thing."""


class Listing:
    """What the folder holds. `runs` come oldest first, without the variants of finished sweeps."""

    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.sweeps: dict[Path, Sweep] = {}
        self.unfinished: list[Path] = []
        self.unreadable: dict[Path, str] = {}


class Library:
    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            cause = "no such folder. `ragmeter run` saves its runs in runs/."
            raise InputError(folder, None, cause)
        self.folder = folder
        self._root = folder.resolve()
        self._indexing = Lock()
        self._index = lru_cache(_KEPT_OPEN)(lambda path, _stamp: CaseIndex(open_run(path)))
        self._follower = lru_cache(_KEPT_OPEN)(lambda path, _stamp: Follower(path))

    def find(self, name: str) -> Path:
        """Return the folder that a page names, if it and all its files are inside this one."""
        path = self.folder / name
        if Path(name).anchor or ".." in Path(name).parts or not self._holds(path):
            raise NotFoundError(f'{self.folder} holds no folder "{name}".')
        return path

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _holds(self, path: Path) -> bool:
        try:
            if not path.resolve().is_relative_to(self._root):
                return False
            with os.scandir(path) as entries:
                links = [Path(entry) for entry in entries if entry.is_symlink()]
            return all(link.resolve().is_relative_to(self._root) for link in links)
        except (OSError, ValueError, RuntimeError):  # also a NUL in the name, or a loop of links
            return False

    def listing(self) -> Listing:
        """Read the summaries alone. A run's hashes are checked when it is opened."""
        found = Listing()
        for path in run_folders(self.folder):
            place = self._sweep_around(path) or path
            try:
                if not self._holds(place):
                    raise InputError(
                        place, None, "is left out, because it links outside the folder."
                    )
                if is_sweep(place):
                    found.sweeps[place] = found.sweeps.get(place) or open_sweep(place)
                elif is_finished(path):
                    found.runs.append(open_run(path, verify=False))
                else:
                    found.unfinished.append(path)
            except InputError as error:
                found.unreadable[place] = error.cause
        found.runs.sort(key=lambda run: run.info.created)
        return found

    def _sweep_around(self, path: Path) -> Path | None:
        above = (self.folder / each for each in path.relative_to(self.folder).parents)
        return next(filter(is_sweep, above), None)

    def newest_of_suites(self) -> list[tuple[Run, GateResult | None]]:
        newest = {suite_of(run): run for run in self.listing().runs}
        return [(with_review_counts(run), gate_of(run)) for run in newest.values()]

    def index(self, name: str) -> CaseIndex:
        path = self.find(name)
        with self._indexing:
            return self._index(path, _stamp(path, *_INDEXED))

    def follower(self, path: Path) -> Follower:
        return self._follower(path, _stamp(path, names.INFO))


def gate_of(run: Run) -> GateResult | None:
    """Return a listed run's gate. A damaged one must not fail the listing, or a scrape."""
    try:
        return saved_gate(run.path) if run.path else None
    except InputError:
        return None


def _stamp(folder: Path, *files: str) -> tuple[tuple[int, int], ...]:
    """Return something that changes when one of the files does."""
    stats = [path.stat() for name in files if (path := folder / name).exists()]
    return tuple((each.st_size, each.st_mtime_ns) for each in stats)
