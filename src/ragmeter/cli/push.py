"""`ragmeter push`."""

import argparse
import os
from pathlib import Path

from ragmeter.cli import common, output
from ragmeter.config.base import check_url
from ragmeter.engine.report import load
from ragmeter.errors import InputError
from ragmeter.text.safe import one_line, public_url


def _label(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a saved run")
    add("url", metavar="URL", help="the Pushgateway, such as http://127.0.0.1:9091")
    add("--job", default="ragmeter", metavar="NAME", help="default: ragmeter")
    add(
        "--label",
        type=_label,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="keep this push apart from others, as with branch=main",
    )
    add("--token-env", metavar="NAME", help="the variable that holds a bearer token")
    common.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from ragmeter.calls.blocking import run_blocking
    from ragmeter.ci.push import group_of, push

    try:
        check_url("the Pushgateway's address", args.url)
    except ValueError as error:
        raise InputError("URL", None, f"{error}.") from None
    token = args.token_env and os.environ.get(args.token_env)
    if args.token_env and not token:
        raise InputError("--token-env", None, f"the variable {args.token_env} is not set.")
    report = load(args.run)
    group = group_of(report, args.job, dict(args.label))
    run_blocking(push(report, args.url, group, token))
    if args.json:
        output.emit_json({"format": 1, "url": public_url(args.url), "group": group})
    else:
        labels = ", ".join(f"{name}={value}" for name, value in group.items())
        output.emit(one_line(f"Pushed {args.run} to {public_url(args.url)} as {labels}."))
    return 0
