"""Judging a change: `compare`, `gate` and `comment`."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from ragmeter.cli import flags, output
from ragmeter.errors import InputError
from ragmeter.records.comparison import Comparison, Comparisons
from ragmeter.reports.comparison_blocks import comparison_blocks
from ragmeter.reports.junit import junit

_COMPARE_FORMATS = ("text", "json", "markdown", "html")
_GATE_FORMATS = ("text", "json", "markdown", "html", "junit")
# The formats that show the questions of flipped cases, which costs a second pass over the runs.
_WITH_TEXTS = ("markdown", "html")


def compare_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", type=Path, metavar="BASE", help="the run to compare with")
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="one or more candidates")
    _add_comparison_flags(parser, _COMPARE_FORMATS)


def compare_command(args: argparse.Namespace) -> int:
    from ragmeter.engine.compare import compare

    form = flags.format_of(args)
    result = compare(
        args.base,
        *args.runs,
        common_cases=args.common_cases,
        unpaired=args.unpaired,
        detect=args.detect,
        texts=args.full or form in _WITH_TEXTS,
        config=flags.read_config(args),
    )
    _write_comparison(result, form, args.output, args.full)
    return 0


def _threshold(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        if name.strip():
            return name.strip(), float(value)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not NAME=NUMBER, such as pass_rate=0.8")


def gate_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a saved run")
    _add_comparison_flags(parser, _GATE_FORMATS)
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="also write Markdown here")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML here")
    add = parser.add_argument_group("rules, which override the config's").add_argument
    add("--baseline", type=Path, metavar="RUN", help="a run, or a folder of runs")
    add("--window", type=flags.positive, metavar="N", help="average that folder's last N runs")
    add("--rule", choices=("significant", "drop"), help="default: significant")
    for flag, meaning in (("--min", "a floor"), ("--max", "a ceiling, also on latency or cost")):
        add(flag, type=_threshold, action="append", metavar="METRIC=X", help=meaning)
    add("--bound", choices=("interval", "mean"), help="what must meet them; default: interval")
    add("--min-scored-share", type=float, metavar="X", help="share of cases that need a score")


def gate_command(args: argparse.Namespace) -> int:
    from ragmeter.engine.compare import gate

    form = flags.format_of(args)
    for path in filter(None, (args.output, args.markdown, args.junit)):
        output.protect(path)  # before the first of them is written
    result = gate(
        args.run,
        args.baseline,
        texts=bool(args.full or args.markdown or form in _WITH_TEXTS),
        config=flags.read_config(args),
        min=args.min and dict(args.min),
        max=args.max and dict(args.max),
        bound=args.bound,
        min_scored_share=args.min_scored_share,
        window=args.window,
        common_cases=args.common_cases or None,
        unpaired=args.unpaired or None,
        rule=args.rule,
        detect=args.detect,
    )
    for extra in ("markdown", "junit"):
        if path := getattr(args, extra):
            _write_comparison(result, extra, path, args.full)
    _write_comparison(result, form, args.output, args.full)
    if form != "text" or args.output:
        output.warn(each.message for each in result.findings if each.status == "warn")
    return result.exit_code


def comment_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="Markdown, such as that of `gate --markdown`")
    add("--summary", action="store_true", help="write the job summary even if the comment works")
    add("--pr", type=flags.positive, metavar="NUMBER", help="default: the job's pull request")
    add("--key", default="ragmeter", metavar="NAME", help="keep a separate comment for each key")
    flags.add_json(parser)


def comment_command(args: argparse.Namespace) -> int:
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


def _add_comparison_flags(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    add = parser.add_argument
    flags.add_config(parser)
    add("--common-cases", action="store_true", help="compare only the cases that both runs have")
    add("--unpaired", action="store_true", help="test runs on different questions, such as logs")
    add("--detect", type=float, metavar="DROP", help="say how many cases this drop needs (0.05)")
    add("--full", action="store_true", help="list the flipped cases with both answers")
    flags.add_output(parser, formats)


def _write_comparison(
    result: Comparison | Comparisons, form: str, path: Path | None, full: bool
) -> None:
    comparisons = result.comparisons if isinstance(result, Comparisons) else [result]
    if form == "json":
        output.emit_json(result, path)
    elif form == "junit":
        output.write(junit(None, comparisons[0]), path)
    elif form == "html":
        from ragmeter.reports.html.pages import comparison_page

        output.write(comparison_page(comparisons), path)
    else:
        blocks = [block for each in comparisons for block in comparison_blocks(each, full=full)]
        output.emit_blocks(blocks, path, markdown=form == "markdown")
