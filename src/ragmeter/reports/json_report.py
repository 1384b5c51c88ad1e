"""A run as one JSON document, written a piece at a time."""

from collections.abc import Iterator
from itertools import islice

import msgspec

from ragmeter.records.comparison import GateResult
from ragmeter.records.run import Run
from ragmeter.text.safe import printable_json

REPORT_FORMAT = 1
_ROWS_AT_ONCE = 1024


def json_chunks(run: Run, gate: GateResult | None = None) -> Iterator[bytes]:
    """Yield the summary, indented, and then the results, one on each line."""
    head = {
        "format": REPORT_FORMAT,
        **msgspec.structs.asdict(run.summary),
        **({} if gate is None else {"gate": gate}),
        "run": {"path": run.path and str(run.path), **msgspec.structs.asdict(run.info)},
    }
    summary = msgspec.json.format(msgspec.json.encode(head), indent=2)
    yield printable_json(summary.removesuffix(b"\n}"))
    encoder, results, lead = msgspec.json.Encoder(), run.rows.results(), b',\n  "results": ['
    while rows := list(islice(results, _ROWS_AT_ONCE)):
        yield lead + b"\n    " + printable_json(b",\n    ".join(map(encoder.encode, rows)))
        lead = b","
    yield b"\n  ]\n}\n"
