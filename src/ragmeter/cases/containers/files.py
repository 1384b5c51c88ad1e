"""Telling a file's format from its content."""

import re
from typing import IO

from ragmeter.cases.containers.csv_text import csv_rows
from ragmeter.cases.containers.json_text import json_rows
from ragmeter.cases.containers.unpack import as_utf8, opened
from ragmeter.cases.reading import Reading, Rows

_HEAD_BYTES = 65_536
_JSON = re.compile(r'(?:\s|(?://|#).*\n)*+(?:\{\s*["}]|\[\s*(?:[\[{\]"]|$))')


def file_rows(reading: Reading) -> Rows:
    with opened(reading) as (file, stack):
        yield from _text_rows(as_utf8(file, stack, reading), reading)


def _text_rows(file: IO[bytes], reading: Reading) -> Rows:
    start = file.tell()
    head = file.read(_HEAD_BYTES).decode(errors="ignore")
    file.seek(start)
    if _JSON.match(head):
        return json_rows(file, reading)
    return csv_rows(file, head, reading)
