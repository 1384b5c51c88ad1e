"""`ragmeter run`."""

import argparse
from pathlib import Path

from ragmeter.cli import common, evaluating
from ragmeter.cli.plan import add_plan_flags, plan_of
from ragmeter.engine.resume import plan_retry
from ragmeter.engine.run import run_plan
from ragmeter.errors import InputError
from ragmeter.store.run_folder import check_out, new_folder, newest_unfinished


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
    if args.retry_errors is None:
        plan = plan_of(config, args)
    elif args.split or args.category or args.case or args.limit or args.trials or args.level:
        raise InputError("--retry-errors", None, "takes its cases and trials from the earlier run.")
    else:
        plan = plan_retry(config, args.retry_errors)
    if args.expect_plan is not None and args.expect_plan.strip().lower() != plan.sha256:
        cause = f"the plan is {plan.sha256}, not {args.expect_plan}. See `ragmeter plan`."
        raise InputError(config.origin, "--expect-plan", cause)
    options = evaluating.options_of(args)
    with evaluating.prompt_timing([plan]):
        if args.level is None:
            return evaluating.show(run_plan(plan, options), args)
        from ragmeter.levels.run import run_level

        return evaluating.show(run_level(plan, options), args)
