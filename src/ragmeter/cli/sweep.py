"""`ragmeter sweep`."""

import argparse
from pathlib import Path
from shutil import get_terminal_size
from typing import Any

from ragmeter.cli import common, evaluating, output
from ragmeter.engine.dataset import Selection
from ragmeter.engine.plan import Options, describe_plan
from ragmeter.errors import InputError
from ragmeter.records.summary import Table
from ragmeter.store.run_folder import check_out, new_folder
from ragmeter.sweep.result import sweep_tables
from ragmeter.sweep.run import SweepPlan, plan_sweep, run_sweep

_WIDE = 140  # columns


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_config(parser)
    common.add_metrics(parser)
    add = parser.add_argument
    add("--category", action="append", metavar="NAME", help="only this category; may be repeated")
    add("--limit", type=common.positive, metavar="N", help="only the first N development cases")
    add("--trials", type=common.positive, metavar="N", help="ask each question N times")
    add("--plan", action="store_true", help="only list the variants and their calls, offline")
    add("--confirm", action="store_true", help="then run the winner once on the held-out cases")
    add("--out", type=Path, metavar="DIR", help="a new folder; default: one under runs/")
    add("--resume", action="store_true", help="go on with the sweep in --out, or show it again")
    common.add_format(parser, ("text", "markdown", "html"))
    add("--output", type=Path, metavar="FILE", help="write the result here, not to the terminal")
    common.add_json(parser)


def run(args: argparse.Namespace) -> int:
    config = common.read_config(args, required=True)
    args.format = common.format_of(args)
    if args.resume and args.out is None:
        raise InputError("--resume", None, "needs --out, the folder of the sweep to go on with.")
    args.out = args.out or new_folder(f"sweep {config.saved['name'] or ''}")
    if not args.plan:
        check_out(args.out, resume=args.resume)
    planned = plan_sweep(config, Selection(categories=args.category or (), limit=args.limit))
    output.secrets += [variant.config.secrets for variant in planned.variants]
    if args.plan:
        rows = _planned_rows(planned)
        _show({"format": 1, "variants": rows}, [Table("Planned variants", rows)], args)
        return 0
    options = Options(out=args.out, resume=args.resume, gated=False, progress=output.progress)
    with evaluating.prompt_timing(planned.plans):
        sweep = run_sweep(planned, options, confirm=args.confirm, starting=output.say)
    output.warn(sweep.warnings)
    if args.format == "html":
        from ragmeter.sweep.result import sweep_page

        output.write(sweep_page(sweep), args.output)
    else:
        narrow = args.output is not None or get_terminal_size().columns < _WIDE
        _show(sweep.to_dict(), sweep_tables(sweep, folded=narrow and args.format == "text"), args)
    output.say(f"Saved in {args.out}, with an ordinary run for each variant.")
    return 0 if sweep.measured else 3


def _planned_rows(planned: SweepPlan) -> list[dict[str, Any]]:
    plans = list(map(describe_plan, planned.plans))
    output.warn(dict.fromkeys(warning for plan in plans for warning in plan.warnings))
    return [
        {
            "variant": plan.name,
            "cases": plan.cases,
            "call cap": plan.call_cap,
            "estimated cost": plan.estimate.cost,
        }
        for plan in plans
    ]


def _show(data: dict[str, Any], tables: list[Table], args: argparse.Namespace) -> None:
    if args.json:
        output.emit_json(data, args.output)
    else:
        output.emit_blocks(tables, args.output, markdown=args.format == "markdown")
