"""Following a growing file, or the files of a folder, one JSON value a line."""

import json
import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

from ragmeter.errors import InputError
from ragmeter.parsing.limits import MAX_ROW_BYTES, MEGABYTE, TOO_LARGE
from ragmeter.watch.intake import Intake
from ragmeter.watch.spool import FilePosition, TracePart

SUFFIXES = (".jsonl", ".ndjson", ".json", ".log")

_HEAD_BYTES = 1024
_BYTES_AT_ONCE, _PARTS_AT_ONCE = MEGABYTE, 400
# What was written before we began can wait, so it is read only while the load is below this.
_LOAD_FOR_OLD_LINES = 0.25


class Follower:
    """Files are known by inode, so one that is renamed by rotation is still read to its end."""

    def __init__(self, path: Path, intake: Intake) -> None:
        self._intake, self._spool = intake, intake.spool
        self._name: str | None = None if path.is_dir() else path.name
        self._folder = path if self._name is None else path.parent
        self._positions = self._spool.positions()
        self._old_sizes = {inode: size for inode, (_, size) in self._files().items()}

    def _is_wanted(self, path: Path) -> bool:
        if self._name is not None:
            return path.name == self._name
        return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")

    def _files(self) -> dict[str, tuple[Path, int]]:
        """Return the path and size of each file to read, by inode."""
        files = {}
        with suppress(FileNotFoundError), os.scandir(self._folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                path = Path(entry.path)
                if self._is_wanted(path) or str(entry.inode()) in self._positions:
                    with suppress(FileNotFoundError):
                        if entry.is_file():
                            about = path.stat()
                            files[str(about.st_ino)] = path, about.st_size
        return files

    def read(self) -> None:
        """Take in the whole lines that were added since the last call."""
        files = self._files()
        for inode in self._positions.keys() - files.keys():
            self._spool.forget_file(inode)
            del self._positions[inode]
            self._old_sizes.pop(inode, None)
        for inode, (path, size) in files.items():
            known = self._positions.get(inode)
            if size != (known.offset if known else 0):
                try:
                    with suppress(FileNotFoundError), path.open("rb") as file:
                        self._read_file(file, path, inode, size)
                except OSError as error:
                    raise InputError(path, None, f"cannot be read: {error.strerror}.") from None

    def _read_file(self, file: BinaryIO, path: Path, inode: str, size: int) -> None:
        if str(os.fstat(file.fileno()).st_ino) != inode:  # it was rotated just now
            return
        head, known, offset = file.read(_HEAD_BYTES), self._positions.get(inode), 0
        if known and known.offset <= size and known.head == _digest(head[: known.offset]):
            offset = known.offset
        elif not self._is_wanted(path):
            return
        while offset < size and not self._intake.is_full:
            is_old = offset < self._old_sizes.get(inode, 0)
            if is_old and self._intake.load > _LOAD_FOR_OLD_LINES and self._spool.backlog:
                return
            file.seek(offset)
            parts, problems, end = self._read_lines(file, path)
            if end == offset:
                return
            position = FilePosition(inode, _digest(head[:end]), end)
            self._intake.add(parts, position, problems)
            self._positions[inode], offset = position, end
        self._old_sizes.pop(inode, None)

    def _read_lines(self, file: BinaryIO, path: Path) -> tuple[list[TracePart], list[str], int]:
        """Return the parts in some lines, why any is unreadable, and where the last one ends."""
        parts: list[TracePart] = []
        problems = []
        start = end = file.tell()
        while end - start < _BYTES_AT_ONCE and len(parts) < _PARTS_AT_ONCE:
            if not (line := file.readline(MAX_ROW_BYTES)):
                break
            cause = None
            if len(line) == MAX_ROW_BYTES and not line.endswith(b"\n"):
                while line and not line.endswith(b"\n"):
                    line = file.readline(MEGABYTE)
                cause = f"the line {TOO_LARGE}"
            elif line.strip():
                try:
                    parts += self._intake.parts_of_line(json.loads(line))
                except (json.JSONDecodeError, UnicodeDecodeError):
                    if not line.endswith(b"\n"):  # the rest of it is yet to be written
                        break
                    cause = "the line is not one JSON value"
                except InputError as error:
                    cause = error.cause.rstrip(".")
                except (ValueError, TypeError, RecursionError) as error:
                    cause = str(error)
            if cause is not None:
                problems.append(f"{path.name}, byte {end:,}: {cause}")
            end = file.tell()
        return parts, problems, end


def _digest(head: bytes) -> str:
    return sha256(head).hexdigest()
