"""`ragmeter calibrate`."""

import argparse
from contextlib import suppress
from math import isfinite
from pathlib import Path

from ragmeter.cli import common, output
from ragmeter.review.calibration import calibrate
from ragmeter.review.calibration_blocks import calibration_blocks
from ragmeter.store.run_folder import open_run


def _criterion(text: str) -> tuple[str, str]:
    metric, _, criterion = text.partition("=")
    if not metric or not criterion:
        raise argparse.ArgumentTypeError(f"{text!r} is not METRIC=CRITERION")
    return metric, criterion


def _threshold(text: str) -> tuple[str, float]:
    metric, _, value = text.partition("=")
    with suppress(ValueError):
        if isfinite(number := float(value)):
            return metric, number
    raise argparse.ArgumentTypeError(f"{text!r} is not METRIC=NUMBER")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a saved run")
    add(
        "--reviews",
        type=Path,
        metavar="PATH",
        help="a review file, or another run of the same answers; default: the run's own",
    )
    add(
        "--against",
        type=_criterion,
        action="append",
        default=[],
        metavar="METRIC=CRITERION",
        help="compare a metric with this criterion",
    )
    add(
        "--threshold",
        type=_threshold,
        action="append",
        default=[],
        metavar="METRIC=X",
        help="the score at which a metric says yes",
    )
    add("--full", action="store_true", help="list every disagreement")
    add("--format", choices=("text", "markdown", "json"), default="text", help="default: text")
    common.add_json(parser)


def run(args: argparse.Namespace) -> int:
    found = calibrate(open_run(args.run), args.reviews, dict(args.against), dict(args.threshold))
    output.warn(found.warnings)
    if args.json or args.format == "json":
        output.emit_json(found)
    else:
        blocks = calibration_blocks(found, full=args.full)
        output.emit_blocks(blocks, markdown=args.format == "markdown")
    return 0
