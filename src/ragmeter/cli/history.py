"""`ragmeter history`."""

import argparse
from pathlib import Path

from ragmeter.ci.history import DEFAULT_WINDOW, history_blocks, read_history
from ragmeter.cli import common, output

FORMATS = ("text", "json", "markdown", "html")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, nargs="?", default=Path("runs"), metavar="DIR", help="default: runs")
    add("--last", type=common.positive, metavar="N", help="only the newest N runs")
    add(
        "--window",
        type=common.positive,
        default=DEFAULT_WINDOW,
        metavar="N",
        help=f"set the newest against the N runs before it; default: {DEFAULT_WINDOW}",
    )
    common.add_output(parser, FORMATS)


def run(args: argparse.Namespace) -> int:
    history = read_history(args.folder, window=args.window, last=args.last)
    output.warn(f"{folder} is left out: {why}" for folder, why in history.unreadable.items())
    form = common.format_of(args)
    if form == "json":
        output.emit_json(history, args.output)
    elif form == "html":
        from ragmeter.ci.history import history_page

        output.write(history_page(history), args.output)
    else:
        output.emit_blocks(history_blocks(history), args.output, markdown=form == "markdown")
    return 0
