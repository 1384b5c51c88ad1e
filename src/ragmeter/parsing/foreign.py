"""LangChain's and LlamaIndex's objects, known by their shape so that neither is a dependency."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

_QUESTION_KEYS = ("question", "input", "query")
_HISTORY_KEYS = ("chat_history", "history")


def as_function(target: Any) -> Callable[..., Any]:
    """Return a runnable, a query engine or a retriever as a function of the question.

    A plain function comes back as it is. Anything else raises TypeError.
    """
    if _has(target, "invoke"):
        return _runnable_function(target)
    if _has(target, "query", "aquery"):
        return lambda question, **_: _finished(target.query(question))
    if _has(target, "retrieve", "aretrieve"):
        return lambda question, **_: target.retrieve(question)
    if callable(target):
        return target  # type: ignore[no-any-return]
    raise TypeError(f"a {type(target).__name__} is not a function, a runnable or a query engine")


def _has(target: object, *methods: str) -> bool:
    # On the type, so that a mock or a proxy that has every attribute stays a plain function.
    return all(callable(getattr(type(target), method, None)) for method in methods)


def _runnable_function(runnable: Any) -> Callable[..., Any]:
    keys = _input_keys(runnable)

    def call(question: str, history: Sequence[Any] = (), **metadata: Any) -> Any:
        return runnable.invoke(_input(keys, question, history, metadata))

    async def call_async(question: str, history: Sequence[Any] = (), **metadata: Any) -> Any:
        return await runnable.ainvoke(_input(keys, question, history, metadata))

    # Sync where it can be: a chain's async clients stay bound to the first loop that used them.
    return call_async if _needs_a_loop(runnable) else call


def _needs_a_loop(runnable: Any) -> bool:
    try:
        steps = [node.data for node in runnable.get_graph().nodes.values()]
    except Exception:  # only LangChain's own runnables have a graph, and not all can draw it
        steps = []
    return any(
        hasattr(step, "afunc") and not getattr(step, "func", None) for step in [runnable, *steps]
    )


def _input_keys(runnable: Any) -> list[str] | None:
    """Return the keys of the dict that a runnable takes, required ones first, or None for text."""
    try:
        schema = runnable.get_input_jsonschema()
    except Exception:  # the schema is inferred from the user's code, which can defeat it
        return None
    keys = dict.fromkeys([*schema.get("required", ()), *schema.get("properties", ())])
    return [key for key in keys if key != "root"] if schema.get("type") == "object" else None


def _input(
    keys: list[str] | None, question: str, history: Sequence[Any], metadata: dict[str, Any]
) -> Any:
    if keys is None:
        return question
    turns = [(turn["role"], turn["content"]) for turn in history]
    if "messages" in keys and not set(keys) & set(_QUESTION_KEYS):
        return {"messages": [*turns, ("user", question)], **metadata}
    # A chain that starts with `assign` takes a dict, but may not say which keys it reads.
    free = [key for key in keys if key not in (*_HISTORY_KEYS, *metadata)]
    asked = [key for key in _QUESTION_KEYS if key in keys] or free[:1] or _QUESTION_KEYS
    told = [key for key in _HISTORY_KEYS if key in keys] or _HISTORY_KEYS[: bool(turns)]
    return dict.fromkeys(asked, question) | dict.fromkeys(told, turns) | metadata


def _finished(reply: Any) -> Any:
    """Read a streamed LlamaIndex response to its end."""
    is_streamed = hasattr(reply, "response_txt") and not hasattr(reply, "async_response_gen")
    return reply.get_response() if is_streamed else reply


def reply_fields(reply: Any) -> dict[str, Any] | None:
    """Return the response fields in a message, an agent's state or a query engine's response."""
    if isinstance(reply, Mapping):
        messages = reply.get("messages")
        if not isinstance(messages, list) or not messages:
            return None
        return {**reply, **(reply_fields(messages[-1]) or {"content": messages[-1]})}
    if hasattr(reply, "source_nodes"):
        return {
            "answer": getattr(_finished(reply), "response", None),
            "contexts": reply.source_nodes,
        }
    if hasattr(reply, "content") and hasattr(reply, "response_metadata"):
        about = reply.response_metadata or {}
        reasons = (about.get(key) for key in ("finish_reason", "stop_reason", "done_reason"))
        return {
            "content": message_text(reply.content),
            "usage": getattr(reply, "usage_metadata", None),
            "finish_reason": next(filter(None, reasons), None),
        }
    return None


def message_text(content: Any) -> Any:
    """Return a message's text. In a list of blocks, thinking and tool calls are left out."""
    if not isinstance(content, list):
        return content
    parts = (block.get("text") if isinstance(block, Mapping) else block for block in content)
    return "".join(part for part in parts if isinstance(part, str))


def document_fields(item: Any) -> dict[str, Any] | None:
    """Return the fields of a LangChain Document or a LlamaIndex node, or None for anything else."""
    if hasattr(item, "page_content"):
        return {
            "text": item.page_content,
            "id": getattr(item, "id", None),
            "metadata": item.metadata,
        }
    node = getattr(item, "node", item)
    if not hasattr(node, "node_id") or not hasattr(node, "get_content"):
        return None
    # A reader names the file in the metadata. Otherwise the source is the document's id.
    named = (node.metadata.get(key) for key in ("source", "file_name"))
    return {
        "text": node.get_content(),
        "id": node.node_id,
        "source": next(filter(None, named), None) or getattr(node, "ref_doc_id", None),
        "score": getattr(item, "score", None),
    }
