"""`ragmeter score`."""

import argparse
from pathlib import Path

from ragmeter.cli import common, evaluating
from ragmeter.engine.plan import plan_rows, plan_trec
from ragmeter.engine.run import run_plan
from ragmeter.errors import InputError
from ragmeter.store.run_folder import check_out


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="rows that each hold a case and its response, or -")
    add("--qrels", type=Path, metavar="FILE", help="TREC judgments, in place of FILE")
    add("--trec-run", type=Path, metavar="FILE", help="the TREC run to score against them")
    add("--responses", type=Path, metavar="FILE", help="the responses, if FILE holds only cases")
    common.add_config(parser)
    add("--name", help="the run's name")
    common.add_metrics(parser)
    evaluating.add_saving(parser, "save the run in this new folder")
    evaluating.add_gating(parser)
    common.add_reading(parser)


def run(args: argparse.Namespace) -> int:
    given = (args.file is not None, args.qrels is not None, args.trec_run is not None)
    if given not in ((True, False, False), (False, True, True)):
        raise InputError("score", None, "give either FILE, or both --qrels and --trec-run.")
    config, options = common.read_config(args), evaluating.options_of(args)
    check_out(args.out, resume=args.resume)
    if args.file is None:
        plan = plan_trec(config, args.qrels, args.trec_run)
    else:
        plan = plan_rows(config, args.file)
    return evaluating.show(run_plan(plan, options), args)
