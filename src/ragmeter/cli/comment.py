"""`ragmeter comment`."""

import argparse
import os
from pathlib import Path

from ragmeter.cli import common, output
from ragmeter.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="Markdown, such as that of `gate --markdown`")
    add("--summary", action="store_true", help="write the job summary even if the comment works")
    add("--pr", type=common.positive, metavar="NUMBER", help="default: the job's pull request")
    add("--key", default="ragmeter", metavar="NAME", help="keep a separate comment for each key")
    common.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from ragmeter.ci.github import publish, read_report

    delivery = publish(
        read_report(args.file),
        os.environ,
        key=args.key,
        number=args.pr,
        always_summary=args.summary,
    )
    problem = (delivery.problem or "").rstrip(".")
    if not delivery.comment and not delivery.summary:
        cause = f"was not posted: {problem}. GITHUB_STEP_SUMMARY is not set either, or is full."
        raise InputError(args.file, None, cause)
    if problem:
        output.say(f"No comment was written: {problem}. The report is in the job summary.")
    if args.json:
        output.emit_json(delivery)
    elif delivery.comment:
        output.emit(f"The comment was {delivery.comment}.")
    return 0
