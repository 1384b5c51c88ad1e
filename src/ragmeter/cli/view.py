"""`ragmeter view`."""

import argparse
from contextlib import suppress
from pathlib import Path

from ragmeter.cli import common, output
from ragmeter.text.safe import one_line

DEFAULT_PORT = 7575


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65_535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, nargs="?", default=Path("runs"), metavar="DIR", help="default: runs")
    add(
        "--port",
        type=_port,
        default=DEFAULT_PORT,
        help=f"on 127.0.0.1; 0 picks a free one; default: {DEFAULT_PORT}",
    )
    add("--open", action="store_true", help="open it in a browser")
    common.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from ragmeter.viewer.server import Viewer

    with Viewer(args.folder, args.port) as viewer, suppress(KeyboardInterrupt):
        if args.json:
            output.emit_json({"format": 1, "url": viewer.url})
        else:
            output.emit(one_line(f"Serving {args.folder} at {viewer.url} until Ctrl-C."))
        if args.open:
            import webbrowser

            webbrowser.open(viewer.url)
        viewer.serve_forever()
    return 0
