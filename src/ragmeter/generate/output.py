"""The file that `generate` writes, and its account of what it did."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct, json

from ragmeter.errors import InputError
from ragmeter.store.files import write_atomic, writing


class Spend(Struct):
    """Calls that were sent, replies that came from the cache, and what the sent ones used."""

    calls: int = 0
    cached: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None


class Dropped(Struct, frozen=True):
    kind: str
    reason: str
    question: str


class Generated(Struct, frozen=True, kw_only=True):
    """`kinds` counts what was kept and `dropped` counts reasons. With nothing kept, no file."""

    format: int = 1
    output: str | None
    generator: str
    requested: int | None = None
    kept: int
    kinds: dict[str, int]
    dropped: dict[str, int]
    drops: list[Dropped]
    notes: list[str] = []
    warnings: list[str] = []
    spend: Spend | None = None


def check_output(path: Path, is_ours: Callable[[Iterable[bytes]], bool]) -> None:
    """Refuse a place that cannot be written, or a file that this command did not write."""
    if path.suffix.lower() not in (".jsonl", ".ndjson"):
        raise InputError(path, None, "the cases are written as JSONL. End the name with .jsonl")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path.parent, os.W_OK):
            raise InputError(path, None, "its folder cannot be written.")
        if path.exists() and path.stat().st_size:
            with path.open("rb") as lines:
                if not is_ours(filter(bytes.strip, lines)):
                    raise InputError(
                        path, None, "holds rows that were not generated. Choose another --output."
                    )


def write_rows(path: Path, rows: Iterable[Any]) -> None:
    write_atomic(path, json.Encoder().encode_lines(rows))
