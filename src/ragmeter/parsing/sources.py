"""Contexts as particular services lay them out, turned into plain ones."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from ragmeter.parsing.fields import follow

_AZURE_KEYS = frozenset({"content", "title", "url", "filepath", "chunk_id"})


def plain_contexts(items: list[Any]) -> list[Any]:
    """Rewrite Azure's citations and Open WebUI's sources, which the first item shows."""
    first = items[0]
    if first.keys() >= _AZURE_KEYS:
        return list(map(azure_citation, items))
    if isinstance(first.get("document"), list):
        return list(_open_webui_passages(items))
    return items


def azure_citation(item: Any) -> Any:
    """`chunk_id` counts within a file, so it names a chunk only together with that file."""
    if not isinstance(item, dict) or not str(item.get("chunk_id")).isdecimal():
        return item
    file = item.get("filepath") or item.get("url") or item.get("title")
    return item | {"chunk_id": f"{file}#{item['chunk_id']}" if file else None}


def _open_webui_passages(sources: list[Any]) -> Iterator[Any]:
    """Each source holds parallel lists. The answer cites a file's number, which becomes the id."""
    numbers: dict[str, int] = {}
    for source in sources:
        texts, described = follow(source, "document[*]"), follow(source, "metadata[*]")
        for text, about in zip_longest(texts or (), (described or ())[: len(texts or ())]):
            file = follow(about, "source") or follow(source, "source.id")
            name = follow(about, "source") or follow(about, "name") or follow(source, "source.name")
            number = numbers.setdefault(str(file), len(numbers) + 1)
            yield {"text": text, "id": number, "source": name or file}
