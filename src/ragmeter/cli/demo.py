"""`ragmeter demo`."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from ragmeter.cli import common, output
from ragmeter.engine.plan import Options
from ragmeter.engine.report import Report
from ragmeter.project.demo import COMPARISON_PAGE, REPORT_PAGE, WORSE, Demo, free_folder, run_demo
from ragmeter.records.comparison import Comparison
from ragmeter.records.summary import Table
from ragmeter.reports.blocks import Block, Heading
from ragmeter.reports.comparison_blocks import blame_line, headline
from ragmeter.reports.run_blocks import run_blocks


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="a new folder; default: ragmeter-demo"
    )
    common.add_json(parser)


def run(args: argparse.Namespace) -> int:
    demo = run_demo(args.out or free_folder(), Options(progress=output.progress))
    output.warn(demo.baseline.summary.warnings)
    if args.json:
        runs = {name: getattr(demo, name).to_dict() for name in ("collected", "twins", "worse")}
        output.emit_json({**demo.baseline.to_dict(), **runs, "comparison": demo.comparison})
    else:
        output.emit_blocks(_story(demo))
    return 0


def _story(demo: Demo) -> Iterator[Block]:
    yield Heading("1. Does it work? The built-in pipeline answers questions on a product's manual.")
    yield from run_blocks(demo.baseline)
    yield Heading("2. Is it true? Another system's answers all cite a valid source.")
    yield _claims(demo.collected)
    yield Heading("3. Does it hold up? The same questions typed badly, or without their documents.")
    yield from _twin_tables(demo.twins)
    change = " and ".join(f"{key} = {value}" for key, value in WORSE.items())
    yield Heading(f"4. Did a change make it worse? The pipeline again, with {change}.")
    yield _regressions(demo.comparison)
    yield blame_line(demo.comparison) or "No stage is to blame."
    yield (
        f"Open {demo.folder / REPORT_PAGE} and {demo.folder / COMPARISON_PAGE} in a browser.\n"
        f"The project is in {demo.folder}. There, try: ragmeter run --level standard"
    )


def _regressions(comparison: Comparison) -> Table:
    rows = [
        {
            "regressed": name,
            "before": change.base,
            "after": change.candidate,
            "difference": {"mean": change.difference, "low": change.low, "high": change.high},
        }
        for name, change in comparison.metrics.items()
        if change.verdict == "regressed"
    ]
    return Table(headline(comparison), rows)


def _twin_tables(report: Report) -> Iterator[Table]:
    sections = report.summary.sections
    drops = sections["robustness"].rows
    yield Table("", [{"twin": row["kind"], "drop in pass rate": row["drop"]} for row in drops])
    yield Table("", sections["abstention"].rows)


def _claims(report: Report) -> Table:
    if reason := report.summary.not_run.get("grounded"):
        return Table("grounded", not_run=reason)
    rows = [
        {
            "answer": record.response.answer,
            "citation": "valid" if result.checks["citation_validity"] else "invalid",
            "grounded": result.scores["grounded"],
            "outcome": result.diagnosis or result.outcome,
        }
        for _, record, result in report.trials()
    ]
    return Table("", rows, "\n".join(f"{each.id}: {each.reason}" for each in report.summary.worst))
