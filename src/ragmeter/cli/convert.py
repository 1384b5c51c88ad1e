"""`ragmeter convert`."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile

from ragmeter.cli import common, output
from ragmeter.errors import InputError
from ragmeter.inputs.reader import ReadNotes, read_rows
from ragmeter.inputs.state import Pair
from ragmeter.parsing.limits import MEGABYTE
from ragmeter.project.convert import own_lines, pairs_of_run, ragas_lines
from ragmeter.store.files import writing
from ragmeter.store.run_folder import INFO, open_run
from ragmeter.text.safe import counted


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="?", metavar="SOURCE", help="a file, a BEIR folder, a saved run, or -")
    add("--qrels", type=Path, metavar="FILE", help="TREC judgments, in place of SOURCE")
    add("--trec-run", type=Path, metavar="FILE", help="the TREC run that goes with them")
    add("--responses", type=Path, metavar="FILE", help="the responses, if SOURCE holds only cases")
    add("--to", "--format", choices=("jsonl", "ragas"), default="jsonl", help="default: jsonl")
    add("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    add("--cases-only", action="store_true", help="leave the responses out")
    common.add_config(parser)
    common.add_reading(parser)


def run(args: argparse.Namespace) -> int:
    notes = ReadNotes()
    pairs = _pairs(args, notes)
    if args.cases_only:
        pairs = ((case, None) for case, _ in pairs)
    lines = ragas_lines(pairs, notes.warnings) if args.to == "ragas" else own_lines(pairs)
    # A bad row must not leave half a file, so nothing is written until all have been read.
    with SpooledTemporaryFile(64 * MEGABYTE) as held:
        with writing("a temporary file"):
            count = sum(bool(held.write(line)) for line in lines)
        held.seek(0)
        output.write(held, args.output)
    if notes.columns:
        output.say(notes.summary())
    if args.output and args.output.suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet"):
        notes.warnings.append(f"{args.output} holds JSONL, whatever its name says.")
    output.warn(notes.warnings)
    output.say(f"Wrote {counted(count, 'case')} to {args.output or 'standard output'}.")
    return 0


def _pairs(args: argparse.Namespace, notes: ReadNotes) -> Iterator[Pair]:
    given = (args.source is not None, args.qrels is not None, args.trec_run is not None)
    if given not in ((True, False, False), (False, True, True)):
        raise InputError("convert", None, "give either SOURCE, or both --qrels and --trec-run.")
    sources = [
        Path(path) for path in (args.source, args.qrels, args.trec_run, args.responses) if path
    ]
    if args.output and args.output.resolve() in [path.resolve() for path in sources]:
        raise InputError(args.output, None, "is being converted. Write to another file.")
    if args.source is None:
        from ragmeter.inputs.trec import open_trec

        cases, records = open_trec(args.qrels, args.trec_run, notes)
        return zip(cases, records(), strict=True)
    if Path(args.source, INFO).exists():
        return pairs_of_run(open_run(args.source))
    config = common.read_config(args)
    return read_rows(
        args.source,
        answers=True,
        need_answers=False,
        columns=config.columns,
        notes=notes,
        options=config.read,
    )
