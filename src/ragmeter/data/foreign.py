"""LangChain's and LlamaIndex's objects, known by their shape so that neither is a dependency."""

from collections.abc import Callable
from typing import Any


def as_function(target: Any) -> Callable[..., Any]:
    """Return a runnable, a query engine or a retriever as a function of the question."""
    for method in ("invoke", "query", "retrieve"):
        if callable(found := getattr(target, method, None)):
            return found  # type: ignore[no-any-return]
    if callable(target):
        return target  # type: ignore[no-any-return]
    raise TypeError(f"{type(target).__name__} is not a function, a runnable or a query engine")


def document_fields(item: Any) -> dict[str, Any] | None:
    """Return the fields of a LangChain Document or a LlamaIndex node, or None for anything else."""
    if hasattr(item, "page_content"):
        return {
            "text": item.page_content,
            "id": getattr(item, "id", None),
            "metadata": item.metadata,
        }
    return None
