"""From bytes to text, for every file that people save: cases, configs, reviews and documents."""

import re
from io import BytesIO
from math import inf
from typing import IO

WINDOWS_1252 = "cp1252"

# charset_normalizer rates each encoding that fits by its chaos, and its coherence as a language.
# Both are made for prose, so on code, tables and short rows the usual encodings need a head start.
_HEAD_START = {
    "utf_8": 2.5,
    WINDOWS_1252: 1,
    "utf_16": 0,
    "utf_16_le": 0,
    "utf_16_be": 0,
    "utf_32": 0,
}
_NOT_TEXT = "is not UTF-8, UTF-16 or Windows-1252 text"
_BLOCK_BYTES = 1024
_CUT_CHARACTER = re.compile(rb"(?:[\x80-\xff]|[\xd8-\xdb].)\Z", re.DOTALL)


def encoding_of(file: IO[bytes], *, allow_garbled: bool = False) -> str:
    """Return the name of a file's encoding. ValueError says that it is none that we read."""
    from charset_normalizer import from_bytes  # slow to import, and rows in memory need none

    matches = from_bytes(
        _sample(file), cp_isolation=list(_HEAD_START), threshold=inf, preemptive_behaviour=False
    )
    best = min(matches, key=lambda m: m.chaos - m.coherence - _HEAD_START[m.encoding], default=None)
    if best is None:
        raise ValueError(_NOT_TEXT)
    is_garbled = best.encoding == WINDOWS_1252 and best.chaos > 0.3 and best.coherence < 0.4
    if is_garbled and not allow_garbled:
        raise ValueError(_NOT_TEXT)
    return best.encoding


def decode(data: bytes, encoding: str | None = None) -> str:
    """Return bytes as text, without a byte-order mark. ValueError says that they are not text."""
    try:
        return data.decode(encoding or encoding_of(BytesIO(data))).removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise ValueError(_NOT_TEXT) from None


def _sample(file: IO[bytes]) -> bytes:
    """Return the first block that is not plain ASCII and the one before, in whole characters."""
    file.seek(0)
    before = block = b""
    while block.isascii() and (following := file.read(_BLOCK_BYTES)):
        before, block = block, following
    sample = bytearray(before + block)
    while _CUT_CHARACTER.search(sample[-2:]) and (more := file.read(4)):
        sample += more
    return bytes(sample)
