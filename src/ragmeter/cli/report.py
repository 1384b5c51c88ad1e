"""`ragmeter report`."""

import argparse
from itertools import dropwhile, takewhile
from pathlib import Path

from ragmeter.cli import common, output
from ragmeter.engine.report import Report, load, regroup
from ragmeter.errors import InputError
from ragmeter.reports.export import json_chunks
from ragmeter.sweep.result import RESULT, is_sweep, open_sweep

FORMATS = ("text", "json", "markdown", "html", "junit", "csv", "prometheus")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a saved run or sweep")
    common.add_output(parser, FORMATS)
    add("--full", action="store_true", help="add slices, the worst cases and the stages' times")
    add("--by", action="append", default=[], metavar="FIELD", help="slice by a field of the cases")
    add("--case", metavar="ID", help="show one case in full")
    add("--interval", choices=("gaffke", "bootstrap"), help="default: the run's own method")


def run(args: argparse.Namespace) -> int:
    form = common.format_of(args)
    if is_sweep(args.run):
        _show_sweep(args, form)
        return 0
    report = load(args.run)
    if args.case is not None:
        _show_case(report, args, form)
        return 0
    if args.by or args.interval:
        report = regroup(report, args.by, args.interval)
    if form in ("text", "markdown"):
        _show_blocks(report, args, markdown=form == "markdown")
    elif form == "json":
        output.write(json_chunks(report), args.output)
    elif form == "csv":
        from ragmeter.reports.export import csv_chunks

        output.write(csv_chunks(report), args.output, bom=True)
    elif form == "junit":
        from ragmeter.reports.junit import junit

        output.write(junit(report, report.gate), args.output)
    elif form == "html":
        from ragmeter.reports.html.pages import run_page

        output.write(run_page(report), args.output)
    else:
        from ragmeter.reports.prometheus import exposition

        output.write([exposition([report])], args.output)
    return 0


def _show_blocks(report: Report, args: argparse.Namespace, *, markdown: bool) -> None:
    from ragmeter.reports.run_blocks import run_blocks, slice_table

    full = args.full or markdown
    if not full:
        output.warn(report.summary.warnings)
    slices = [slice_table(name, report.summary.slices[name]) for name in args.by]
    blocks = [*run_blocks(report, full=full), *slices]
    output.emit_blocks(blocks, args.output, markdown=markdown)


def _show_case(report: Report, args: argparse.Namespace, form: str) -> None:
    from ragmeter.reports.case_blocks import case_blocks

    rest = dropwhile(lambda trial: trial[0].id != args.case, report.trials())
    trials = list(takewhile(lambda trial: trial[0].id == args.case, rest))
    if not trials:
        raise InputError(args.run, None, f'no case has the id "{args.case}".')
    if form == "json":
        listed = [{"record": record, "result": result} for _, record, result in trials]
        output.emit_json({"format": 1, "case": trials[0][0], "trials": listed}, args.output)
    elif form in ("text", "markdown"):
        output.emit_blocks(case_blocks(trials), args.output, markdown=form == "markdown")
    else:
        raise InputError("--case", None, "works with the formats text, markdown and json.")


def _show_sweep(args: argparse.Namespace, form: str) -> None:
    from ragmeter.sweep.result import sweep_tables

    sweep = open_sweep(args.run)
    if args.case or args.by or args.interval or form not in ("text", "markdown", "json", "html"):
        one = args.run / sweep.variants[0].run
        raise InputError(args.run, None, f"is a sweep. For this, name one of its runs, as {one}.")
    if args.output and args.output.resolve() == (args.run / RESULT).resolve():
        raise InputError(args.output, None, "is the sweep's result. Choose another name.")
    if form == "json":
        output.emit_json(sweep, args.output)
    elif form == "html":
        from ragmeter.sweep.result import sweep_page

        output.write(sweep_page(sweep), args.output)
    else:
        output.warn(sweep.warnings)
        output.emit_blocks(sweep_tables(sweep), args.output, markdown=form == "markdown")
