"""Cells: values that were typed or saved as bare text, so that their type has to be worked out."""

import re
from collections.abc import Callable
from typing import Any

from ragmeter.config.sections import unescaped
from ragmeter.inputs.reading import Reading
from ragmeter.parsing.fields import Reader
from ragmeter.parsing.literals import typed
from ragmeter.parsing.values import shown, spelled_out

_IDS = ("id", "group", "twin_of")
_ID_LISTS = ("relevant", "relevant_sources", "source_ids", "context_ids", "context_sources")
_WORD_LISTS = ("expected_keywords", "expected_entities", "entities")
_TEXT_LISTS = ("contexts", "retrieved", "passages", "evidence", "references")

_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))[.,]0")
_ROUNDED_NUMBER = re.compile(r"[0-9](?:[.,][0-9]+)?E\+[0-9]{2}")
_UNQUOTED_LIST = re.compile(r"""\[([^\[\]"]*)\]""")
# A comma is no sign of a list in "Fresno,_California", nor in the keyword "1,000".
_JOINED_IDS = re.compile(r"[;|\n]|,(?!_)")
_JOINED_WORDS = re.compile(r"[;|\n]|,(?![0-9]{3}\b)")
# The rule under a table's header, or two lines that each start with a bar.
_TABLE = re.compile(
    r"^[ \t|:]*-[ \t:-]*\|[ \t|:-]*\r?$|\| ?:?-{3,}+:? ?\||^[ \t]*\|.*\|[ \t]*\r?\n[ \t]*\|",
    re.MULTILINE,
)
_FLAGS = {"true": True, "false": False}


def cell_reader(path: str, column: str, read: Reader, reading: Reading) -> Reader:
    """Return `read` with what this source's text needs first: splitting, or repairing ids."""
    if path == "question" and reading.cells:  # YAML takes a bare 404 for a number
        return lambda value: read(repr(value) if type(value) in (int, float) else value)
    prepare = _preparation(path, column, reading)
    if prepare is None:
        return read
    return lambda value: read(prepare(value) if type(value) is str else value)


def _preparation(path: str, column: str, reading: Reading) -> Callable[[str], Any] | None:
    is_list = path in (*_ID_LISTS, *_WORD_LISTS, *_TEXT_LISTS) or path.startswith(
        "expected_labels."
    )
    if is_list and (reading.cells or reading.options.list_separator):
        return lambda text: _list_cell(text, path, column, reading)
    if not reading.cells:
        return None
    if path in _IDS:
        return _id_cell
    if path == "expected_value" or path.startswith("metadata."):
        return _any_cell
    return None


def _id_cell(text: str) -> str:
    text = text.strip()
    if _ROUNDED_NUMBER.fullmatch(text):
        raise ValueError(
            f"is {text}, a long number that a spreadsheet has rounded, so the file has lost data. "
            "Format the column as text and enter the ids again"
        )
    return found[1] if (found := _WHOLE_NUMBER.fullmatch(text)) else text


def _any_cell(text: str) -> Any:
    """Return what the same value would be in JSON, so that slices agree between formats."""
    text = text.strip()
    if text.lower() in _FLAGS:
        return _FLAGS[text.lower()]
    try:
        spelled = spelled_out(text)
    except ValueError:
        return text
    return (typed(text) if text else None) if spelled is None else spelled


def _list_cell(text: str, path: str, column: str, reading: Reading) -> Any:
    bare = text.strip()
    if not bare or (bare in ("nan", "NaN") and path != "references"):
        return None
    if (spelled := spelled_out(bare)) is not None:
        # Whether "[1, 2]" or an object is data or text is for the field to say.
        is_quoted = isinstance(spelled, list) and bare[1] in "'\""
        return spelled if is_quoted else bare
    if bare == "{}":
        return None
    separator = reading.options.list_separator
    if path in _TEXT_LISTS:
        return _texts(text, path, column, separator, reading)
    if unquoted := _UNQUOTED_LIST.fullmatch(bare):
        items = unquoted[1].split(",")
    elif separator:
        items = [bare] if separator == "none" else bare.split(unescaped(separator))
    elif joined := (_JOINED_IDS if path in _ID_LISTS else _JOINED_WORDS).search(bare):
        mark = joined[0].replace("\n", "newline")
        raise ValueError(
            f"is {shown(bare)}, which could be one item or several. Write a list such as "
            f'["a", "b"], or pass --list-separator "{mark}" or --list-separator none'
        )
    else:
        items = [bare]
    return [_id_cell(item) if path in _ID_LISTS else item.strip() for item in items]


def _texts(text: str, path: str, column: str, separator: str | None, reading: Reading) -> list[str]:
    # Commas and semicolons separate ids and keywords, but in prose they are punctuation.
    if separator and separator != "none" and separator.strip() not in (",", ";"):
        is_single = path == "references" and not column.lower().rstrip().endswith("s")
        return [text] if is_single else split_joined(text, unescaped(separator))
    if separator is None and "|" in text:
        reading.warn(
            f'"{column}" has cells with a bar, such as {shown(text)}. That is ambiguous: a bar can '
            "join a list, or be part of a text such as a Markdown table. Each cell was read as one "
            'text. Pass --list-separator "|" to split them, or --list-separator none to confirm.',
            kind=("bar", column),
        )
    return [text]


def split_joined(text: str, separator: str) -> list[str]:
    """Split a list that was joined without escapes, unless the separator is also part of a text."""
    if separator == "|" and _TABLE.search(text):
        raise ValueError(
            'is ambiguous: its items are joined by "|", and it holds a Markdown table, whose bars '
            "cannot be told from those. Save the file as JSON, which keeps real lists, or pass "
            "--list-separator none to read each cell as one text"
        )
    return [item.strip() for item in text.split(separator) if item.strip()]
