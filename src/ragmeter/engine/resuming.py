"""Going on from an earlier run: resuming it, or asking again where it failed."""

import os
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from ragmeter.engine.freezing import Frozen, freeze
from ragmeter.engine.planning import LIMITS, Plan
from ragmeter.errors import InputError
from ragmeter.records.response import Record
from ragmeter.records.run import RunInfo
from ragmeter.store.ledger import Progress
from ragmeter.store.run_folder import CASES, INFO, SavedRows, is_finished, open_run, read_json

RUNS = Path("runs")


def new_folder(name: str | None, parent: Path = RUNS) -> Path:
    """Return a folder name that sorts by time and that no other process will pick."""
    slug = re.sub(r"[^\w-]+", "-", name or "").strip("-")[:40]
    parts = [datetime.now().strftime("%Y%m%d-%H%M%S"), slug, os.urandom(2).hex()]
    return parent / "-".join(filter(None, parts))


def newest_unfinished(parent: Path = RUNS) -> Path:
    """Return the run that `--resume` means when it names none."""
    folders = [info.parent for info in parent.glob(f"*/{INFO}") if not is_finished(info.parent)]
    if not folders:
        raise InputError(parent, None, "holds no unfinished run. Name one with --out.")
    return max(folders, key=lambda folder: read_json(folder / INFO, RunInfo).created)


def plan_changes(earlier: RunInfo, plan: Plan) -> list[str]:
    """Name what differs between an earlier run's plan and this one, apart from the limits."""
    changes = ["the cases"] * (earlier.cases_sha256 != plan.frozen.cases.sha256)
    changes += ["the level"] * (earlier.level != plan.level)
    for key in _differing(earlier.fingerprints, plan.fingerprints):
        if key == "config":
            differing = _differing(earlier.config, plan.config.saved)
            keys = [name for name in differing if not name.endswith(LIMITS)]
            changes.append(f"the config ({', '.join(keys) or 'a variable in [target]'})")
        else:
            changes.append(f"the {key.replace(':', ' ')}")
    return changes


def _differing(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    keys = []
    for key in sorted(before.keys() | after.keys()):
        old, new = before.get(key), after.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            keys += [f"{key}.{inner}" for inner in _differing(old, new)]
        elif old != new:
            keys.append(key)
    return keys


def resumed_info(folder: Path, plan: Plan) -> RunInfo | None:
    """Return how the run in a folder began, refusing a changed plan. None if it never began."""
    if not (folder / INFO).exists():
        return None
    earlier = read_json(folder / INFO, RunInfo)
    if earlier.kind != "run":
        raise InputError(folder, None, f"was made by `ragmeter {earlier.kind}`, not by `run`.")
    if changes := plan_changes(earlier, plan):
        raise InputError(
            folder,
            None,
            f"cannot be resumed, because the plan changed: {'; '.join(changes)}. "
            "Undo the change, or start a new run.",
        )
    return earlier


class EarlierRun:
    """A run, finished or not, whose good responses a new run takes over."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if is_finished(folder) or not (folder / INFO).exists():
            self.info = open_run(folder).info
        else:
            self.info = read_json(folder / INFO, RunInfo)

    def cases(self) -> Frozen:
        frozen = freeze(SavedRows(self.folder).cases())
        if not is_finished(self.folder) and frozen.cases.sha256 != self.info.cases_sha256:
            cause = "does not hold all of the run's cases. Go on with --resume, which rewrites it."
            raise InputError(self.folder / CASES, None, cause)
        frozen.name = self.info.cases_name
        return frozen

    def good_records(self, calls: int) -> Iterator[Record | None]:
        """Yield each call's record, or None where it failed or was never made."""
        if is_finished(self.folder):
            records: Iterator[Record | None] = SavedRows(self.folder).records()
        else:
            records = map(Progress(self.folder, calls).record, range(calls))
        return (each if each and each.response.error is None else None for each in records)
