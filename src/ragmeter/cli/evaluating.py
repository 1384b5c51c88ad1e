"""What `plan`, `run`, `score` and `replay` share: their flags and their ending."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ragmeter.cli import common, output
from ragmeter.engine.dataset import Selection
from ragmeter.engine.plan import Options, TargetPlan
from ragmeter.engine.report import Report
from ragmeter.reports.export import json_chunks


def add_selection(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("choosing cases").add_argument
    add("--split", action="append", metavar="NAME", help="only this split; may be repeated")
    add("--include-held-out", action="store_true", help="also run the held-out cases")
    add("--category", action="append", metavar="NAME", help="only this category; may be repeated")
    add("--case", action="append", metavar="ID", help="only this case; may be repeated")
    add("--limit", type=common.positive, metavar="N", help="only the first N cases")
    add("--trials", type=common.positive, metavar="N", help="ask each question N times")
    add("--level", choices=("quick", "standard", "deep"), help="how much of the suite to run")


def selection_of(args: argparse.Namespace) -> Selection:
    return Selection(
        args.split or (), args.include_held_out, args.category or (), args.case or (), args.limit
    )


def add_saving(parser: argparse.ArgumentParser, out_help: str) -> None:
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help=out_help)
    add("--resume", action="store_true", help="go on with an unfinished run")
    add("--scheduler", metavar="ADDRESS", help='score on a Dask cluster, or "local"')
    common.add_json(parser)


def add_gating(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("gating").add_argument
    add("--baseline", type=Path, metavar="RUN", help="fail on a regression from this run")
    add("--common-cases", action="store_true", help="compare only the cases that both runs have")


def options_of(args: argparse.Namespace) -> Options:
    return Options(
        out=args.out,
        resume=args.resume,
        gated=hasattr(args, "baseline"),
        baseline=getattr(args, "baseline", None),
        common_cases=getattr(args, "common_cases", False),
        scheduler=args.scheduler,
        progress=output.progress,
    )


@contextmanager
def prompt_timing(plans: Iterable[TargetPlan]) -> Iterator[None]:
    """Let the thread that times a remote target's calls interrupt scoring within 50 microseconds.

    Python's own 5 ms would be added to a latency several times over. The setting holds for the
    whole process, so only the command changes it.
    """
    before = sys.getswitchinterval()
    if not any(plan.target.in_process for plan in plans):
        sys.setswitchinterval(0.00005)
    try:
        yield
    finally:
        sys.setswitchinterval(before)


def show(report: Report, args: argparse.Namespace) -> int:
    """Print a fresh report, say why it could not measure if so, and return the exit code."""
    summary = report.summary
    output.warn(summary.warnings)
    if args.json:
        output.write(json_chunks(report))
    else:
        from ragmeter.reports.run_blocks import run_blocks

        saved = f"Saved in {report.path}. For more: ragmeter report {report.path} --full"
        output.emit_blocks([*run_blocks(report), *([saved] if report.path else [])])
    # The text has listed the errors' causes already.
    cause = (
        f" The commonest cause: {next(iter(summary.error_causes))}"
        if summary.error_causes and args.json
        else ""
    )
    if summary.stopped:
        advice = (
            f" To go on, repeat the command with --out {args.out} --resume." if args.out else ""
        )
        output.say(f"ragmeter: stopped early: {summary.stopped.rstrip('.')}.{advice}{cause}")
    elif report.too_many_errors:
        share = f"{summary.error_cases:,} of {summary.cases:,} cases had an error"
        output.say(
            f"ragmeter: could not measure: {share}, more than max_error_share allows.{cause}"
        )
    return report.exit_code
