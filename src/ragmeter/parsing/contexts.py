"""Retrieved passages, from strings, objects, or LangChain's and LlamaIndex's documents."""

from collections.abc import Mapping
from functools import lru_cache
from math import isfinite
from typing import Any

import msgspec

from ragmeter.parsing.fields import Step, name_table, normal_name, read_fields
from ragmeter.parsing.foreign import document_fields
from ragmeter.parsing.values import (
    as_id,
    as_list,
    as_mapping,
    as_name,
    as_number,
    as_text,
    plain,
    shown,
)
from ragmeter.records.response import Context

CONTEXT_NAMES = name_table(
    {
        "text": "page_content content chunk_text passage snippet chunk body document excerpt",
        "id": "chunk_id node_id passage_id context_id doc_id document_id docid",
        "source": "source_id file_path filepath file_name filename file path url uri doc_uri title",
        "score": "relevance_score similarity similarity_score relevance",
        "kind": "",
    }
)
_RANK = {name: rank for rank, name in enumerate(CONTEXT_NAMES)}
_OWN_KEYS = frozenset(Context.__struct_fields__)
_WRAPPERS = ("node", "kwargs", "payload", "_source", "document")
_KINDS = ("document", "table", "web")
_DOCUMENT_IDS = ("doc_id", "document_id", "docid")


def as_contexts(value: object) -> list[Context] | None:
    items = value if type(value) is list else as_list(value)
    if items is None:
        return None
    if items is not value and items:
        if isinstance(value, str) and not any(map(_could_be_a_context, items)):
            items = [value]  # a passage that reads like data, such as "[1]" or a JSON record
        elif isinstance(value, int | float):
            raise ValueError(f"must be a list of texts or objects, not {shown(value)}")
    contexts = []
    for item in items:
        if type(item) is str and item.isascii():
            contexts.append(Context(item))
            continue
        try:
            contexts.append(_clean_context(item) or as_context(item))
        except ValueError as error:
            raise ValueError(f"item {len(contexts) + 1}: {error}") from None
    return contexts


def _could_be_a_context(item: object) -> bool:
    if isinstance(item, dict):
        return bool(_steps(tuple(item)) or item.keys() & {"metadata", *_WRAPPERS})
    return isinstance(item, str | list)


def _clean_context(item: object) -> Context | None:
    """Let msgspec read an object that is already in our own form."""
    if type(item) is not dict or not item or not _OWN_KEYS.issuperset(item):
        return None
    try:
        context = msgspec.convert(item, Context)
        msgspec.json.encode(context)  # refuses half of a surrogate pair
    except ValueError:
        return None
    is_clean = context.id != "" and context.source != "" and isfinite(context.score or 0)
    return context if is_clean else None


def as_context(item: Any) -> Context:
    if isinstance(item, str):
        return Context(plain(item))
    if isinstance(item, Context):
        item = msgspec.structs.asdict(item)
    if (
        isinstance(item, tuple | list)
        and len(item) == 2
        and isinstance(plain(item[1]), float | int)
    ):
        found = as_context(item[0])  # a vector store's (document, score)
        return Context(found.text, found.id, found.source, as_number(item[1]), found.kind)
    given = item if isinstance(item, Mapping) else document_fields(item) or plain(item)
    if isinstance(given, int) and not isinstance(given, bool):
        return Context(id=str(given))
    if not isinstance(given, Mapping):
        raise ValueError(f"must be text or an object with text or an id, not {shown(given)}")
    for wrapper in _WRAPPERS:
        if isinstance(inner := given.get(wrapper), Mapping):
            given = {**given, wrapper: None, **inner}
    fields = read_fields(given, _steps(tuple(given)))
    if "metadata" in given and (metadata := as_mapping(given["metadata"])):
        simple = {key: value for key, value in metadata.items() if isinstance(value, str | int)}
        steps = [step for step in _steps(tuple(simple)) if step[1] in ("id", "source", "text")]
        fields = read_fields(simple, steps) | fields
    if given and not fields and not _steps(tuple(given)):
        raise ValueError(f"has no text or id. Its keys are {shown(list(given))}")
    return Context(**fields)


def _as_kind(value: object) -> str | None:
    kind = (as_name(value) or "").lower()
    if kind and kind not in _KINDS:
        raise ValueError(f"must be document, table or web, not {shown(value)}")
    return kind or None


@lru_cache(maxsize=256)
def _steps(keys: tuple[Any, ...]) -> list[Step]:
    """Return how to read an object with these keys. A field's best name comes first, and wins."""
    readers = {"text": as_text, "id": as_id, "source": as_id, "score": as_number, "kind": _as_kind}
    known = [(key, name) for key in keys if (name := normal_name(key)) in CONTEXT_NAMES]
    known.sort(key=lambda pair: _RANK[pair[1]])
    ids = [name for _, name in known if CONTEXT_NAMES[name] == "id"]
    steps: list[Step] = [
        (key, CONTEXT_NAMES[name], readers[CONTEXT_NAMES[name]]) for key, name in known
    ]
    # Beside a chunk's own id, a document's id says where the chunk came from.
    return steps + [
        (key, "source", as_id) for key, name in known if name in _DOCUMENT_IDS and ids[1:]
    ]
