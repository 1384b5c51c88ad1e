"""A sweep's folder: one ordinary run for each variant, and the result in sweep.json."""

import os
from pathlib import Path

from ragmeter.errors import InputError
from ragmeter.records.sweep import Sweep
from ragmeter.store.files import pretty_json, write_atomic
from ragmeter.store.run_folder import read_json

RESULT = "sweep.json"


def is_sweep(folder: Path) -> bool:
    return (folder / RESULT).is_file()


def open_sweep(path: str | os.PathLike[str]) -> Sweep:
    folder = Path(path)
    if not is_sweep(folder):
        raise InputError(folder, None, f"is not a finished sweep: it has no {RESULT}.")
    return read_json(folder / RESULT, Sweep)


def save_sweep(folder: Path, sweep: Sweep) -> None:
    write_atomic(folder / RESULT, pretty_json(sweep))
