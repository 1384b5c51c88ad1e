"""A checker's folder: checker.json, and the reader's weights that it names."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ragmeter.errors import InputError

MANIFEST = "checker.json"
CHECKER_FORMAT = 1
DEFAULT_CHECKER = Path(__file__).with_name("default_checker")

Signals = dict[str, float]


class ReaderFiles(Struct, frozen=True):
    """The hub model that the reader was tuned from, and the file that holds the changes."""

    base: str
    changes: Annotated[str, Meta(pattern=r"^[\w-][\w.-]*$")]


class Weights(Struct, frozen=True):
    """For each way of checking a claim, the weights that turn its signals into log odds."""

    statement: Signals
    polar: Signals
    entailment_alone: Signals


class Manifest(Struct, frozen=True, kw_only=True):
    """What a checker is made of.

    `languages` are those that the reader knows, by their English names. A claim passes from the
    probability `threshold`. `entailment` is the digest of the model that the weights were fitted
    with.
    """

    format: int = CHECKER_FORMAT
    languages: list[str]
    threshold: Annotated[float, Meta(gt=0, lt=1)] = 0.5
    reader: ReaderFiles
    entailment: str
    weights: Weights

    def write(self, folder: Path) -> None:
        text = msgspec.json.format(msgspec.json.encode(self), indent=2)
        (folder / MANIFEST).write_bytes(text + b"\n")


class _Versioned(Struct):
    format: int


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        data = path.read_bytes()
        if (found := msgspec.json.decode(data, type=_Versioned).format) > CHECKER_FORMAT:
            cause = (
                f"the checker has format {found}, and this ragmeter reads up to {CHECKER_FORMAT}"
            )
            raise InputError(path, None, f"{cause}. Upgrade ragmeter.")
        manifest = msgspec.json.decode(data, type=Manifest)
        (folder / manifest.reader.changes).stat()
    except (OSError, msgspec.DecodeError) as error:
        advice = "Name a folder that `calibrate --fit` wrote, or module:object, under [models]."
        raise InputError(path, None, f"this is no checker ({error}). {advice}") from None
    return manifest


def checker_files(folder: Path) -> dict[str, Path]:
    """Return the files that make up a checker, by name."""
    return {name: folder / name for name in (MANIFEST, read_manifest(folder).reader.changes)}


def weighted(weights: Mapping[str, float], signals: Mapping[str, float]) -> float:
    """Return the log odds. A signal that was not measured, or has no weight, adds nothing."""
    return weights["bias"] + sum(weights.get(name, 0) * value for name, value in signals.items())


def probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-max(log_odds, -50)))
