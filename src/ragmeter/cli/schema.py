"""`ragmeter schema`."""

import argparse
from pathlib import Path

from ragmeter.cli import output
from ragmeter.config.root import Config
from ragmeter.config.schema import config_schema
from ragmeter.metrics.registry import catalogue


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: standard output"
    )


def run(args: argparse.Namespace) -> int:
    names = [metric.name.replace("@k", "@5") for metric in catalogue(Config())]
    output.emit_json(config_schema([name for name in names if "<" not in name]), args.output)
    return 0
