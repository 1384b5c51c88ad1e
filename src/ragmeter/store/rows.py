"""JSONL files of typed rows, read and written a block at a time."""

import hashlib
import os
import weakref
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from threading import Condition
from typing import IO, Generic, TypeVar

import msgspec

from ragmeter.errors import InputError
from ragmeter.store.files import writing

T = TypeVar("T")

BLOCK_ROWS = 1024
BLOCK_BYTES = 1 << 20
MEMORY_BYTES = 64 << 20


def read_rows_file(path: Path, kind: type[T]) -> Iterator[T]:
    """Stream a saved file. `kind` may declare fewer fields than were saved, which is faster."""
    decoder = msgspec.json.Decoder(kind)
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES // 4):
            try:
                yield from decoder.decode_lines(block + file.readline())
            except msgspec.DecodeError as error:
                raise InputError(path, None, f"is damaged: {error}.") from None


class RowFile(Generic[T]):
    """Rows that one thread adds while others read. A reader waits for more until `complete`.

    Without a path they stay in memory, and move to a nameless temporary file once they are large.
    """

    def __init__(self, kind: type[T], path: Path | None = None, *, sort_keys: bool = False) -> None:
        self.kind, self.count = kind, 0
        self._name = path or "a temporary file"
        self._encoder = msgspec.json.Encoder(order="deterministic" if sort_keys else None)
        self._pending, self._pending_rows = bytearray(), 0
        self._blocks: list[tuple[int, int]] = []
        self._size = 0
        self._hash = hashlib.sha256()
        self._changed = Condition()
        self._complete = False
        with writing(self._name):
            self._keep(path.open("w+b", buffering=0) if path else BytesIO())

    def _keep(self, file: IO[bytes]) -> None:
        self._file = file
        weakref.finalize(self, file.close)

    def add(self, row: T) -> None:
        self.add_all([row])

    def add_all(self, rows: list[T]) -> None:
        self._pending += self._encoder.encode_lines(rows)
        self._pending_rows += len(rows)
        self.count += len(rows)
        if self._pending_rows >= BLOCK_ROWS or len(self._pending) >= BLOCK_BYTES:
            self.flush()

    def copy_from(self, other: "RowFile[T]") -> None:
        """Take all the rows of another file, and complete this one."""
        for block in other.blocks():
            self._write(block)
        self.count += other.count
        self.complete()

    def flush(self) -> None:
        """Let readers see the rows added so far."""
        if self._pending:
            self._write(bytes(self._pending))
            self._pending, self._pending_rows = bytearray(), 0

    def _write(self, block: bytes) -> None:
        with self._changed, writing(self._name):
            if self._size > MEMORY_BYTES and isinstance(memory := self._file, BytesIO):
                from tempfile import TemporaryFile

                self._keep(TemporaryFile(buffering=0))  # noqa: SIM115 - closed with this object
                self._put(0, memory.getvalue())
                memory.close()
            self._put(self._size, block)
            self._blocks.append((self._size, len(block)))
            self._size += len(block)
            self._hash.update(block)
            self._changed.notify_all()

    def _put(self, offset: int, data: bytes) -> None:
        self._file.seek(offset)
        while data:
            data = data[self._file.write(data) :]

    def complete(self) -> None:
        """Say that no more rows will come, which ends the readers that wait for them."""
        try:
            self.flush()
        finally:
            with self._changed:
                self._complete = True
                self._changed.notify_all()

    def wait_until_complete(self, timeout_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._complete, timeout_s)

    def sync(self) -> None:
        with writing(self._name):
            os.fsync(self._file.fileno())

    @property
    def sha256(self) -> str:
        return self._hash.hexdigest()

    def blocks(self, merged_bytes: int = BLOCK_BYTES // 8) -> Iterator[bytes]:
        """Yield whole lines, waiting for more until the file is complete. Small blocks merge."""
        at = 0
        while True:
            with self._changed:
                while at == len(self._blocks) and not self._complete:
                    self._changed.wait()
                if at == len(self._blocks):
                    return
                start, size = self._blocks[at]
                at += 1
                while at < len(self._blocks) and size + self._blocks[at][1] <= merged_bytes:
                    size += self._blocks[at][1]
                    at += 1
                self._file.seek(start)
                block = self._file.read(size)
            yield block

    def batches(self, merged_bytes: int = BLOCK_BYTES // 8) -> Iterator[list[T]]:
        return map(msgspec.json.Decoder(self.kind).decode_lines, self.blocks(merged_bytes))

    def __iter__(self) -> Iterator[T]:
        for batch in self.batches():
            yield from batch
