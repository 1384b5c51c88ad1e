"""`ragmeter feedback`."""

import argparse
from pathlib import Path

from ragmeter.cli import common, output
from ragmeter.config.load import config_from_dict
from ragmeter.config.sections import ReadOptions
from ragmeter.feedback import feedback, feedback_blocks


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "file", type=Path, metavar="FILE", help="thumbs and pairwise votes, or - for standard input"
    )
    add(
        "--export",
        type=Path,
        metavar="FILE",
        help="add the thumbs-down questions to this JSONL file of cases",
    )
    add("--start", type=Path, metavar="FILE", help="ratings to go on from, as --json prints them")
    add("--format", choices=("text", "markdown", "json"), default="text", help="default: text")
    common.add_json(parser)
    common.add_reading(parser)


def run(args: argparse.Namespace) -> int:
    flags = {key: value for key in ReadOptions.__struct_fields__ if (value := vars(args).get(key))}
    options = config_from_dict({"read": flags}).read
    found = feedback(args.file, dict(args.map or ()), options, args.start, args.export)
    output.warn(found.warnings)
    if args.json or args.format == "json":
        output.emit_json(found)
    else:
        output.emit_blocks(feedback_blocks(found), markdown=args.format == "markdown")
    return 0
