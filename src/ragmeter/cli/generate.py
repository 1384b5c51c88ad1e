"""`ragmeter generate`."""

import argparse
import asyncio
from pathlib import Path

from ragmeter.cli import common, output
from ragmeter.errors import InputError
from ragmeter.generate.cases import Generated, generate_cases, generate_twins
from ragmeter.generate.drafting import KINDS
from ragmeter.generate.model import GeneratorModel, provider_of
from ragmeter.records.summary import Table
from ragmeter.reports.blocks import Block, Heading
from ragmeter.text.safe import counted, one_line


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "corpus", metavar="CORPUS", help="a folder, a JSONL file with id and text, or an index name"
    )
    add("--output", type=Path, required=True, metavar="FILE", help="the .jsonl file to write")
    add("--count", type=common.positive, default=50, metavar="N", help="cases to keep; default: 50")
    add("--seed", type=int, metavar="N", help="default: the config's, or 0")
    add("--kinds", default=",".join(KINDS), metavar="A,B", help=f"some of {', '.join(KINDS)}")
    add("--held-out", type=float, default=0.2, metavar="SHARE", help="of the cases; default: 0.2")
    add("--rules", action="store_true", help="write by rule, even if a provider is configured")
    add("--twins", action="store_true", help="CORPUS is a file of cases: add harder twins of them")
    common.add_config(parser)
    common.add_json(parser)


def run(args: argparse.Namespace) -> int:
    kinds = _kinds(args.kinds)
    if not 0 <= args.held_out <= 1:
        raise InputError("--held-out", None, "expected a share from 0 to 1.")
    config = common.read_config(args)
    seed = (config.seed or 0) if args.seed is None else args.seed
    provider = None if args.rules else provider_of(config)
    model = GeneratorModel(provider, config, seed) if provider else None
    if model is not None:
        output.say(f"Writing with {model.name}. With --rules, no call is made.")
    if args.twins:
        work = generate_twins(
            Path(args.corpus), args.output, config, model, seed=seed, progress=output.progress
        )
    else:
        work = generate_cases(
            args.corpus,
            args.output,
            config,
            model,
            count=args.count,
            seed=seed,
            kinds=kinds,
            held_out=args.held_out,
            progress=output.progress,
        )
    # Under asyncio.run, Ctrl-C waits for the next await, and the rules never reach one.
    with asyncio.Runner() as runner:
        generated = runner.get_loop().run_until_complete(work)
    output.warn(generated.warnings)
    if args.json:
        output.emit_json(generated)
    else:
        output.emit_blocks(_blocks(generated, "twin" if args.twins else "case"))
    return 0 if generated.output else 3


def _kinds(text: str) -> set[str]:
    kinds = {kind.strip() for kind in text.split(",")}
    if unknown := sorted(kinds - set(KINDS)):
        raise InputError("--kinds", None, f'"{unknown[0]}" is not one of {", ".join(KINDS)}.')
    if kinds == {"unanswerable"}:
        raise InputError("--kinds", None, "at most a fifth may be unanswerable. Add another kind.")
    return kinds


def _blocks(generated: Generated, noun: str) -> list[Block]:
    made = f"{counted(generated.kept, noun)} to {generated.output}, by {generated.generator}"
    blocks: list[Block] = [
        Heading(one_line(f"Wrote {made}" if generated.output else "Wrote nothing"))
    ]
    if generated.kept:
        blocks.append(
            Table("Kept", [{"kind": k, f"{noun}s": n} for k, n in generated.kinds.items()])
        )
    if generated.dropped:
        examples = {drop.reason: drop.question for drop in reversed(generated.drops)}
        rows = [
            {"reason": reason, "drafts": count, "example": one_line(examples[reason], 80) or None}
            for reason, count in generated.dropped.items()
        ]
        blocks.append(Table("Dropped", rows))
    if spend := generated.spend:
        cost = "" if spend.cost is None else f", costing {spend.cost:.4f}"
        blocks.append(
            f"{counted(spend.calls, 'call')} sent{cost}; {spend.cached:,} from the cache."
        )
    return [*blocks, *generated.notes]
