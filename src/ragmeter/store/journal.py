"""An append-only JSONL file that survives kill -9 and a half-written last line."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from ragmeter.errors import InputError
from ragmeter.store.files import writing

T = TypeVar("T")


def read_journal(path: Path, kind: type[T]) -> Iterator[tuple[int, int, T]]:
    """Yield each whole line as (start, end, entry). A missing file has none."""
    if not path.exists():
        return
    decoder = msgspec.json.Decoder(kind)
    start = 0
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n"):
                return
            try:
                yield start, start + len(line), decoder.decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise InputError(path, f"line {number}", f"is damaged: {error}.") from None
            start += len(line)


class Journal(Generic[T]):
    """One writer's handle. Each entry reaches the operating system before `append` returns."""

    def __init__(self, path: Path, kind: type[T] | None = None) -> None:
        self.path = path
        self._encoder = msgspec.json.Encoder(enc_hook=repr)
        with writing(path):
            self._file = path.open("a+b", buffering=0)
            self._size = self._whole_lines_size()
            self._file.truncate(self._size)

    def _whole_lines_size(self) -> int:
        end = self._file.seek(0, os.SEEK_END)
        while end:
            start = self._file.seek(max(end - 65_536, 0))
            if (found := self._file.read(end - start).rfind(b"\n")) >= 0:
                return start + found + 1
            end = start
        return 0

    def append(self, entry: T) -> None:
        line = self._encoder.encode(entry) + b"\n"
        try:
            done = 0
            while done < len(line):
                done += self._file.write(line[done:])
        except OSError:
            with writing(self.path):
                self._file.truncate(self._size)  # a later entry must not join a torn one
                raise
        self._size += len(line)

    def sync(self) -> None:
        """Push the entries to the disk itself, against a power cut."""
        with writing(self.path):
            os.fsync(self._file.fileno())

    def close(self) -> None:
        try:
            self.sync()
        finally:
            self._file.close()
