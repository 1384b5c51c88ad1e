"""From bytes in any encoding to lines of UTF-8."""

import codecs
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import TextIOWrapper
from typing import IO

from ragmeter.inputs.formats.unpack import opened, peek, scratch
from ragmeter.inputs.reading import Reading
from ragmeter.parsing.limits import (
    MAX_ROW_BYTES,
    MEGABYTE,
    TOO_LARGE,
)

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_UTF8_CHARACTER = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")
# Western text has an accent here and there. A run of high bytes is another script.
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{5}|[\x81\x8d\x8f\x90\x9d]")


@contextmanager
def opened_text(reading: Reading) -> Iterator[IO[bytes]]:
    """Open a source that can only be text, as UTF-8."""
    with opened(reading) as (file, stack):
        yield as_utf8(file, stack, reading)


def as_utf8(file: IO[bytes], stack: ExitStack, reading: Reading) -> IO[bytes]:
    """Return a text file as UTF-8, positioned after any byte-order mark."""
    encoding = reading.options.encoding or _encoding(file, reading)
    if encoding != "utf-8" or reading.options.encoding:
        file = _recoded(file, encoding, scratch(stack), reading)
    file.seek(3 if peek(file, 3) == codecs.BOM_UTF8 else 0)
    return _unfenced(file, stack)


def _unfenced(file: IO[bytes], stack: ExitStack) -> IO[bytes]:
    """Drop the Markdown code fence around text that was copied from a chat or a page."""
    start = file.tell()
    is_fenced = file.read(3) == b"```"
    file.seek(start)
    if not is_fenced:
        return file
    copy = scratch(stack)
    file.readline(MEGABYTE)
    copy.write(b"\n")
    shutil.copyfileobj(file, copy)
    tail = copy.seek(max(0, copy.tell() - 64))
    copy.truncate(tail + len(copy.read().rstrip().removesuffix(b"```")))
    copy.seek(0)
    return copy


def _encoding(file: IO[bytes], reading: Reading) -> str:
    head = peek(file, 4096)
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    if b"\0" in head[:2] and head[:4].count(0) == 2:
        return "utf-16-be" if head[0] == 0 else "utf-16-le"
    line = _first_bad_line(file)
    if line is None:
        return "utf-8"
    if b"\0" in head:
        raise reading.error(None, "it is not text, a workbook, Parquet or gzip, so it has no cases")
    file.seek(0)
    while block := file.read(MEGABYTE):
        if _OTHER_SCRIPT.search(block) or _UTF8_CHARACTER.search(block):
            raise reading.error(
                line,
                "this is not UTF-8, and the file does not look like Windows-1252 either. Save it "
                "as UTF-8, or name its encoding, such as --encoding cp1251 or --encoding shift_jis",
            )
    reading.warn(
        f"line {line} is not UTF-8, so the file was read as Windows-1252. "
        "If it has another encoding, pass --encoding NAME."
    )
    return "cp1252"


def _first_bad_line(file: IO[bytes]) -> int | None:
    decoder = codecs.getincrementaldecoder("utf-8")()
    file.seek(0)
    while True:
        block = file.read(MEGABYTE)
        try:
            if not block.isascii() or decoder.getstate()[0]:
                decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            return line_at(file, file.tell() - len(error.object) + error.start)
        if not block:
            return None


def line_at(file: IO[bytes], offset: int) -> int:
    file.seek(0)
    sizes = (min(MEGABYTE, offset - start) for start in range(0, offset, MEGABYTE))
    return 1 + sum(file.read(size).count(b"\n") for size in sizes)


def _recoded(file: IO[bytes], encoding: str, copy: IO[bytes], reading: Reading) -> IO[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()
    file.seek(0)
    try:
        while block := file.read(MEGABYTE):
            copy.write(decoder.decode(block).encode())
        copy.write(decoder.decode(b"", final=True).encode())
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        raise reading.error(
            line_at(copy, copy.tell()) + before.count(b"\n"),
            f"this is not valid {encoding}. Save the file as UTF-8, or pass --encoding NAME",
        ) from None
    return copy


def check_line_lengths(file: IO[bytes], reading: Reading) -> None:
    """Refuse a line that is too long in the rest of a file, without ever holding it."""
    start, length = file.tell(), 0
    while block := file.read(MEGABYTE):
        ends = [at for mark in (b"\n", b"\r") if (at := block.find(mark)) >= 0]
        if length + min(ends, default=len(block)) > MAX_ROW_BYTES:
            raise reading.error(line_at(file, file.tell() - len(block)), f"the row {TOO_LARGE}")
        last = max(block.rfind(b"\n"), block.rfind(b"\r"))
        length = len(block) - last - 1 if ends else length + len(block)
    file.seek(start)


def text_lines(file: IO[bytes], reading: Reading) -> Iterator[str]:
    """Yield lines with their endings. Only CR and LF end a line, never U+2028 and its kin."""
    check_line_lengths(file, reading)
    with TextIOWrapper(file, "utf-8", newline="") as text:
        yield from text
