"""What `compare`, `gate` and `history` share."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

from ragmeter.cli import common
from ragmeter.errors import InputError
from ragmeter.store.run_folder import is_finished, owns


def add_formats(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    add = parser.add_argument
    add("--format", choices=formats, default="text", help="default: text")
    common.add_json(parser)
    add("-o", "--output", type=Path, metavar="FILE", help="write here, not to standard output")


def add_shared(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    add = parser.add_argument
    common.add_config(parser)
    add("--common-cases", action="store_true", help="compare only the cases that both runs have")
    add("--detect", type=float, metavar="DROP", help="say how many cases this drop needs (0.05)")
    add("--full", action="store_true", help="list the flipped cases with both answers")
    add_formats(parser, formats)


def format_of(args: argparse.Namespace) -> str:
    return "json" if args.json else str(args.format)


def protect(runs: Iterable[Path | None], outputs: Sequence[Path | None]) -> None:
    """Refuse to write over a file of a run."""
    for folder in filter(None, runs):
        for path in filter(None, outputs):
            if is_finished(folder) and owns(folder, path):
                cause = "is part of the run, which never changes. Choose another name."
                raise InputError(path, None, cause)
