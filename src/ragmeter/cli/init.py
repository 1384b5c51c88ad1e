"""`ragmeter init`."""

import argparse
from pathlib import Path

from ragmeter.cli import output
from ragmeter.project.starter import write_starter


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="default: here"
    )


def run(args: argparse.Namespace) -> int:
    written = [f"Wrote {path}" for path in write_starter(args.folder)]
    there = "" if args.folder == Path() else f" in {args.folder}"
    output.emit_blocks(
        [
            "\n".join(written),
            f"Try `ragmeter run`{there}. Then put your own questions in cases.jsonl, and your "
            "system under [target] in ragmeter.toml.",
        ]
    )
    return 0
