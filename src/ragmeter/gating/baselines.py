"""Finding saved runs under a folder, and the ones among them that can serve as a baseline."""

import os
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from ragmeter.config.sections import GateConfig
from ragmeter.errors import InputError
from ragmeter.gating.pairing import find_mismatch
from ragmeter.records.comparison import Finding
from ragmeter.records.run import Run
from ragmeter.store.run_folder import INFO, MANIFEST, is_finished, open_run
from ragmeter.text.safe import counted

# Deep enough for runs/SWEEP/VARIANT, and for one folder per branch above that.
_DEPTH = 3


def list_runs(folder: Path) -> tuple[list[Run], dict[Path, str]]:
    """Return the runs under a folder, oldest first and unverified, and why any are unreadable."""
    runs, unreadable = [], {}
    for path in run_folders(folder):
        try:
            runs.append(open_run(path, verify=False))
        except InputError as error:
            unreadable[path] = error.cause
    return sorted(runs, key=lambda run: run.info.created), unreadable  # all dates are ISO, in UTC


def is_one_run(place: Path) -> bool:
    """Tell whether a path stands for a single run, sound or not, and not for a folder of runs."""
    return any(os.access(place / name, os.F_OK) for name in (INFO, MANIFEST))


def find_baselines(place: Path, run: Run, config: GateConfig) -> tuple[list[Run], list[Finding]]:
    """Open the baseline at `place`: one run, or the newest compatible runs in a folder of them."""
    being_written = _is_at(run, place) and not is_finished(place)
    if place.is_file() or (is_one_run(place) and not being_written):
        return [open_run(place)], []
    others = [other for other in list_runs(place)[0] if not _is_at(other, run.path)]
    wanted = config.window or 1
    compatible = (other for other in reversed(others) if _compatible(other, run, config))
    chosen = [open_run(other.path) for other in islice(compatible, wanted) if other.path]
    if chosen:
        short = f"The window is {wanted}, and {place} has {counted(len(chosen), 'compatible run')}."
        return chosen, [Finding("baseline", "pass", short)] if len(chosen) < wanted else []
    message = f"The baseline {place} does not exist yet, so nothing was compared."
    if not place.exists() and place.parent.is_dir():
        near = (each.name for each in place.parent.iterdir() if not _is_at(run, each))
        if close := get_close_matches(place.name, list(near), n=1, cutoff=0.8):
            message += f" Did you mean {place.parent / close[0]}?"
    if others:
        message = (
            f"Nothing was compared: {place} has no earlier run with the same cases, a shared "
            "metric and few errors."
        )
    return [], [Finding("baseline", "warn", message)]


def run_folders(folder: Path, depth: int = _DEPTH) -> Iterator[Path]:
    """Yield every run's folder, finished or not."""
    if is_one_run(folder):
        yield folder
    elif depth and os.access(folder, os.R_OK | os.X_OK) and folder.is_dir():
        for child in sorted(folder.iterdir()):
            if not child.name.startswith("."):
                yield from run_folders(child, depth - 1)


def _is_at(run: Run, place: Path | None) -> bool:
    return run.path is not None and place is not None and run.path.resolve() == place.resolve()


def _compatible(other: Run, run: Run, config: GateConfig) -> bool:
    shared = other.summary.metrics.keys() & run.summary.metrics.keys()
    if other.info.created > run.info.created or other.too_many_errors or not shared:
        return False
    if not config.common_cases:
        return other.summary.cases == run.summary.cases and not find_mismatch(other, run)
    mismatch = find_mismatch(other, run)
    # Most cases must be shared, or a quick run on a handful would displace the real baseline.
    return len(mismatch.added) + len(mismatch.changed) <= run.summary.cases / 2
