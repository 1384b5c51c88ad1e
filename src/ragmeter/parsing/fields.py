"""Finding fields under the names that people give them, and reading a row's values into them."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from ragmeter.parsing.values import FieldError

Reader = Callable[[Any], Any]
# The key in a row, the field that it fills, and how its value is read.
Step = tuple[Any, str, Reader]

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z](?![a-z]?$)|Id$|ID$|Ms$)")
_BETWEEN_WORDS = re.compile(r"[\W_]+")


@lru_cache(maxsize=4096)
def normal_name(name: object) -> str:
    """Return "Ground Truth", "groundTruth" or " GROUND-TRUTH" as "ground_truth"."""
    return _BETWEEN_WORDS.sub("_", _WORD_START.sub("_", str(name).strip())).strip("_").lower()


def name_table(aliases: Mapping[str, str]) -> dict[str, str]:
    """Map each field's own name, then each of its space-separated aliases, to the field."""
    return {
        name: field
        for field, names in aliases.items()
        for name in (normal_name(field), *names.split())
    }


def under(key: str, read: Reader) -> Reader:
    """Return a reader for one key of a field that is an object, such as usage.input_tokens."""
    return lambda value: None if value is None else read({key: value})


def read_fields(row: Mapping[Any, Any], steps: Iterable[Step]) -> dict[str, Any]:
    """Return the fields that a row gives. Lists and objects from several keys are joined."""
    fields: dict[str, Any] = {}
    for key, field, read in steps:
        try:
            value = read(row[key])
        except ValueError as error:
            # A column such as "input_tokens" fills the key of that name, which is named already.
            cause = str(error).removeprefix(f'"{key}" ')
            raise FieldError(f'"{key}" {cause}') from None
        if value is None:
            continue
        if field not in fields:
            fields[field] = value
        elif isinstance(value, list):
            fields[field] = fields[field] + value
        elif isinstance(value, dict):
            fields[field] = fields[field] | value
    return fields
