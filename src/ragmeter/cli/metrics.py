"""`ragmeter metrics`."""

import argparse

from ragmeter.cli import common, output
from ragmeter.metrics.base import Metric
from ragmeter.metrics.registry import catalogue, require_metric
from ragmeter.reports.blocks import Block, Heading


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="explain only these metrics")
    common.add_config(parser)
    common.add_json(parser)


def run(args: argparse.Namespace) -> int:
    config = common.read_config(args)
    listed = {metric.name: metric for metric in catalogue(config)}
    named = [listed.get(name) or require_metric(name, config) for name in args.names]
    metrics = named or list(listed.values())
    if args.json:
        output.emit_json(
            {"format": 1, "metrics": {metric.name: facts(metric) for metric in metrics}}
        )
    else:
        output.emit_blocks(block for metric in metrics for block in _blocks(metric))
    return 0


def facts(metric: Metric) -> dict[str, object]:
    keys = ["meaning", "needs", "version", "stage", "range", "direction", "default", "advice"]
    keys += ["check", "diagnosis", "criterion"]
    return {key: getattr(metric, key) for key in keys} | {"needs": list(map(str, metric.needs))}


def needs_in_words(metric: Metric) -> str:
    return "; ".join(str(need).replace("|", " or ") for need in metric.needs) or "nothing"


def _blocks(metric: Metric) -> list[Block]:
    lines = [metric.meaning, f"Needs: {needs_in_words(metric)}"]
    lines += [f"When it drops: {metric.advice}"] * bool(metric.advice)
    heading = Heading(f"{metric.name} ({metric.stage}, version {metric.version})")
    return [heading, "\n".join(f"  {line}" for line in lines)]
