"""`ragmeter plan`."""

import argparse

from ragmeter.cli import common, evaluating, output
from ragmeter.config.root import Config
from ragmeter.engine.plan import TargetPlan, describe_plan, make_plan
from ragmeter.reports.run_blocks import plan_blocks


def configure(parser: argparse.ArgumentParser) -> None:
    add_plan_flags(parser)
    common.add_json(parser)


def add_plan_flags(parser: argparse.ArgumentParser) -> None:
    """Add every flag that can change a plan's hash."""
    common.add_config(parser)
    parser.add_argument("--name", help="the run's name")
    common.add_metrics(parser)
    evaluating.add_selection(parser)
    common.add_reading(parser)


def plan_of(config: Config, args: argparse.Namespace) -> TargetPlan:
    selection = evaluating.selection_of(args)
    if args.level is None:
        return make_plan(config, selection)
    from ragmeter.levels.run import level_plan

    return level_plan(config, args.level, selection)


def run(args: argparse.Namespace) -> int:
    summary = describe_plan(plan_of(common.read_config(args, required=True), args))
    output.warn(summary.warnings)
    if args.json:
        output.emit_json(summary)
    else:
        output.emit_blocks(plan_blocks(summary))
    return 0
