"""From a path or standard input to bytes that can be read twice, unzipped."""

import gzip
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

from ragmeter.inputs.reading import Reading
from ragmeter.parsing.limits import (
    FREE_EXPANSION_BYTES,
    MAX_EXPANSION,
    MEGABYTE,
)


@contextmanager
def opened(reading: Reading) -> Iterator[tuple[IO[bytes], ExitStack]]:
    """Open the source as a file that can seek, with a stack for temporary copies of it."""
    with ExitStack() as stack:
        try:
            file: IO[bytes] = (
                stack.enter_context(reading.path.open("rb", 1 << 16))
                if reading.path
                else sys.stdin.buffer
            )
            if reading.path is None or not file.seekable():
                file, stream = scratch(stack), file
                shutil.copyfileobj(stream, file)
            if peek(file, 2) == b"\x1f\x8b":
                file = _gunzipped(file, scratch(stack), reading)
        except FileNotFoundError:
            raise reading.error(None, "there is no such file") from None
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise reading.error(None, f"it cannot be read: {cause}") from None
        yield file, stack


def peek(file: IO[bytes], size: int) -> bytes:
    """Return the first bytes of a file, and leave it at its start."""
    file.seek(0)
    head = file.read(size)
    file.seek(0)
    return head


def scratch(stack: ExitStack) -> IO[bytes]:
    """Return a temporary file that lasts as long as the stack."""
    return stack.enter_context(SpooledTemporaryFile(8 * MEGABYTE))


def most_unpacked(packed: int) -> int:
    return max(FREE_EXPANSION_BYTES, packed * MAX_EXPANSION)


def check_expansion(unpacked: int, packed: int, reading: Reading) -> None:
    if unpacked > most_unpacked(packed):
        raise reading.error(
            None,
            f"it unpacks to over {FREE_EXPANSION_BYTES // MEGABYTE} MB and over {MAX_EXPANSION} "
            "times its size, which is the limit for compressed input",
        )


def _gunzipped(file: IO[bytes], copy: IO[bytes], reading: Reading) -> IO[bytes]:
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as unpacked:
            while block := unpacked.read(MEGABYTE):
                copy.write(block)
                check_expansion(copy.tell(), file.tell(), reading)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise reading.error(None, f"the gzip data is cut off or damaged: {error}") from None
    copy.seek(0)
    return copy
