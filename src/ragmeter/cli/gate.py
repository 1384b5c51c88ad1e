"""`ragmeter gate`."""

import argparse
from pathlib import Path

from ragmeter.cli import common, comparing, output
from ragmeter.engine.compare import gate

FORMATS = ("text", "json", "markdown", "html", "junit")


def _threshold(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        if name.strip():
            return name.strip(), float(value)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not NAME=NUMBER, such as pass_rate=0.8")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a saved run")
    comparing.add_shared(parser, FORMATS)
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="also write Markdown here")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML here")
    add = parser.add_argument_group("rules, which override the config's").add_argument
    add("--baseline", type=Path, metavar="RUN", help="a run, or a folder of runs")
    add("--window", type=common.positive, metavar="N", help="average that folder's last N runs")
    add("--rule", choices=("significant", "drop"), help="default: significant")
    for flag, meaning in (("--min", "a floor"), ("--max", "a ceiling, also on latency or cost")):
        add(flag, type=_threshold, action="append", metavar="METRIC=X", help=meaning)
    add("--bound", choices=("interval", "mean"), help="what must meet them; default: interval")
    add("--min-scored-share", type=float, metavar="X", help="share of cases that need a score")


def run(args: argparse.Namespace) -> int:
    form = common.format_of(args)
    for path in filter(None, (args.output, args.markdown, args.junit)):
        output.protect(path)  # before the first of them is written
    result = gate(
        args.run,
        args.baseline,
        texts=bool(args.full or args.markdown or form in comparing.WITH_TEXTS),
        config=common.read_config(args),
        min=args.min and dict(args.min),
        max=args.max and dict(args.max),
        bound=args.bound,
        min_scored_share=args.min_scored_share,
        window=args.window,
        common_cases=args.common_cases or None,
        rule=args.rule,
        detect=args.detect,
    )
    for extra in ("markdown", "junit"):
        if path := getattr(args, extra):
            comparing.write(result, extra, path, args.full)
    comparing.write(result, form, args.output, args.full)
    if form != "text" or args.output:
        output.warn(each.message for each in result.findings if each.status == "warn")
    return result.exit_code
