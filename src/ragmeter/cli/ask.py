"""`ragmeter ask`."""

import argparse
from pathlib import Path
from typing import Any

from msgspec import structs

from ragmeter.cli import common, output
from ragmeter.config.root import Config
from ragmeter.config.target import PipelineConfig
from ragmeter.errors import RagmeterError
from ragmeter.pipeline.indexing import Ingested
from ragmeter.pipeline.interface import Answer, Pipeline
from ragmeter.text.safe import counted, one_line, printable

_SETTINGS = ("index", "k", "retriever", "rerank", "budget", "compress")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("question", nargs="?", help="leave it out to only bring a named index up to date")
    common.add_config(parser)
    add("--corpus", type=Path, action="append", metavar="PATH", help="a folder or file to search")
    add("--index", metavar="NAME", help="a named index, kept between commands")
    add("--k", type=common.positive, metavar="N", help="how many chunks to retrieve")
    add("--retriever", choices=("bm25", "dense", "hybrid"), help="default: bm25")
    add("--rerank", action=argparse.BooleanOptionalAction, help="reorder with a cross-encoder")
    add("--budget", type=_budget, metavar="full|adaptive|N", help="how many chunks to answer from")
    add("--compress", action=argparse.BooleanOptionalAction, help="keep only fitting sentences")
    add("--contexts", action="store_true", help="also print the passages that were retrieved")
    common.add_json(parser)


def run(args: argparse.Namespace) -> int:
    config = common.read_config(args)
    target = config.target if isinstance(config.target, PipelineConfig) else None
    settings = {key: getattr(args, key) for key in _SETTINGS if getattr(args, key) is not None}
    # The config's corpus belongs in the config's index alone, and nothing else does.
    configured = target is not None and not args.corpus and args.index in (None, target.index)
    index = target.index if target and configured else args.index
    if not (configured or args.corpus or index):
        raise RagmeterError("Name the documents with --corpus, --index or a pipeline [target].")
    if args.question is None and index is None:
        raise RagmeterError("Give a question, or name an index to bring up to date.")
    with Pipeline(
        config if target else _without_target(config), **settings | {"index": index}
    ) as pipeline:
        ingested = pipeline.ingest(None if configured else args.corpus or [])
        output.warn(ingested.warnings)
        answer = None if args.question is None else pipeline.ask(args.question)
    if args.json:
        fields = {} if answer is None else {**structs.asdict(answer), "sources": answer.sources}
        output.emit_json({"format": 1, "question": args.question, **fields, "index": ingested})
    else:
        lines = [] if answer is None else _answer_lines(answer, args.contexts)
        output.emit(printable("\n".join([*lines, _index_line(ingested)])))
    return 0


def _budget(text: str) -> str | int:
    return text if text in ("full", "adaptive") else common.positive(text)


def _without_target(config: Config) -> Config:
    written: dict[str, Any] = {k: v for k, v in config.written.items() if k != "target"}
    return structs.replace(config, target=None, written=written)


def _answer_lines(answer: Answer, with_contexts: bool) -> list[str]:
    lines = [answer.answer or "", ""]
    if answer.sql:
        lines.append(f"SQL: {one_line(answer.sql)}")
    if answer.sources:
        lines.append(f"Sources: {', '.join(map(one_line, answer.sources))}")
    known = {name for context in answer.contexts or [] for name in (context.id, context.source)}
    if invented := [one_line(name, 80) for name in answer.source_ids or [] if name not in known]:
        lines.append(f"Cited, but not among the passages: {', '.join(invented)}")
    if answer.status != "answered":
        lines.append(f"Status: {answer.status or f'incomplete ({answer.finish_reason})'}")
    for rank, context in enumerate(answer.contexts or [] if with_contexts else [], 1):
        lines += ["", f"[{rank}] {one_line(str(context.id))}", context.text]
    stages = ", ".join(f"{stage} {spent:,.1f}" for stage, spent in answer.timings.items())
    return [*lines, *[""] * with_contexts, f"Strategy: {answer.labels['strategy']} ({stages} ms)"]


def _index_line(ingested: Ingested) -> str:
    return (
        f"Index: {counted(ingested.chunks, 'chunk')} of {counted(ingested.documents, 'document')} "
        f"({ingested.changed:,} new or changed, {ingested.removed:,} removed, "
        f"{ingested.indexing_ms:,.0f} ms)"
    )
