"""Finding saved runs under a folder, and the ones among them that can serve as a baseline."""

import os
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path

from ragmeter.config.gate import GateConfig
from ragmeter.data.comparison import Finding
from ragmeter.data.run import Run
from ragmeter.errors import InputError
from ragmeter.gating.errors import too_many_errors
from ragmeter.gating.pairing import find_mismatch
from ragmeter.store.run_folder import INFO, MANIFEST, open_run
from ragmeter.text.safe import counted

# Deep enough for runs/SWEEP/VARIANT, and for one folder per branch above that.
_DEPTH = 3


def list_runs(folder: Path) -> tuple[list[Run], dict[Path, str]]:
    """Return the runs under a folder, oldest first and unverified, and why any are unreadable."""
    dated, unreadable = [], {}
    for path in _run_folders(folder, _DEPTH):
        try:
            run = open_run(path, verify=False)
            dated.append((_age(run), run))
        except InputError as error:
            unreadable[path] = error.cause
    return [run for _, run in sorted(dated, key=lambda pair: pair[0])], unreadable


def find_baselines(place: Path, run: Run, config: GateConfig) -> tuple[list[Run], list[Finding]]:
    """Open the baseline at `place`: one run, or the newest compatible runs in a folder of them."""
    if place.is_file() or _holds_run(place):
        return [open_run(place)], []
    others = [other for other in list_runs(place)[0] if _came_before(other, run)]
    wanted = config.window or 1
    compatible = (other for other in reversed(others) if _compatible(other, run, config))
    chosen = [open_run(other.path) for other in islice(compatible, wanted) if other.path]
    if chosen:
        short = f"The window is {wanted}, and {place} has {counted(len(chosen), 'compatible run')}."
        return chosen, [Finding("baseline", "pass", short)] if len(chosen) < wanted else []
    message = f"The baseline {place} does not exist yet, so nothing was compared."
    if others:
        message = (
            f"Nothing was compared: none of the {counted(len(others), 'earlier run')} in {place} "
            "has the same cases, a shared metric and few errors."
        )
    return [], [Finding("baseline", "warn", message)]


def _holds_run(folder: Path) -> bool:
    return any(os.access(folder / name, os.F_OK) for name in (INFO, MANIFEST))


def _run_folders(folder: Path, depth: int) -> Iterator[Path]:
    if _holds_run(folder):
        yield folder
    elif depth and os.access(folder, os.R_OK | os.X_OK) and folder.is_dir():
        for child in sorted(folder.iterdir()):
            if not child.name.startswith("."):
                yield from _run_folders(child, depth - 1)


def _age(run: Run) -> tuple[float, int]:
    """Order runs by when they were made. Within one second, by when they were sealed."""
    sealed = (run.path / MANIFEST).stat().st_mtime_ns if run.path else 2**63
    try:
        return datetime.fromisoformat(run.info.created).timestamp(), sealed
    except ValueError:
        raise InputError(run.path or INFO, None, "its date cannot be read.") from None


def _came_before(other: Run, run: Run) -> bool:
    itself = other.path and run.path and other.path.samefile(run.path)
    return not itself and _age(other) <= _age(run)


def _compatible(other: Run, run: Run, config: GateConfig) -> bool:
    if too_many_errors(other) or not other.summary.metrics.keys() & run.summary.metrics.keys():
        return False
    if not config.common_cases:
        return other.summary.cases == run.summary.cases and not find_mismatch(other, run)
    mismatch = find_mismatch(other, run)
    # Most cases must be shared, or a quick run on a handful would displace the real baseline.
    return len(mismatch.added) + len(mismatch.changed) <= run.summary.cases / 2
