"""The flags that several commands share, and turning them into a config."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ragmeter.cli import output
from ragmeter.config.load import DEFAULT_PATH, config_from_dict, load_config, with_settings
from ragmeter.config.root import Config
from ragmeter.config.sections import ReadOptions

_FORMAT_BY_ENDING = {
    ".csv": "csv",
    ".html": "html",
    ".json": "json",
    ".md": "markdown",
    ".prom": "prometheus",
    ".xml": "junit",
}


def positive(text: str) -> int:
    """Read a whole number of 1 or more, for argparse."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _names(text: str) -> list[str]:
    if not (names := [name.strip() for name in text.split(",") if name.strip()]):
        raise argparse.ArgumentTypeError("name at least one metric")
    return names


def _pair(text: str) -> tuple[str, str]:
    field, _, column = text.partition("=")
    if not field or not column:
        raise argparse.ArgumentTypeError(f"{text!r} is not FIELD=COLUMN")
    return field.strip(), column


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-c", "--config", type=Path, metavar="FILE", help=f"default: {DEFAULT_PATH}"
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def add_metrics(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--metrics", type=_names, action="extend", metavar="A,B", help="the metrics to score"
    )


def add_map(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--map",
        type=_pair,
        action="append",
        metavar="FIELD=COLUMN",
        help="take a field from a column",
    )


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading files")
    add_map(group)
    group.add_argument("--encoding", metavar="NAME", help="such as cp1251")
    group.add_argument("--delimiter", metavar="CHAR", help='between the cells of a row, or "tab"')
    group.add_argument(
        "--list-separator",
        metavar="TEXT",
        help='between the items of a list in one cell, or "none"',
    )
    group.add_argument("--sheet", metavar="NAME", help="a workbook's sheet or a data set's split")


def add_format(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    parser.add_argument("--format", choices=formats, help="default: by --output's ending, or text")
    parser.set_defaults(formats=formats)


def add_output(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    add = parser.add_argument
    add_format(parser, formats)
    add_json(parser)
    add("-o", "--output", type=Path, metavar="FILE", help="write here, not to standard output")


def format_of(args: argparse.Namespace) -> str:
    implied = _FORMAT_BY_ENDING.get(args.output.suffix.lower(), "") if args.output else ""
    return "json" if args.json else args.format or (implied if implied in args.formats else "text")


def read_config(args: argparse.Namespace, *, required: bool = False) -> Config:
    """Load `-c`, or ragmeter.toml if it is there or required, and let the flags override it."""
    path = args.config or DEFAULT_PATH
    config = load_config(path) if args.config or required or path.exists() else config_from_dict({})
    return with_flags(config, args)


def with_flags(config: Config, args: argparse.Namespace) -> Config:
    given: dict[str, Any] = {key: value for key, value in vars(args).items() if value is not None}
    changes: dict[str, Any] = {
        key: given[key] for key in ("name", "metrics", "trials") if key in given
    }
    if "map" in given:
        changes["columns"] = config.columns | dict(given["map"])
    if "responses" in given:  # a flag's path starts at the working folder, not at the config's
        given["responses"] = str(given["responses"].absolute())
    if reading := {key: given[key] for key in ReadOptions.__struct_fields__ if key in given}:
        changes["read"] = config.written.get("read", {}) | reading
    config = with_settings(config, **changes)
    output.secrets.append(config.secrets)
    return config
