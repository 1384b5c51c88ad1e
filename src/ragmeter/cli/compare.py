"""`ragmeter compare`."""

import argparse
from pathlib import Path

from ragmeter.cli import common, comparing
from ragmeter.engine.compare import compare

FORMATS = ("text", "json", "markdown", "html")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", type=Path, metavar="BASE", help="the run to compare with")
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="one or more candidates")
    comparing.add_shared(parser, FORMATS)


def run(args: argparse.Namespace) -> int:
    form = common.format_of(args)
    result = compare(
        args.base,
        *args.runs,
        common_cases=args.common_cases,
        detect=args.detect,
        texts=args.full or form in comparing.WITH_TEXTS,
        config=common.read_config(args),
    )
    comparing.write(result, form, args.output, args.full)
    return 0
