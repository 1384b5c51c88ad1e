"""`ragmeter compare`."""

import argparse
from pathlib import Path

from ragmeter.api.comparing import compare
from ragmeter.cli import common, comparing, output
from ragmeter.data.comparison import Comparisons
from ragmeter.reports.comparison_tables import comparison_tables

FORMATS = ("text", "json", "markdown")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", type=Path, metavar="BASE", help="the run to compare with")
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="one or more candidates")
    comparing.add_shared(parser, FORMATS)


def run(args: argparse.Namespace) -> int:
    form = comparing.format_of(args)
    comparing.protect([args.base, *args.runs], [args.output])
    result = compare(
        args.base,
        *args.runs,
        common_cases=args.common_cases,
        detect=args.detect,
        texts=args.full or form == "markdown",
        config=common.read_config(args),
    )
    if form == "json":
        output.emit_json(result, args.output)
        return 0
    comparisons = result.comparisons if isinstance(result, Comparisons) else [result]
    blocks = [block for each in comparisons for block in comparison_tables(each, full=args.full)]
    output.emit_blocks(blocks, args.output, markdown=form == "markdown")
    return 0
