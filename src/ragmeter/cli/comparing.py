"""What `compare`, `gate` and `history` share."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from ragmeter.cli import common, output
from ragmeter.records.comparison import Comparison, Comparisons
from ragmeter.reports.comparison_blocks import comparison_blocks
from ragmeter.reports.junit import junit

# The formats that show the questions of flipped cases, which costs a second pass over the runs.
WITH_TEXTS = ("markdown", "html")


def add_shared(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    add = parser.add_argument
    common.add_config(parser)
    add("--common-cases", action="store_true", help="compare only the cases that both runs have")
    add("--detect", type=float, metavar="DROP", help="say how many cases this drop needs (0.05)")
    add("--full", action="store_true", help="list the flipped cases with both answers")
    common.add_output(parser, formats)


def write(result: Comparison | Comparisons, form: str, path: Path | None, full: bool) -> None:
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
