"""`ragmeter doctor`."""

import argparse
import json
from collections.abc import Iterator
from typing import Any

import msgspec

from ragmeter.cli import common, output
from ragmeter.project.doctor import Checkup, check_target
from ragmeter.records.response import Response
from ragmeter.records.summary import Table
from ragmeter.reports.blocks import Block
from ragmeter.text.safe import counted, one_line

_SHOWN_CONTEXTS = 5
_SHOWN_ITEMS = 2


def configure(parser: argparse.ArgumentParser) -> None:
    asked = parser.add_mutually_exclusive_group()
    asked.add_argument("question", nargs="?", help="default: the question of the first case")
    asked.add_argument("--case", metavar="ID", help="ask this case's question")
    common.add_config(parser)
    common.add_json(parser)
    common.add_reading(parser)


def run(args: argparse.Namespace) -> int:
    config = common.read_config(args, required=True)
    found = check_target(config, args.question, args.case)
    checkup = msgspec.convert(config.secrets.hide_in(msgspec.to_builtins(found)), Checkup)
    if args.json:
        output.emit_json(checkup)
    else:
        output.emit_blocks(_blocks(checkup))
    if checkup.error:
        output.say(f"ragmeter: {checkup.error}")
    return 3 if checkup.error else 0


def _blocks(checkup: Checkup) -> Iterator[Block]:
    yield f"Sent: {_preview(checkup.request)}"
    if checkup.reply is not None:
        yield f"Received in {checkup.latency_ms:,.0f} ms: {_preview(checkup.reply)}"
    if checkup.response is not None:
        yield from _understood(checkup.response)
    if checkup.fields:
        yield "These paths fit the reply. Put them in the config:"
        lines = [
            f"{json.dumps(name) if '.' in name else name} = {json.dumps(path, ensure_ascii=False)}"
            for name, path in checkup.fields.items()
        ]
        yield "\n".join(["[target.fields]", *lines])
    if said := [*checkup.notes, *(f"warning: {warning}" for warning in checkup.warnings)]:
        yield "\n".join(said)


def _understood(response: Response) -> Iterator[Block]:
    given = {"answer": None, "contexts": None, "usage": None} | msgspec.to_builtins(response)
    for field in ("contexts", "retrieved"):
        if (contexts := getattr(response, field)) is not None:
            given[field] = counted(len(contexts), "context")
    rows = [
        {"field": name, "value": "not found" if value is None else _preview(value)}
        for name, value in given.items()
    ]
    yield Table("Understood as:", rows)
    if response.contexts:
        rows = [
            {"rank": rank, "id": one.id, "source": one.source, "score": one.score}
            | {"text": one_line(one.text, 70)}
            for rank, one in enumerate(response.contexts[:_SHOWN_CONTEXTS], 1)
        ]
        yield Table("", rows)


def _preview(value: Any) -> str:
    """Show a value's structure: long texts and lists are cut, so that every key is seen."""
    if isinstance(value, str):
        return one_line(value, 300)
    return one_line(json.dumps(_shortened(value), ensure_ascii=False), 1500)


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        more = [f"… {len(value) - _SHOWN_ITEMS} more"] * (len(value) > _SHOWN_ITEMS)
        return [*map(_shortened, value[:_SHOWN_ITEMS]), *more]
    return one_line(value, 60) if isinstance(value, str) else value
