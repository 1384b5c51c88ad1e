"""`ragmeter run`."""

import argparse
from pathlib import Path

from ragmeter.cli import common, evaluating
from ragmeter.cli.plan import add_plan_flags, plan_of
from ragmeter.config.load import with_settings
from ragmeter.engine.planning import make_plan
from ragmeter.engine.resuming import EarlierRun, new_folder, newest_unfinished
from ragmeter.engine.running import run_plan
from ragmeter.errors import InputError
from ragmeter.store.run_writer import check_out


def configure(parser: argparse.ArgumentParser) -> None:
    add_plan_flags(parser)
    evaluating.add_saving(parser, "a new folder for the run; default: one under runs/")
    add = parser.add_argument
    add("--expect-plan", metavar="SHA256", help="refuse to run any other plan")
    add("--retry-errors", type=Path, metavar="RUN", help="call only the cases that failed in RUN")
    evaluating.add_gating(parser)


def run(args: argparse.Namespace) -> int:
    config = common.read_config(args, required=True)
    if args.out is None:
        args.out = newest_unfinished() if args.resume else new_folder(config.saved["name"])
    check_out(args.out, resume=args.resume)
    retry = args.retry_errors and EarlierRun(args.retry_errors)
    if retry is None:
        plan = plan_of(config, args)
    elif args.split or args.category or args.case or args.limit or args.trials or args.level:
        raise InputError("--retry-errors", None, "takes its cases and trials from the earlier run.")
    else:
        plan = make_plan(with_settings(config, trials=retry.info.trials), cases=retry.cases())
    if args.expect_plan is not None and args.expect_plan.strip().lower() != plan.sha256:
        cause = f"the plan is {plan.sha256}, not {args.expect_plan}. See `ragmeter plan`."
        raise InputError(config.origin, "--expect-plan", cause)
    options = evaluating.options_of(args)
    if args.level is None:
        return evaluating.show(run_plan(plan, options, retry), args)
    from ragmeter.levels import run_level

    return evaluating.show(run_level(plan, options), args)
